import type { Journal } from '../../core/store/journal.js'
import { ContentBudget, type Reservation } from '../../runtime/content/budget.js'

const LARGE_BODY_BYTES = 256 * 1024
/** On its way to the store, a body is in the heap as text, as a value and as JSON again. */
const COPIES = 4
/** By then a request has stored its content. It may stay open much longer, to wait for its run. */
const PATIENCE_MS = 2000

/** Lets only a few large bodies into the heap at once. The others wait as bytes, outside it. */
export class Intake {
  readonly #journal: Journal
  readonly #budget = new ContentBudget()

  constructor(journal: Journal) {
    this.#journal = journal
  }

  /** For one request, which calls `admit` before it parses its body, and `release` when it is answered. */
  open(request: Request): { admit(bytes: number): Promise<void>; release(): void } {
    let reservation: Reservation | undefined
    return {
      admit: async (bytes) => {
        if (bytes < LARGE_BODY_BYTES) return
        const need = { refs: [], copySize: COPIES * bytes, patienceMs: PATIENCE_MS }
        reservation = await this.#budget.reserve(this.#journal, need, request)
      },
      release: () => reservation?.release(),
    }
  }
}
