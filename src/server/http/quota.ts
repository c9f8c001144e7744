import { Problem } from './problem.js'

interface Place {
  readonly threadId?: string
  holders: number
}

/** Counts what each user has under way, and refuses one too many. Each method returns the function that gives back. */
export class Quota {
  readonly #held = new Map<string, Set<Place>>()
  readonly #most: number
  readonly #what: string

  constructor(most: number, what: string) {
    this.#most = most
    this.#what = what
  }

  take(userId: string, threadId?: string): () => void {
    const held = this.#held.get(userId)?.size ?? 0
    if (held >= this.#most) {
      const detail = `The limit is ${this.#most} ${this.#what} for one user.`
      throw new Problem(429, 'too-many', detail, { retryAfterMs: 1000 })
    }
    return this.#hold(userId, { threadId, holders: 0 })
  }

  /** Shares the place that the thread has, or else takes one. With `always`, it does so even beyond the limit. */
  join(userId: string, threadId: string, always = false): () => void {
    const shared = [...(this.#held.get(userId) ?? [])].find((place) => place.threadId === threadId)
    return shared || always ? this.#hold(userId, shared ?? { threadId, holders: 0 }) : this.take(userId, threadId)
  }

  #hold(userId: string, place: Place): () => void {
    const places = this.#held.get(userId) ?? new Set()
    this.#held.set(userId, places.add(place))
    place.holders++
    let returned = false
    return () => {
      if (returned) return
      returned = true
      if (--place.holders === 0) places.delete(place)
      if (places.size === 0) this.#held.delete(userId)
    }
  }
}
