// Finds the smallest change with which a model accepts a request that it refused, in a few requests.

import { LIMITS } from '../../core/limits.js'
import { byWorth, type Candidates, type Change, type Changes, trialsFor } from './candidates.js'
import { type Refusal, refusalIn, sameWording } from './refusals.js'

/**
 * Sends the request with these changes, and rejects as the model does. It gives nothing if it could not be sent.
 * `isLast` says that a reply will be the one that is used.
 */
export type Send<Reply> = (changes: Changes, isLast: boolean) => Promise<Reply | undefined>

export interface Found<Reply> {
  readonly reply: Reply
  /** What the reply was got with. */
  readonly changes: Changes
  /** False if the refusal may have passed by itself. Then nothing is to be kept. */
  readonly isProven: boolean
}

export class Search<Reply> {
  readonly #candidates: Candidates
  readonly #first: Refusal
  readonly #send: Send<Reply>
  /** The sets of changes that did not help. No part of one can help either. */
  readonly #useless: ReadonlySet<Change>[] = [new Set()]
  #requestsLeft: number
  /** The model has refused a request since it first accepted one, so the refusal did not pass by itself. */
  #stillRefuses = false

  constructor(candidates: Candidates, first: Refusal, send: Send<Reply>) {
    this.#candidates = candidates
    this.#first = first
    this.#send = send
    this.#requestsLeft = LIMITS.remedyRequests - first.error.extraRequests
  }

  /** Gives nothing if no change helps. Rejects if the model fails in another way before one has. */
  async run(): Promise<Found<Reply> | undefined> {
    const accepted = await this.#widen()
    if (!accepted) return undefined
    let best = accepted
    const retryWithout = async (changes: Changes): Promise<boolean> => {
      const restored = new Set(changes)
      const rest = best.changes.filter((change) => !restored.has(change))
      if (this.#room() === 0 || this.#isUseless(rest)) return false
      const { reply } = await this.#try(rest, false)
      if (reply) best = { reply, changes: rest }
      else this.#stillRefuses = true
      return Boolean(reply)
    }
    const bisect = async (changes: Changes): Promise<void> => {
      if (changes.length < 2) return
      const middle = changes.length >> 1
      for (const half of [changes.slice(middle), changes.slice(0, middle)]) {
        if (!(await retryWithout(half))) await bisect(half)
      }
    }
    try {
      const used = new Set(best.changes)
      const needed: Changes[] = []
      for (const group of byWorth(this.#candidates)) {
        const changes = group.filter((change) => used.has(change))
        if (changes.length > 0 && !(await retryWithout(changes))) needed.push(changes)
      }
      for (const changes of needed) await bisect(changes)
      if (this.#wantsProof() && this.#requestsLeft > 0) {
        const { reply } = await this.#try([], false)
        if (reply) best = { reply, changes: [] }
        else this.#stillRefuses = true
      }
    } catch {
      // The model has failed in another way, and the reply in hand is better than none.
    }
    return { ...best, isProven: this.#stillRefuses || !this.#first.mayPass }
  }

  /** Tries ever larger changes, until one is accepted. */
  async #widen(): Promise<Omit<Found<Reply>, 'isProven'> | undefined> {
    let latest = this.#first
    let carried: Changes = []
    for (let changes = this.#next(latest, carried); changes; changes = this.#next(latest, carried)) {
      const { reply, refusal } = await this.#try(changes, changes.length === 1 && !this.#wantsProof())
      if (reply) return { reply, changes }
      // Other words mean that these changes have mended one thing, and another is wrong too.
      if (refusal && !sameWording(refusal, latest)) carried = changes.filter(({ type }) => type !== 'summary')
      latest = refusal ?? latest
    }
    return undefined
  }

  /** The smallest of the trials that there is still room for. */
  #next({ cause }: Refusal, carried: Changes): Changes | undefined {
    const trials = trialsFor(this.#candidates, cause)
      .map(({ changes, rank }) => ({ changes: [...new Set([...carried, ...changes])], rank }))
      .filter(({ changes }) => !this.#isUseless(changes))
    const chosen: Changes[] = []
    for (const { changes } of trials.toSorted((a, b) => a.rank - b.rank)) {
      if (chosen.length < this.#room() && !chosen.some((other) => areSame(other, changes))) chosen.push(changes)
    }
    return trials.find(({ changes }) => chosen.some((other) => areSame(other, changes)))?.changes
  }

  async #try(changes: Changes, isLast: boolean): Promise<{ reply?: Reply; refusal?: Refusal }> {
    let outcome: { reply?: Reply; refusal?: Refusal }
    try {
      outcome = { reply: await this.#send(changes, isLast) }
    } catch (error) {
      outcome = { refusal: refusalIn(error) }
      if (!outcome.refusal) throw error
    }
    if (outcome.reply || outcome.refusal) this.#requestsLeft -= 1 + (outcome.refusal?.error.extraRequests ?? 0)
    if (!outcome.reply) this.#useless.push(new Set(changes))
    return outcome
  }

  /** Unless the refusal named its cause, the request is sent once more as it was, to see that it is still refused. */
  #wantsProof(): boolean {
    return !this.#stillRefuses && (this.#first.mayPass || !this.#first.cause)
  }

  /** A refusal that may pass keeps its last request for that proof. */
  #room(): number {
    return Math.max(this.#requestsLeft - (this.#first.mayPass && this.#wantsProof() ? 1 : 0), 0)
  }

  #isUseless(changes: Changes): boolean {
    return this.#useless.some((useless) => changes.every((change) => useless.has(change)))
  }
}

function areSame(a: Changes, b: Changes): boolean {
  return a.length === b.length && new Set([...a, ...b]).size === a.length
}
