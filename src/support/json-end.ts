import { isRecord, type JsonObject } from '../core/json.js'

/** Finds where one JSON object, list or string ends, looking at each character once. It does not validate the JSON. */
export class JsonEnd {
  #depth = 0
  #quoted = false
  #escaped = false

  /** The place just past the end, or undefined if the value goes on in the next piece. */
  find(piece: string, from = 0): number | undefined {
    for (let at = from; at < piece.length; at++) {
      const character = piece[at]
      if (this.#escaped) this.#escaped = false
      else if (character === '"') {
        this.#quoted = !this.#quoted
        if (!this.#quoted && this.#depth === 0) return at + 1
      } else if (this.#quoted) this.#escaped = character === '\\'
      else if (character === '{' || character === '[') this.#depth++
      else if ((character === '}' || character === ']') && --this.#depth <= 0) return at + 1
    }
    return undefined
  }
}

/** Reads an object that arrives in pieces, and parses it only once. */
export class ObjectEnd {
  readonly #end = new JsonEnd()
  #text = ''
  #ended = false

  get text(): string {
    return this.#text
  }

  /** The object, with the piece that completes it. Undefined before and after, and if it does not parse. */
  feed(piece: string): JsonObject | undefined {
    if (this.#ended) return undefined
    this.#text += piece
    this.#ended = this.#end.find(piece) !== undefined
    try {
      const value: unknown = this.#ended && JSON.parse(this.#text)
      return isRecord(value) ? (value as JsonObject) : undefined
    } catch {
      return undefined
    }
  }
}
