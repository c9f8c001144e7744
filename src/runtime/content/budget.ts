import { getHeapStatistics } from 'node:v8'
import type { ContentRef } from '../../core/content.js'
import type { Json } from '../../core/json.js'
import type { Journal } from '../../core/store/journal.js'
import { loadContent } from '../../support/content.js'
import type { ThreadSlot } from '../limits/thread-slot.js'

/** Work that needs less than this share of the budget has a queue of its own, so that large work cannot hold it up. */
const SMALL = 1 / 32
/** That queue may go this far beyond the budget. */
const RESERVE = 1 / 4

export interface Need {
  readonly refs: readonly ContentRef[]
  /** The size of the copy that the work will make, such as a request's body. */
  readonly copySize: number
  /**
   * After this long, the content is taken back if other work waits for room. A tool may be waiting for that very
   * work, as when it calls another agent.
   */
  readonly patienceMs?: number
}

export interface Reservation {
  /** By hash. It is emptied when the content is released or taken back. */
  readonly values: ReadonlyMap<string, Json>
  release(): void
}

interface Waiter {
  readonly signal: AbortSignal
  /** Given up while the work waits, so that other threads can run. */
  readonly slot?: Pick<ThreadSlot, 'whileWaiting'>
}

interface Ticket extends Need {
  readonly sizes: ReadonlyMap<string, number>
  readonly values: Map<string, Json>
  readonly queue: Queue
  admit(): void
  timer?: NodeJS.Timeout
}

interface Queue {
  readonly limit: number
  readonly waiting: Set<Ticket>
  readonly admitted: Set<Ticket>
}

/** Limits the content that a worker has in memory. Work waits its turn, and shares what other work has loaded. */
export class ContentBudget {
  /** The most content that one model request is sent. The request's body takes as much again. */
  readonly requestSize: number
  readonly #large: Queue
  readonly #small: Queue
  readonly #loaded = new Map<string, { users: number; value?: Promise<Json> }>()
  readonly #overdue = new Set<Ticket>()
  #used = 0

  /** `size` is in characters, which take one or two bytes each. */
  constructor(size = getHeapStatistics().heap_size_limit / 5) {
    // V8 cannot make a request's body longer than 512 M.
    this.requestSize = Math.min(size / 2, 384 * 1024 * 1024)
    this.#large = { limit: size, waiting: new Set(), admitted: new Set() }
    this.#small = { limit: size * (1 + RESERVE), waiting: new Set(), admitted: new Set() }
  }

  async reserve(journal: Journal, need: Need, waiter: Waiter): Promise<Reservation> {
    waiter.signal.throwIfAborted()
    const sizes = new Map(need.refs.map(({ hash, size }) => [hash, size]))
    const total = [...sizes.values()].reduce((sum, size) => sum + size, need.copySize)
    const queue = total < SMALL * this.#large.limit ? this.#small : this.#large
    const ticket: Ticket = { ...need, sizes, values: new Map(), queue, admit() {} }
    const release = (): void => {
      this.#remove(ticket)
      this.#admitWaiting()
    }
    try {
      await this.#turnOf(ticket, waiter)
      for (const hash of sizes.keys()) ticket.values.set(hash, await this.#load(journal, hash))
    } catch (error) {
      release()
      throw error
    }
    if (need.patienceMs !== undefined) {
      ticket.timer = setTimeout(() => {
        this.#overdue.add(ticket)
        this.#admitWaiting()
      }, need.patienceMs).unref()
    }
    return { values: ticket.values, release }
  }

  async #turnOf(ticket: Ticket, { signal, slot }: Waiter): Promise<void> {
    // Such as the other calls of a step, whose history is loaded already.
    if (this.#costOf(ticket) === 0) return this.#admit(ticket)
    ticket.queue.waiting.add(ticket)
    this.#admitWaiting()
    if (ticket.queue.admitted.has(ticket)) return
    let onAbort = (): void => {}
    const admitted = new Promise<void>((resolve, reject) => {
      ticket.admit = resolve
      onAbort = () => reject(signal.reason)
      signal.addEventListener('abort', onAbort)
    }).finally(() => signal.removeEventListener('abort', onAbort))
    await (slot?.whileWaiting(() => admitted) ?? admitted)
  }

  #admitWaiting(): void {
    for (const { waiting } of [this.#small, this.#large]) {
      for (const ticket of waiting) {
        for (const overdue of this.#overdue) if (!this.#fits(ticket)) this.#remove(overdue)
        if (!this.#fits(ticket)) break
        this.#admit(ticket)
      }
    }
  }

  /** Work that is larger than the budget runs alone. */
  #fits(ticket: Ticket): boolean {
    const cost = this.#costOf(ticket)
    return cost === 0 || ticket.queue.admitted.size === 0 || this.#used + cost <= ticket.queue.limit
  }

  #costOf({ sizes, copySize }: Ticket): number {
    let cost = copySize
    for (const [hash, size] of sizes) if (!this.#loaded.has(hash)) cost += size
    return cost
  }

  #admit(ticket: Ticket): void {
    this.#used += this.#costOf(ticket)
    for (const hash of ticket.sizes.keys()) {
      const entry = this.#loaded.get(hash) ?? { users: 0 }
      this.#loaded.set(hash, entry)
      entry.users++
    }
    ticket.queue.waiting.delete(ticket)
    ticket.queue.admitted.add(ticket)
    ticket.admit()
  }

  #remove(ticket: Ticket): void {
    ticket.queue.waiting.delete(ticket)
    if (!ticket.queue.admitted.delete(ticket)) return
    clearTimeout(ticket.timer)
    this.#overdue.delete(ticket)
    ticket.values.clear()
    this.#used -= ticket.copySize
    for (const [hash, size] of ticket.sizes) {
      const entry = this.#loaded.get(hash)
      if (!entry || --entry.users > 0) continue
      this.#loaded.delete(hash)
      this.#used -= size
    }
  }

  #load(journal: Journal, hash: string): Promise<Json> {
    const entry = this.#loaded.get(hash) as { value?: Promise<Json> }
    entry.value ??= loadContent(journal, hash).catch((error: unknown) => {
      entry.value = undefined
      throw error
    })
    return entry.value
  }
}
