import { Problem } from '../../http/problem.js'

interface Slot {
  readonly threadId?: string
  holders: number
}

/** Limits how many runs or streams each user has at once. Each method returns a function that releases the slot. */
export class Quota {
  readonly #held = new Map<string, Set<Slot>>()
  readonly #most: number
  readonly #what: string

  constructor(most: number, what: string) {
    this.#most = most
    this.#what = what
  }

  /** `busy` names threads that count although they may hold no slot here. The thread `stopping` does not count. */
  hasRoom(userId: string, busy: readonly string[] = [], stopping?: string): boolean {
    const slots = [...(this.#held.get(userId) ?? [])].filter(({ threadId }) => !stopping || threadId !== stopping)
    const counted = new Set([stopping, ...slots.map((slot) => slot.threadId)])
    return slots.length + busy.filter((threadId) => !counted.has(threadId)).length < this.#most
  }

  take(userId: string, threadId?: string, busy?: readonly string[], stopping?: string): () => void {
    if (!this.hasRoom(userId, busy, stopping)) {
      const detail = `The limit is ${this.#most} ${this.#what} for one user.`
      throw new Problem(429, 'too-many', detail, { retryAfterMs: 1000 })
    }
    return this.#hold(userId, { threadId, holders: 0 })
  }

  /** Shares the thread's slot, or takes a new one. Without `busy`, it takes a slot even beyond the limit. */
  join(userId: string, threadId: string, busy?: readonly string[]): () => void {
    const shared = [...(this.#held.get(userId) ?? [])].find((slot) => slot.threadId === threadId)
    if (!shared && busy && !busy.includes(threadId)) return this.take(userId, threadId, busy)
    return this.#hold(userId, shared ?? { threadId, holders: 0 })
  }

  #hold(userId: string, slot: Slot): () => void {
    const slots = this.#held.get(userId) ?? new Set()
    this.#held.set(userId, slots.add(slot))
    slot.holders++
    let returned = false
    return () => {
      if (returned) return
      returned = true
      if (--slot.holders === 0) slots.delete(slot)
      if (slots.size === 0) this.#held.delete(userId)
    }
  }
}
