import type { DueThread, Journal, Lease } from '../../core/store/journal.js'

const RETRY_RENEWAL_MS = 100
/** No holder is still waiting for a store to come back after this long. */
const LONGEST_OUTAGE_MS = 24 * 60 * 60_000

/** A worker's leases: it finds the threads that are due, claims them, and renews all its leases in one statement. */
export class Leases {
  readonly #journal: Journal
  readonly #leaseMs: number
  readonly #held = new Map<string, { readonly lease: Lease; readonly onLost: () => void }>()
  #timer: NodeJS.Timeout | undefined
  /** Every lease lapses during an outage. Their holders have until this time to renew them. */
  #graceUntil = 0

  constructor(journal: Journal, leaseMs: number) {
    this.#journal = journal
    this.#leaseMs = leaseMs
  }

  due(agent: string, now: number, limit: number): Promise<string[]> {
    return this.#watch(() => this.#journal.due([agent], now, limit))
  }

  dueByOwner(agent: string, now: number, each: number, limit: number): Promise<DueThread[]> {
    return this.#watch(() => this.#journal.dueByOwner(agent, now, each, limit))
  }

  /** The sweep searches all the time, even in a full worker, so this is where a worker notices an outage. */
  async #watch<Found>(search: () => Promise<Found>): Promise<Found> {
    const noteOutage = (): void => {
      this.#graceUntil = Infinity
    }
    // A store that hangs gives no error.
    const slow = setTimeout(noteOutage, this.#leaseMs / 2).unref()
    try {
      const due = await search()
      if (this.#graceUntil === Infinity) this.#graceUntil = performance.now() + this.#leaseMs
      return due
    } catch (error) {
      noteOutage()
      throw error
    } finally {
      clearTimeout(slow)
    }
  }

  claim(threadId: string): Promise<Lease | undefined> {
    return this.#journal.claim(threadId, this.#leaseMs, performance.now() < this.#graceUntil ? LONGEST_OUTAGE_MS : 0)
  }

  /** Renews the lease until the returned function is called. */
  hold(lease: Lease, onLost: () => void): () => void {
    this.#held.set(lease.threadId, { lease, onLost })
    this.#renewIn(this.#leaseMs / 3)
    return () => this.#held.delete(lease.threadId)
  }

  #renewIn(ms: number): void {
    this.#timer ??= setTimeout(() => void this.#renew(), ms).unref()
  }

  async #renew(): Promise<void> {
    const leases = [...this.#held.values()].map(({ lease }) => lease)
    // Through an outage the work goes on. If the thread is taken meanwhile, the next write or renewal finds out.
    const lost = leases.length > 0 ? await this.#journal.renew(leases, this.#leaseMs).catch(() => undefined) : []
    for (const { threadId, epoch } of lost ?? []) {
      const held = this.#held.get(threadId)
      if (held?.lease.epoch === epoch) held.onLost()
    }
    this.#timer = undefined
    if (this.#held.size > 0) this.#renewIn(Math.min(this.#leaseMs / 3, lost ? Infinity : RETRY_RENEWAL_MS))
  }
}
