import type { Schema as Node } from '@cfworker/json-schema'
import { canonical } from '../core/json.js'

export const REPEATED = 'expected no item twice'
/** Up to this length, comparing every pair is quick. */
const SHORT = 32

/**
 * Replaces `uniqueItems`, for which the validator compares every pair of items. Before a check, the long lists that
 * repeat an item are found with a hash set. The rule then says that a long list must not be one of them.
 */
export class UniqueItems {
  /** The validator writes an `enum` into its messages. `toJSON` keeps that cheap. */
  readonly #found: unknown[] = Object.assign([], { toJSON: () => [] })
  readonly repeats: Node = { enum: this.#found }
  // biome-ignore lint/suspicious/noThenProperty: it is a keyword of JSON Schema
  readonly rule: Node = { if: { maxItems: SHORT }, then: { uniqueItems: true }, else: { not: this.repeats } }

  findIn(value: unknown): void {
    if (typeof value !== 'object' || value === null) return
    if (Array.isArray(value) && value.length > SHORT && new Set(value.map(canonical)).size < value.length) {
      this.#found.push(value)
    }
    for (const inner of Object.values(value)) this.findIn(inner)
  }

  forget(): void {
    this.#found.length = 0
  }
}
