import type { DirectEnvelope } from '../agent/types.js'
import { plainWarning, withoutDetails } from '../core/conceal.js'
import type { Failure } from '../core/errors.js'
import type { AgentEvent } from '../core/events/index.js'
import { type PublicEvent, publicEvent } from '../core/events/public.js'
import type { Warning } from '../core/events/run.js'
import type { RunResult } from '../core/result.js'
import type { Caller } from './config.js'
import { readsAllThreads } from './config.js'

/** An admin may read the configuration anyway, and a holder of `threads:read` is there to find out what went wrong. */
const seesDetails = (caller: Caller): boolean => caller.admin || readsAllThreads(caller)

function failureFor(caller: Caller, failure: Failure): Failure {
  return seesDetails(caller) ? failure : withoutDetails(failure)
}

function warningFor<Shown extends Warning>(caller: Caller, warning: Shown): Shown {
  return seesDetails(caller) ? warning : plainWarning(warning)
}

/** Each field is named, so that what the runtime keeps for itself stays out. */
export function publicResult(result: RunResult): RunResult {
  const { runId, threadId, status, text, truncated, warnings, output, direct, sources, error, usage } = result
  const { calls, pending } = result
  return { runId, threadId, status, text, truncated, warnings, output, direct, sources, error, usage, calls, pending }
}

export function resultFor(caller: Caller, result: RunResult): RunResult {
  return concealedFor(caller, publicResult(result))
}

export function concealedFor<Result extends Partial<RunResult>>(caller: Caller, result: Result): Result {
  return {
    ...result,
    warnings: result.warnings?.map((warning) => warningFor(caller, warning)),
    error: result.error && failureFor(caller, result.error),
  }
}

/**
 * The caller may see a tool's own error. If the run failed before any call, the details are hidden as for other
 * failures.
 */
export function envelopeFor(caller: Caller, envelope: DirectEnvelope): DirectEnvelope {
  const { code, message, meta } = envelope
  if (code !== 'error' || meta.callId !== undefined) return envelope
  return { ...envelope, message: failureFor(caller, { code: 'internal', message }).message }
}

export function eventFor(caller: Caller, event: AgentEvent): PublicEvent {
  const shown = publicEvent(event)
  if (shown.type === 'run.warned') return warningFor(caller, shown)
  if ((shown.type === 'run.ended' || shown.type === 'model.failed' || shown.type === 'model.finished') && shown.error)
    return { ...shown, error: failureFor(caller, shown.error) }
  return shown
}
