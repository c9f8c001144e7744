import { messageOf } from '../core/errors.js'
import type { Draft } from '../core/events/index.js'
import { DEFAULTS, LIMITS } from '../core/limits.js'
import { abandonCall, CALL_ENDED, failCall, failureAfterRunning, settleCall } from '../core/next/endings.js'
import { backoffMs } from '../core/retry.js'
import { type Call, openCall, type ThreadState } from '../core/state.js'
import { Suspension, type ToolContext, ToolResult } from '../core/tool.js'
import { drain } from '../support/drain.js'
import { hideSecretsInEvent } from '../support/secrets.js'
import { toJson } from '../support/to-json.js'
import { watchForBlocking } from './blocking.js'
import { openConfig } from './configure.js'
import { CallContext, changesIn, type Workspace } from './context.js'
import { Job, TimeLimit } from './job.js'
import { type Located, runContext } from './locate.js'
import { settlementOf } from './settlement.js'
import { pollAgain, suspend } from './suspend.js'
import type { Decide } from './thread.js'
import { timed } from './timed.js'

/** What to write for a call that is still open when its attempt ends. */
export type Conclude = (state: ThreadState, call: Call, now: number) => readonly Draft[]

export interface Attempt extends Located {
  readonly call: Call
  readonly limitMs: number
  /** What is returned is the call's preparation, not its output. */
  readonly prepares?: boolean
  invoke(context: ToolContext): unknown
}

/** Runs a tool's code once, and says what to write of whatever comes of it. */
export async function attempt(job: Job, plan: Attempt): Promise<Decide> {
  const { call, run, definition, tool, limitMs } = plan
  const { thread, instruments } = job.desk
  const { config, secrets } = await openConfig(job.desk, tool, call.placement?.config)
  const work: Workspace = { job, call, run, definition, tool, config, secrets }
  const context = new CallContext(work)
  async function runCode(): Promise<unknown> {
    const returned = await drain(plan.invoke(context), context)
    // After a crash or a timeout, a call that is safe to repeat would want its job again.
    const isOver = job.aborted && (call.placement?.effect === 'write' || job.signal.reason === CALL_ENDED)
    if (isOver && returned instanceof Suspension) await stopUnrecorded(work, returned)
    return returned
  }
  const invoke = (): Promise<unknown> => job.within(limitMs, plan.prepares ? 'Preparing the call' : 'The call', runCode)
  const endWatch = watchForBlocking(call.name)
  let conclude: Conclude
  try {
    const returned = await (instruments.aroundTool?.({ thread, run, call, tool }, invoke) ?? invoke())
    if (plan.prepares && !(returned instanceof ToolResult)) {
      const prepared = toJson(returned, 'What was prepared') ?? null
      conclude = () => [...changesIn(work), { type: 'call.prepared', runId: call.runId, callId: call.id, prepared }]
    } else if (returned instanceof Suspension) {
      conclude = await suspendOrFail(work, returned)
    } else {
      const settlement = await settlementOf(work, returned, limitMs)
      const [changed, asked] = settlement.outcome === 'ok' ? [changesIn(work), work.actions] : [[], undefined]
      conclude = (state, open) => [...changed, ...settleCall(state, open, { ...settlement, actions: asked })]
    }
  } catch (error) {
    // The driver stopped this job, and wants nothing more of it.
    if (job.aborted && !(job.signal.reason instanceof TimeLimit)) throw error
    conclude = await failure(work, plan, error)
  } finally {
    endWatch()
  }
  return (state, now) => {
    const open = openCall(state, call.id)
    return open ? conclude(state, open, now).map((event) => hideSecretsInEvent(event, secrets)) : []
  }
}

async function suspendOrFail(work: Workspace, suspension: Suspension<unknown>): Promise<Conclude> {
  const { job, tool, call } = work
  try {
    return suspend(job.desk, tool, call, suspension, changesIn(work))
  } catch (error) {
    await stopUnrecorded(work, suspension)
    const settlement = { ...failureAfterRunning(call, messageOf(error)), givenUp: call.wait && true }
    return (state, open) => settleCall(state, open, settlement)
  }
}

/** The journal will never hold this first suspension, so only this process can stop its outside work. */
async function stopUnrecorded(work: Workspace, { options }: Suspension<unknown>): Promise<void> {
  const { job, tool, call } = work
  if (call.wait || !tool.cancel) return
  const stopping = new Job(job.desk)
  const context = new CallContext({ ...work, job: stopping })
  await stopping
    .within(LIMITS.decisionMs, 'Cancelling', () => tool.cancel?.(options.state ?? null, context))
    .catch(job.desk.onError)
}

async function failure(work: Workspace, plan: Attempt, error: unknown): Promise<Conclude> {
  const { job, call, tool, tookEffect } = work
  const isWrite = call.placement?.effect === 'write'
  if (call.wait) {
    const again = pollAgain(job.desk, call, tool, shortened(messageOf(error)))
    if (again) return () => [again]
  } else if (!(isWrite && tookEffect) && mayRetry(job, plan, error)) {
    const delay = backoffMs(call.errors, Math.random(), tool.retryDelayMs)
    const retrying = { type: 'call.retrying', runId: call.runId, callId: call.id, cause: 'error' } as const
    return (_, __, now) => [{ ...retrying, error: shortened(messageOf(error)), retryAt: now + delay }]
  }
  if (error instanceof TimeLimit) return (state, open) => abandonCall(state, open, 'timeout', error.message)
  const message = shortened(await describe(job, plan, error))
  return (state, open) =>
    tookEffect ? settleCall(state, open, failureAfterRunning(open, message)) : failCall(state, open, message)
}

/** A write that timed out may still be running, so it is never tried again. */
function mayRetry({ desk }: Job, { call, tool }: Attempt, error: unknown): boolean {
  const writes = call.placement?.effect === 'write'
  if (writes && error instanceof TimeLimit) return false
  if (call.errors >= (tool.maxRetries ?? (writes ? 0 : DEFAULTS.toolRetries))) return false
  try {
    return tool.retryIf?.(error) ?? true
  } catch (fault) {
    desk.onError(fault)
    return false
  }
}

/** What the model is told of an exception. A processor may be there to hide it, so one that fails shows nothing. */
async function describe({ desk }: Job, { call, run, definition }: Attempt, error: unknown): Promise<string> {
  const context = { ...runContext(desk, run), toolCallId: call.id, toolName: call.name, input: call.input }
  try {
    const said = await timed(desk, 'onToolError', () => definition.onToolError?.(error, context))
    return typeof said === 'string' ? said : messageOf(error)
  } catch (fault) {
    desk.onError(fault)
    return 'The tool failed.'
  }
}

function shortened(message: string): string {
  return message.length > LIMITS.errorSize ? `${message.slice(0, LIMITS.errorSize)}…` : message
}
