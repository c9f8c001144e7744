import { createHash } from 'node:crypto'

const LONGEST_NAME = 64
const TAG_LENGTH = 6
const ALPHABET = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789'

/** Letters and digits that depend on `text` alone, so every process derives the same ones. */
export function fingerprint(text: string, length: number): string {
  const bytes = createHash('sha256').update(text).digest().subarray(0, length)
  return Array.from(bytes, (byte) => ALPHABET[byte % ALPHABET.length]).join('')
}

/** Gives each tool a name that the provider accepts. An alias does not change when other tools come and go. */
export class WireNames {
  readonly #valid: RegExp
  readonly #wireByReal = new Map<string, string>()
  readonly #realByWire = new Map<string, string>()

  constructor(offered: readonly string[], valid: RegExp) {
    this.#valid = valid
    // Valid names go first, so that no alias can take one.
    for (const name of offered) if (valid.test(name)) this.#assign(name, name)
    for (const name of offered) if (!valid.test(name)) this.#assign(name, this.#alias(name))
  }

  /**
   * Also takes names that are not offered: the history may call tools that were removed, or that the model invented.
   */
  toWire(name: string): string {
    return this.#wireByReal.get(name) ?? (this.#isFree(name) ? name : this.#alias(name))
  }

  toReal(wireName: string): string {
    return this.#realByWire.get(wireName) ?? wireName
  }

  has(wireName: string): boolean {
    return this.#realByWire.has(wireName)
  }

  anyStartsWith(prefix: string): boolean {
    return [...this.#realByWire.keys()].some((wireName) => wireName.startsWith(prefix))
  }

  #assign(name: string, wireName: string): void {
    this.#wireByReal.set(name, wireName)
    this.#realByWire.set(wireName, name)
  }

  #isFree(wireName: string): boolean {
    return this.#valid.test(wireName) && !this.has(wireName)
  }

  #alias(name: string): string {
    // Long names often share a prefix, so keep the end.
    const readable = name.replace(/[^\w-]+/g, '_').slice(TAG_LENGTH + 2 - LONGEST_NAME)
    const stem = /[a-z]/i.test(readable) ? readable.replace(/^[\d-]/, '_$&') : 'tool'
    for (let salt = 0; ; salt++) {
      const alias = `${stem}_${fingerprint(`${salt}:${name}`, TAG_LENGTH)}`
      if (!this.has(alias)) return alias
    }
  }
}
