import { ToolyardError } from '../../core/errors.js'
import { LIMITS } from '../../core/limits.js'
import type { Semaphore, Waiter } from '../../support/semaphore.js'

/** What a call must get from each of its tool's limits before it starts. */
export interface Permit {
  /** The tool's code is about to run. */
  onStart?(): void
  release(): void
}

export function queueFor(permits: Semaphore, waiter: Waiter): Promise<void> {
  if (permits.waitersOf(waiter.owner) < LIMITS.waitingCalls) return permits.acquire(waiter)
  throw new ToolyardError('busy', `The call did not run: ${LIMITS.waitingCalls} others already wait for this tool.`)
}
