import { messageOf, ToolyardError } from '../../core/errors.js'
import { backoffMs } from '../../core/retry.js'

/**
 * - `contention`: another writer was in the way, and nothing was committed.
 * - `unreachable`: the database is down, or the connection broke.
 * - `refused`: it answered no, and will again.
 */
export type Fault = 'contention' | 'unreachable' | 'refused' | 'full' | 'invalid'

/** `location` appears in the message, so it must not hold a password. */
export function storeError(fault: Fault, location: string, cause: unknown): ToolyardError {
  if (cause instanceof ToolyardError) return cause
  // A host with several addresses fails once for each.
  const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause)
  const saying = (state: string): string => `The store at ${location} ${state}: ${reason}`
  switch (fault) {
    case 'contention':
      return new ToolyardError('store-unavailable', saying('is busy'), { cause, retryable: true })
    case 'unreachable':
      return new ToolyardError('store-unavailable', saying('cannot be reached'), { cause, retryable: true })
    case 'refused':
      return new ToolyardError('store-unavailable', saying('cannot be used'), { cause })
    case 'full':
      return new ToolyardError('store-full', saying('has no room to write'), { cause })
    case 'invalid':
      return new ToolyardError('store-invalid', saying('is not a sound Toolyard database'), { cause })
  }
}

/** Waits before a retry after contention. The jitter keeps competing writers from retrying together. */
export function backOff(attempt: number): Promise<void> {
  return new Promise((resume) => setTimeout(resume, backoffMs(attempt, Math.random(), 1, 50)))
}
