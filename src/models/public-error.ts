import type { ToolyardError } from '../core/errors.js'
import { redact } from '../support/redact.js'
import { amended } from './failures.js'

const LONGEST_MESSAGE = 2000

/** The error as it may be shown and journalled. It is shortened last, so that no cut leaves half a secret. */
export function publicError(error: ToolyardError, source: string, secrets: readonly string[]): ToolyardError {
  const text = redact(error.message, secrets)
  const message = text.length > LONGEST_MESSAGE ? `${text.slice(0, LONGEST_MESSAGE)}…` : text
  return amended(error, { message: `${source}: ${message}` })
}
