import { ToolyardError } from '../core/errors.js'
import { waitingFor } from '../core/next/order.js'
import type { RunResult } from '../core/result.js'
import { findCall, type Run, type ThreadState } from '../core/state.js'
import type { Runtime } from '../runtime/runtime.js'
import { checkOptions, is, type Rules } from '../support/options.js'
import { toJson } from '../support/to-json.js'
import { CALLER_RULES, readInput } from './input.js'
import { runMessage, withTokens } from './runs.js'
import { statusOf } from './tasks.js'
import type { DirectEnvelope, RunToolOptions } from './types.js'

/** Runs one tool call as its own run. No model is asked which tool to call. */
export async function runTool(
  runtime: Runtime,
  name: string,
  input: unknown,
  options: RunToolOptions,
): Promise<DirectEnvelope> {
  checkOptions(options, CALLER_RULES satisfies Rules<RunToolOptions>)
  if (!is.id.test(name)) throw new ToolyardError('invalid-input', `A tool's code must be ${is.id.expected}.`)
  // A model may read the thread later, and providers want a user's turn before a call.
  const { threadId, message } = readInput(runtime.agent, `Run the tool "${name}".`, options, 'queue')
  const direct = { threadId, message: { ...message, call: { name, input: toJson(input, 'The input') ?? null } } }
  const { onToken } = options
  return new Promise((resolve, reject) => {
    /** Stops following a task once it has an id, unless `onToken` is listening. */
    function enough(state: ThreadState, run: Run): boolean {
      const started = startedTask(threadId, state, run)
      if (started) resolve(started)
      return started !== undefined && !onToken
    }
    runMessage(runtime, direct, withTokens(runtime, onToken), { enough }).then(envelopeAtRest).then(resolve, reject)
  })
}

function startedTask(threadId: string, state: ThreadState, run: Run): DirectEnvelope | undefined {
  const callId = run.call && run.steps?.last.calls[0]?.id
  const call = callId === undefined ? undefined : findCall(state, callId)
  if (!call?.placement?.task) return undefined
  const taskId = call.id
  const meta = { threadId, runId: run.id, callId: taskId, taskId }
  const data = { taskId, status: statusOf(call) }
  const awaited = waitingFor(call)
  if (awaited) return { ...waiting(awaited, meta), data }
  return { ok: true, message: 'The task has started.', code: 'started', elapsedMs: 0, data, meta }
}

function envelopeAtRest({ threadId, runId, status, error, calls: [call], pending }: RunResult): DirectEnvelope {
  if (call?.envelope) return { ...call.envelope, meta: { ...call.envelope.meta, threadId } }
  const meta = { threadId, runId, ...(call && { callId: call.id }) }
  if (status === 'cancelled') return unfinished('cancelled', 'The call was cancelled. It did not run.', meta)
  if (error?.code === 'blocked') return unfinished('denied', error.message, meta)
  if (status !== 'waiting') return unfinished('error', error?.message ?? 'The run made no call.', meta)
  const [first] = pending
  if (!call || !first) return unfinished('queued', 'The call is queued behind a run that waits for an answer.', meta)
  const awaited = pending.find(({ id }) => id === call.id) ?? first
  return waiting(awaited.waitingFor, { ...meta, callId: awaited.id })
}

function waiting(waitingFor: 'approval' | 'result', meta: DirectEnvelope['meta']): DirectEnvelope {
  const message = `The call waits for ${waitingFor === 'approval' ? 'approval' : 'a result'}.`
  return unfinished('waiting', message, { ...meta, waitingFor })
}

function unfinished(code: DirectEnvelope['code'], message: string, meta: DirectEnvelope['meta']): DirectEnvelope {
  return { ok: false, message, code, elapsedMs: 0, data: null, meta }
}
