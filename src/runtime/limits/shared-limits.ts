// A permit of a shared limit is a row in the store, tied to the lease of the call's thread. So it needs no renewal, and a
// worker that has lost it has also lost the right to commit the call's start.

import { randomUUID } from 'node:crypto'
import type { Journal, Lease } from '../../core/store/journal.js'
import type { PermitRequest } from '../../core/store/limits.js'
import { sleep, systemClock } from '../../support/clock.js'
import { digest } from '../../support/digest.js'
import { Semaphore, type Waiter } from '../../support/semaphore.js'
import { throughOutage } from '../outage.js'
import { type Permit, queueFor } from './permit.js'
import type { ThreadSlot } from './thread-slot.js'

/** A free permit lies idle until the next poll, so a pause is only a small share of the wait so far. */
const POLL_SHARE = 0.1
const SHORTEST_POLL_MS = 10
const LONGEST_POLL_MS = 200
const RETRY_RELEASE_MS = 500

/** `perMs` makes it a rate. */
export interface SharedLimit {
  readonly tool: string
  readonly most: number
  readonly perMs?: number
}

/** The activity of the call that asks for a permit. */
interface Holder {
  readonly deps: { readonly journal: Journal; readonly leaseMs: number; readonly closing: AbortSignal }
  readonly slot: ThreadSlot
  readonly lease: Lease
  readonly signal: AbortSignal
}

/** The calls of this process that wait for shared limits. All agents on a store share it. */
export class SharedLimitQueues {
  readonly #queues = new Map<string, Queue>()

  acquire(limit: SharedLimit, waiter: Waiter, activity: Holder): Promise<Permit> {
    const name = `${limit.perMs ? 'rate' : 'concurrency'} ${limit.tool}`
    const queue = this.#queues.get(name) ?? new Queue(name)
    this.#queues.set(name, queue)
    return queue.acquire(limit, waiter, activity)
  }
}

/** Only the first call polls the store, where it queues with the first call of each other process. */
class Queue {
  readonly #name: string
  readonly #front = new Semaphore(1)
  /** Ends the pause between two polls. */
  #wake: (() => void) | undefined
  /** The stretch in which the store has answered without a gap, on the monotonic clock. */
  #answered = { from: 0, until: -Infinity }

  constructor(name: string) {
    this.#name = digest(name)
  }

  async acquire({ most, perMs }: SharedLimit, waiter: Waiter, activity: Holder): Promise<Permit> {
    const { deps, slot, lease, signal } = activity
    const id = randomUUID()
    // The store's clock may count in whole milliseconds.
    const keepMs = perMs ? perMs + 1 : 0
    const ask = (): Promise<boolean> => this.#ask(deps, { name: this.#name, most, id, lease, keepMs })
    const release = (): void => void this.#end(deps, () => deps.journal.releasePermit(id))
    let isFirst = this.#front.free > 0
    let hasAsked = isFirst
    const leaveFront = (): void => {
      if (isFirst) this.#front.release()
      isFirst = false
    }
    const wait = async (): Promise<void> => {
      if (!isFirst) await queueFor(this.#front, waiter)
      isFirst = hasAsked = true
      const since = performance.now()
      while (!(await throughOutage(activity, ask))) await this.#pause(performance.now() - since, signal)
      leaveFront()
    }
    if (isFirst) this.#front.take()
    try {
      // If this attempt fails, the next one deals with the error.
      if (!isFirst || !(await ask().catch(() => false))) await slot.whileWaiting(wait)
    } catch (error) {
      if (hasAsked) release()
      throw error
    } finally {
      leaveFront()
    }
    if (!perMs) return { release }
    let hasStarted = false
    return {
      onStart: () => {
        hasStarted = true
        // SQLite would write at once, and the permit's time must not begin before the tool's code does.
        queueMicrotask(() => void this.#end(deps, () => deps.journal.keepPermits([id], keepMs)))
      },
      release() {
        if (!hasStarted) release()
      },
    }
  }

  /** Every lease lapses in an outage. So none is revoked until the store has been up for long enough to renew it. */
  async #ask({ journal, leaseMs }: Holder['deps'], request: Omit<PermitRequest, 'mayRevoke'>): Promise<boolean> {
    const { from, until } = this.#answered
    const hasGap = (): boolean => performance.now() - until > Math.max(leaseMs / 2, 2 * LONGEST_POLL_MS)
    const isGranted = await journal.takePermit({ ...request, mayRevoke: !hasGap() && until - from >= leaseMs })
    this.#answered = { from: hasGap() ? performance.now() : from, until: performance.now() }
    return isGranted
  }

  async #pause(waitedMs: number, signal: AbortSignal): Promise<void> {
    await new Promise<void>((resolve) => {
      this.#wake = resolve
      systemClock.after(Math.min(Math.max(waitedMs * POLL_SHARE, SHORTEST_POLL_MS), LONGEST_POLL_MS), resolve)
    })
    signal.throwIfAborted()
  }

  /** Writes a permit's end, however long that takes. Once the agent closes, the end of its leases does the same. */
  async #end({ closing }: Holder['deps'], write: () => Promise<void>): Promise<void> {
    do {
      try {
        await write()
        return this.#wake?.()
      } catch {
        await sleep(systemClock, RETRY_RELEASE_MS, closing).catch(() => {})
      }
    } while (!closing.aborted)
  }
}
