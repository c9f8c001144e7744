import { type JsonObject, nestsDeeperThan } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { tooLarge } from './failures.js'

/** Counts the characters that are kept of one reply, and throws as soon as they exceed the limit. */
export class SizeLimit {
  #characters = 0

  count(characters: number): void {
    this.#characters += characters
    if (this.#characters > LIMITS.replySize) throw tooLarge(`The reply is longer than ${LIMITS.replySize} characters.`)
  }

  /** Counts a JSON value that is kept unchanged, and checks its depth. */
  countJson(value: Record<string, unknown>): JsonObject {
    if (nestsDeeperThan(value, LIMITS.nesting)) {
      throw tooLarge(`The reply is nested more than ${LIMITS.nesting} levels deep.`)
    }
    this.count(JSON.stringify(value).length)
    return value as JsonObject
  }
}
