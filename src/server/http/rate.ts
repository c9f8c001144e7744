import { LRUCache } from 'lru-cache'
import { Problem } from '../../http/problem.js'

const WINDOW_MS = 60_000
const MOST_KEYS = 50_000

/** A fixed-window rate limit for each key. A window is one minute from the key's first request. */
export class RateLimiter {
  readonly #windows = new LRUCache<string, { used: number; readonly endsAt: number }>({ max: MOST_KEYS })
  readonly #most: number
  readonly #what: string

  constructor(perMinute: number, what: string) {
    this.#most = perMinute
    this.#what = what
  }

  /** Counts one request, or throws a 429. Returns a function that undoes the count. */
  take(key: string): () => void {
    const now = Date.now()
    const known = this.#windows.get(key)
    const window = known && known.endsAt > now ? known : { used: 0, endsAt: now + WINDOW_MS }
    if (window.used >= this.#most) {
      const detail = `The limit is ${this.#most} ${this.#what} a minute.`
      throw new Problem(429, 'too-many', detail, { retryAfterMs: window.endsAt - now })
    }
    window.used++
    this.#windows.set(key, window)
    return () => void window.used--
  }
}
