import type { DirectEnvelope } from '../agent/types.js'
import { type ErrorCode, type Failure, ToolyardError } from '../core/errors.js'
import type { AgentEvent } from '../core/events/index.js'
import { type PublicEvent, publicEvent } from '../core/events/public.js'
import type { Warning } from '../core/events/run.js'
import type { RunResult } from '../core/result.js'
import type { Dependencies } from '../runtime/dependencies.js'
import type { Caller } from './config.js'
import { readsAllThreads } from './config.js'

/** Failures whose messages are safe to show. Other messages may quote an address, an account or an exception. */
const SAFE_CODES: readonly ErrorCode[] = [
  'max-steps',
  'max-tokens',
  'max-cost',
  'invalid-output',
  'blocked',
  'too-large',
  'crashed',
]

const GENERIC_MESSAGES: Partial<Record<ErrorCode, string>> = {
  auth: "The model's provider refused the server's key.",
  quota: "The server's account with the model's provider has run out.",
  'rate-limit': "The model's provider is getting too many requests.",
  'context-length': 'The conversation is too long for the model.',
  filtered: "The content filter of the model's provider stopped this.",
  unavailable: 'The model cannot be reached now.',
  timeout: 'The model did not answer in time.',
  'bad-request': "The model's provider refused the request.",
  'bad-reply': "The model's reply could not be read.",
}

function withoutDetails(failure: Failure): Failure {
  if (SAFE_CODES.includes(failure.code)) return failure
  return { ...failure, message: GENERIC_MESSAGES[failure.code] ?? 'Something went wrong on the server.' }
}

/** An admin may read the configuration anyway, and a holder of `threads:read` is there to find out what went wrong. */
const seesDetails = (caller: Caller): boolean => caller.admin || readsAllThreads(caller)

function failureFor(caller: Caller, failure: Failure): Failure {
  return seesDetails(caller) ? failure : withoutDetails(failure)
}

/** A warning with a code has a message that Toolyard wrote, which is safe to show. */
function warningFor<Shown extends Warning>(caller: Caller, warning: Shown): Shown {
  return seesDetails(caller) || warning.code
    ? warning
    : { ...warning, message: 'The server had a problem, and the run went on.' }
}

/** Each field is named, so that what the runtime keeps for itself stays out. */
export function publicResult(result: RunResult): RunResult {
  const { runId, threadId, status, text, truncated, warnings, output, direct, sources, error, usage } = result
  const { calls, pending } = result
  return { runId, threadId, status, text, truncated, warnings, output, direct, sources, error, usage, calls, pending }
}

export function resultFor(caller: Caller, result: RunResult): RunResult {
  return {
    ...publicResult(result),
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

/**
 * A tool's result is stored, and a model may repeat it, so it cannot be redacted later. Tools therefore never get the
 * details of a failure. Only `report` does.
 */
export function concealer(report: ((error: unknown) => void) | undefined): Dependencies['conceal'] {
  return (failure) => {
    const plain = withoutDetails(failure)
    if (plain.message !== failure.message) report?.(new ToolyardError(failure.code, failure.message))
    return plain
  }
}

export function eventFor(caller: Caller, event: AgentEvent): PublicEvent {
  const shown = publicEvent(event)
  if (shown.type === 'run.warned') return warningFor(caller, shown)
  if ((shown.type === 'run.ended' || shown.type === 'model.failed' || shown.type === 'model.finished') && shown.error)
    return { ...shown, error: failureFor(caller, shown.error) }
  return shown
}
