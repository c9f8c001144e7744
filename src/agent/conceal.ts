// What users are told of a failure. The details are for the developer.
import { type ErrorCode, type Failure, ToolyardError } from '../core/errors.js'
import type { Warning } from '../core/events/run.js'
import type { Dependencies } from '../runtime/dependencies.js'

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

export function withoutDetails(failure: Failure): Failure {
  if (SAFE_CODES.includes(failure.code)) return failure
  return { ...failure, message: GENERIC_MESSAGES[failure.code] ?? 'Something went wrong on the server.' }
}

/** A warning with a code has a message that Toolyard wrote, which is safe to show. */
export function plainWarning<Shown extends Warning>(warning: Shown): Shown {
  return warning.code ? warning : { ...warning, message: 'The server had a problem, and the run went on.' }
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

/** The profile of a run that a page began. */
export const FROM_PAGE = { fromPage: true }

/** A program's own runs keep their details. */
export function pageConcealer(report: (error: unknown) => void): Dependencies['conceal'] {
  const conceal = concealer(report)
  return (failure, caller) => (caller?.profile?.fromPage ? conceal(failure, caller) : failure)
}
