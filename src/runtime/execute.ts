import type { Draft } from '../core/events/index.js'
import { DEFAULTS } from '../core/limits.js'
import { inTurn } from '../core/next/order.js'
import { resultOf } from '../core/result.js'
import { activeRun, type Call, findRun, openCall, type ThreadState } from '../core/state.js'
import type { Tool } from '../core/tool.js'
import { copyOf } from '../support/to-json.js'
import { announce } from './announce.js'
import { approvedInput, askAgain } from './approval.js'
import { type Attempt, attempt } from './attempt.js'
import { admittedInput } from './input.js'
import type { Job } from './job.js'
import { type Located, locate, MissingCode } from './locate.js'
import { keepRate, withSlot } from './slots.js'
import type { Decide } from './thread.js'

/** How long the last poll may take, when the deadline passed while no worker was up. */
const LAST_POLL_MS = 10_000

/** One attempt at a call. Its start is committed before its effect, and after its slot is taken. */
export async function startCall(job: Job, callId: string): Promise<Decide | undefined> {
  const { desk } = job
  const call = openCall(desk.thread.state, callId)
  if (!call) return undefined
  const begin = (): Promise<boolean> =>
    desk.write((state) => (job.isFounded ? start(state, callId) : []), call.placement?.effect === 'write')
  const early = desk.headStarts.take(callId, job)
  if (early) return (await begin()) ? early : undefined
  return execute(job, call, await locate(desk, call), begin)
}

/** Waits for a slot, and then runs the call if `begin` agrees. */
export async function execute(
  job: Job,
  call: Call,
  located: Located,
  begin: () => Promise<boolean>,
): Promise<Decide | undefined> {
  const { tool } = located
  if (!tool.execute) throw new MissingCode(`The tool "${call.name}" can no longer run on the server.`)
  const checked =
    (!call.placement?.gate && admittedInput(tool, call.input)) || (await approvedInput(job.desk, tool, call))
  if ('changedTo' in checked) {
    const events = askAgain(call, tool, checked.changedTo, job.desk.clock.now())
    return (state) => (job.isFounded && openCall(state, call.id)?.state === 'ready' ? events : [])
  }

  if (tool.prepare && call.prepared === undefined) {
    const limitMs = tool.prepareTimeoutMs ?? DEFAULTS.prepareTimeoutMs
    if (!(await job.confirm())) return undefined
    return attempt(job, {
      ...located,
      call,
      limitMs,
      prepares: true,
      invoke: (context) => tool.prepare?.(checked.value, context),
    })
  }

  const invoke: Attempt['invoke'] = (context) => tool.execute?.(checked.value, context)
  return withSlot(tool, job, async () => {
    if (job.aborted || !(await begin())) return undefined
    if (tool.rateLimit) await keepRate(tool, job.signal)
    return attempt(job, { ...located, call, limitMs: timeLimitOf(tool), invoke })
  })
}

/** Carries a suspended call on. Nothing is written first, because a wake is safe to repeat. */
export async function wakeCall(job: Job, callId: string): Promise<Decide | undefined> {
  const { thread, clock } = job.desk
  const call = openCall(thread.state, callId)
  if (!call?.wait || !(await job.confirm())) return undefined
  const located = await locate(job.desk, call)
  if (call.placement?.client) return announce(job, call, located)

  const { state = null, childRunId, heard = 0, deadline = Infinity } = call.wait
  const child = childRunId === undefined ? undefined : findRun(thread.state, (run) => run.id === childRunId)
  const result = child && resultOf(thread.id, thread.state, child)
  const error = result?.error && job.desk.definition.conceal?.(result.error)
  const wake = {
    state: copyOf(state),
    answer: call.answers?.[heard],
    waitedMs: clock.now() - (call.startedAt ?? call.proposedAt),
    child: error ? { ...result, error } : result,
  }
  const { tool } = located
  if (!tool.resume) throw new MissingCode(`The tool "${call.name}" can no longer resume a call.`)
  const leftMs = call.woken ? Infinity : deadline - clock.now()
  const limitMs = Math.min(timeLimitOf(tool), leftMs > 0 ? leftMs : LAST_POLL_MS)
  return attempt(job, { ...located, call, limitMs, invoke: (context) => tool.resume?.(wake, context) })
}

function timeLimitOf({ timeoutMs, longRunning }: Tool): number {
  return timeoutMs ?? (longRunning ? DEFAULTS.resultTimeoutMs : DEFAULTS.toolTimeoutMs)
}

function start(state: ThreadState, callId: string): Draft[] {
  const call = openCall(state, callId)
  const run = activeRun(state, call?.runId)
  if (call?.state !== 'ready') return []
  return call.detached || (run && inTurn(state, run).includes(call))
    ? [{ type: 'call.started', runId: call.runId, callId }]
    : []
}
