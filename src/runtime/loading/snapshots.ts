import { failureOf, isOutage } from '../../core/errors.js'
import type { JournalEvent } from '../../core/events/index.js'
import { rootOf, stateToSave, withoutRoots } from '../../core/snapshot.js'
import type { ThreadState } from '../../core/state.js'
import type { Reference } from '../../core/store/journal.js'
import type { Dependencies } from '../dependencies.js'
import { findDropped, loadSnapshot, saveSnapshot } from './state.js'

/** Drops finished runs from a state, or puts one back. It adds no event. */
export type PastChange = (state: ThreadState) => ThreadState

/** The snapshots of one open thread: the one that it starts from, when the next is due, and what they have dropped. */
export class Snapshots {
  /** Messages and calls that someone is asking about. Their runs stay in memory when a snapshot drops them. */
  readonly pinned = new Set<Reference>()
  readonly #threadId: string
  readonly #deps: Dependencies
  #latestSeq = 0
  #due: ThreadState | undefined

  constructor(threadId: string, deps: Dependencies) {
    this.#threadId = threadId
    this.#deps = deps
  }

  get isDue(): boolean {
    return this.#due !== undefined
  }

  get mayHaveDropped(): boolean {
    return this.#latestSeq > 0
  }

  /** The newest snapshot that leaves an event to read, or else the empty thread. */
  async loadBefore(seq: number): Promise<ThreadState> {
    const state = await loadSnapshot(this.#deps.journal, this.#threadId, seq - 1)
    this.#latestSeq = state.seq
    return state
  }

  /** Is told of all committed events. */
  notice(before: ThreadState, events: readonly JournalEvent[], after: ThreadState): void {
    this.#due = stateToSave(before, events, after, this.#latestSeq) ?? this.#due
  }

  /** A snapshot is only a cache. If it cannot be saved, the next run tries again. */
  async saveDue(committed: ThreadState): Promise<PastChange | undefined> {
    const state = this.#due
    if (!state) return undefined
    this.#due = undefined
    try {
      const dropped = await saveSnapshot(this.#deps.journal, this.#threadId, state)
      this.#latestSeq = state.seq
      for (const reference of this.pinned) dropped.delete(rootOf(committed, reference) ?? '')
      return (current) => withoutRoots(current, dropped)
    } catch (error) {
      if (!isOutage(error) && failureOf(error).code !== 'store-full') this.#deps.onError(error)
      return undefined
    }
  }

  findDropped(committed: ThreadState, wanted: Reference): Promise<PastChange | undefined> {
    return findDropped(this.#deps.journal, this.#threadId, committed, wanted)
  }
}
