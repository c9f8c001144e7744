import type { ToolyardError } from '../core/errors.js'
import { redact } from '../support/redact.js'
import { copyError } from './failures.js'

const LONGEST_MESSAGE = 2000

/** The error as it may be shown and journalled. Redacting comes before truncating, which could split a secret. */
export function publicError(error: ToolyardError, source: string, secrets: readonly string[]): ToolyardError {
  const text = redact(error.message, secrets)
  const message = text.length > LONGEST_MESSAGE ? `${text.slice(0, LONGEST_MESSAGE)}…` : text
  return copyError(error, { message: `${source}: ${message}` })
}
