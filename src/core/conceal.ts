// What users are told of a failure. The details are for the developer.
import type { ErrorCode, Failure } from './errors.js'
import type { Warning } from './events/run.js'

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
