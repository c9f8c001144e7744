import type { LiveEvent } from '../core/events/index.js'
import type { ThreadState } from '../core/state.js'

/** A call that ends within this time costs little to repeat after a crash. */
export const QUICK_CALL_MS = 5
/** Shorter than the time between two polls of a reader on another node. */
const HOLD_MS = 50

/**
 * The results of quick calls that are safe to repeat, while they wait to share the thread's next commit. The next model
 * request goes out meanwhile. Readers see neither the results nor that request's deltas until the commit is made.
 */
export class Hold {
  /** `lost`: another writer settled a call first, or the store refused, so what was begun on the results is void. */
  status: 'waiting' | 'committed' | 'lost' = 'waiting'
  /** The thread after the last of the results. */
  state: ThreadState
  readonly deltas: LiveEvent[] = []
  readonly #timer: NodeJS.Timeout

  constructor(state: ThreadState, onDue: () => void) {
    this.state = state
    this.#timer = setTimeout(onDue, HOLD_MS)
  }

  end(status: 'committed' | 'lost'): void {
    this.status = status
    clearTimeout(this.#timer)
  }
}
