import { abandonCall, settleCall } from '../core/endings.js'
import { messageOf } from '../core/errors.js'
import type { Draft } from '../core/events.js'
import { DEFAULTS, LIMITS } from '../core/limits.js'
import { backoffMs } from '../core/retry.js'
import { type Call, openCall, type ThreadState } from '../core/state.js'
import { Suspension, type ToolContext, ToolResult } from '../core/tool.js'
import { drain } from '../support/drain.js'
import { hideSecretsInEvent } from '../support/secrets.js'
import { toJson } from '../support/to-json.js'
import { watchForBlocking } from './blocking.js'
import { openConfig } from './configure.js'
import { CallContext, changesIn, type Workspace } from './context.js'
import { type Job, TimeLimit } from './job.js'
import { type Located, runContext } from './locate.js'
import { settlementOf } from './settlement.js'
import { suspend } from './suspend.js'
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
  const invoke = (): Promise<unknown> =>
    job.within(limitMs, plan.prepares ? 'Preparing the call' : 'The call', () => drain(plan.invoke(context), context))
  const endWatch = watchForBlocking(call.name)
  let conclude: Conclude
  try {
    const returned = await (instruments.aroundTool?.({ thread, run, call, tool }, invoke) ?? invoke())
    if (plan.prepares && !(returned instanceof ToolResult)) {
      const prepared = toJson(returned, 'What was prepared') ?? null
      conclude = () => [...changesIn(work), { type: 'call.prepared', runId: call.runId, callId: call.id, prepared }]
    } else if (returned instanceof Suspension) {
      conclude = suspend(job.desk, tool, call, returned, changesIn(work))
    } else {
      const settlement = await settlementOf(job, tool, returned, limitMs)
      const [changed, asked] = settlement.outcome === 'ok' ? [changesIn(work), work.actions] : [[], undefined]
      conclude = (state, open) => [...changed, ...settleCall(state, open, { ...settlement, actions: asked })]
    }
  } catch (error) {
    // The driver stopped this job, and wants nothing more of it.
    if (job.aborted && !(job.signal.reason instanceof TimeLimit)) throw error
    conclude = await failure(job, plan, error)
  } finally {
    endWatch()
  }
  return (state, now) => {
    const open = openCall(state, call.id)
    return open ? conclude(state, open, now).map((event) => hideSecretsInEvent(event, secrets)) : []
  }
}

async function failure(job: Job, plan: Attempt, error: unknown): Promise<Conclude> {
  const { call, tool } = plan
  if (mayRetry(job, plan, error)) {
    const delay = backoffMs(call.errors, Math.random(), tool.retryDelayMs)
    const retrying = { type: 'call.retrying', runId: call.runId, callId: call.id, cause: 'error' } as const
    return (_, __, now) => [{ ...retrying, error: shortened(messageOf(error)), retryAt: now + delay }]
  }
  if (error instanceof TimeLimit) return (state, open) => abandonCall(state, open, 'timeout', error.message)
  const message = shortened(await describe(job, plan, error))
  return (state, open) => settleCall(state, open, { outcome: 'error', error: message })
}

/** A write that timed out may still be running, so it is never tried again. Nor is a call that has suspended. */
function mayRetry({ desk }: Job, { call, tool }: Attempt, error: unknown): boolean {
  const writes = call.placement?.effect === 'write'
  if (call.state === 'waiting' || (writes && error instanceof TimeLimit)) return false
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
