import { backoffMs } from '../../core/retry.js'

const FIRST_PAUSE_MS = 1000
export const LONGEST_PAUSE_MS = 60_000
const REMEMBERED_THREADS = 10_000

interface Deferral {
  /** The thread's last event at the time. */
  readonly seq: number
  readonly since: number
  readonly times: number
  /** On the monotonic clock. */
  readonly retryAt: number
}

/** Remembers the threads that this worker could not carry on, so that it tries each less and less often. */
export class Backoff {
  /** How many drives in a row have failed. */
  readonly #failures = new Map<string, number>()
  /** The threads that were left to workers with other code. */
  readonly #deferrals = new Map<string, Deferral>()

  get deferredCount(): number {
    return this.#deferrals.size
  }

  isPaused(threadId: string): boolean {
    return (this.#deferrals.get(threadId)?.retryAt ?? 0) > performance.now()
  }

  deferredSince(threadId: string, seq: number): number | undefined {
    const deferral = this.#deferrals.get(threadId)
    return deferral?.seq === seq ? deferral.since : undefined
  }

  /** Returns true the first time for each thread. */
  defer(threadId: string, seq: number, now: number): boolean {
    const before = this.#deferrals.get(threadId)
    const { since, times } = before?.seq === seq ? before : { since: now, times: 0 }
    const retryAt = performance.now() + backoffMs(times, Math.random(), FIRST_PAUSE_MS)
    this.#failures.delete(threadId)
    if (this.#deferrals.size >= REMEMBERED_THREADS) this.#deferrals.clear()
    this.#deferrals.set(threadId, { seq, since, times: times + 1, retryAt })
    return !before
  }

  /** Returns how long the thread should pause, which is not at all after its first failure. */
  fail(threadId: string): number {
    const before = this.#failures.get(threadId) ?? 0
    if (this.#failures.size >= REMEMBERED_THREADS) this.#failures.clear()
    this.#failures.set(threadId, before + 1)
    return before && backoffMs(before - 1, 1, FIRST_PAUSE_MS, LONGEST_PAUSE_MS)
  }

  forget(threadId: string): void {
    this.#failures.delete(threadId)
    this.#deferrals.delete(threadId)
  }
}
