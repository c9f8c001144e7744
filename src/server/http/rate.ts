import { LRUCache } from 'lru-cache'
import type { SharedLimits } from '../../core/store/limits.js'
import { Problem } from '../../http/problem.js'
import { digest } from '../../support/digest.js'

const WINDOW_MS = 60_000
const MOST_KEYS = 50_000
/** A node reserves this share of a limit at a time, so that few requests write to the store. */
const SHARE = 0.01
/** How long a node believes that nothing is left. Another node may give something back. */
const REFUSAL_MS = 1000

/** What this node has reserved of a window in the store. */
interface Reserved {
  left: number
  readonly isRefused: boolean
  /** When the window ends by this node's clock, and by the store's. */
  readonly endsAt: number
  readonly endsInStoreAt: number
  readonly validUntil: number
}

/** A fixed-window rate limit for each key. A window is one minute from the key's first request, on any node. */
export class RateLimiter {
  readonly #windows = new LRUCache<string, { used: number; readonly endsAt: number }>({ max: MOST_KEYS })
  readonly #reserved = new LRUCache<string, Reserved>({ max: MOST_KEYS })
  readonly #reserving = new Map<string, Promise<Reserved | undefined>>()
  readonly #most: number
  readonly #what: string
  readonly #store: SharedLimits | undefined

  constructor(perMinute: number, what: string, store?: SharedLimits) {
    this.#most = perMinute
    this.#what = what
    this.#store = perMinute === Infinity ? undefined : store
  }

  /** Counts one request, or throws a 429. Returns a function that undoes the count. */
  async take(key: string): Promise<() => Promise<void>> {
    const store = this.#store
    let reserved = this.#reserved.get(key)
    if (reserved && reserved.validUntil <= Date.now()) reserved = undefined
    while (store && (!reserved || (reserved.left === 0 && !reserved.isRefused))) {
      reserved = await this.#reserve(store, key)
      // While the store cannot be written, as on a full disk, each node counts alone, so that reading goes on.
      if (!reserved) break
    }
    if (!store || !reserved) return this.#takeAlone(key)
    if (reserved.isRefused) throw this.#refusal(reserved.endsAt)
    reserved.left--
    const { endsInStoreAt } = reserved
    return () => store.unreserve(this.#nameOf(key), endsInStoreAt).catch(() => {})
  }

  #takeAlone(key: string): () => Promise<void> {
    const now = Date.now()
    const known = this.#windows.get(key)
    const window = known && known.endsAt > now ? known : { used: 0, endsAt: now + WINDOW_MS }
    if (window.used >= this.#most) throw this.#refusal(window.endsAt)
    window.used++
    this.#windows.set(key, window)
    return async () => void window.used--
  }

  /** Requests that come together share one reservation. */
  #reserve(store: SharedLimits, key: string): Promise<Reserved | undefined> {
    const reserving =
      this.#reserving.get(key) ??
      store
        .reserve(this.#nameOf(key), Math.ceil(this.#most * SHARE), this.#most, WINDOW_MS)
        .then(({ granted, endsAt: endsInStoreAt, endsInMs }) => {
          const endsAt = Date.now() + endsInMs
          const validUntil = granted > 0 ? endsAt : Math.min(endsAt, Date.now() + REFUSAL_MS)
          const reserved = { left: granted, isRefused: granted === 0, endsAt, endsInStoreAt, validUntil }
          this.#reserved.set(key, reserved)
          return reserved
        })
        .catch(() => undefined)
        .finally(() => this.#reserving.delete(key))
    this.#reserving.set(key, reserving)
    return reserving
  }

  #nameOf(key: string): string {
    return digest(`${this.#what} ${key}`)
  }

  #refusal(endsAt: number): Problem {
    const detail = `The limit is ${this.#most} ${this.#what} a minute.`
    return new Problem(429, 'too-many', detail, { retryAfterMs: Math.max(endsAt - Date.now(), 1) })
  }
}
