/**
 * The text or reasoning that one step has sent. The client cannot remove it, so a retry sends only what goes beyond it.
 */
export class StreamedText {
  #shown = ''
  #said = 0

  /** The part of `text` that is new to the client, or nothing if it contradicts what the client has. */
  add(text: string): string | undefined {
    const overlap = this.#shown.slice(this.#said, this.#said + text.length)
    if (!text.startsWith(overlap)) return undefined
    const fresh = text.slice(overlap.length)
    this.#said += text.length
    this.#shown += fresh
    return fresh
  }

  /** Whether the client has text that the current attempt has not produced. */
  get isAhead(): boolean {
    return this.#said < this.#shown.length
  }

  retry(): void {
    this.#said = 0
  }

  /** Drops the sent text that goes beyond the current attempt, and returns the current attempt's text. */
  startOver(): string {
    this.#shown = this.#shown.slice(0, this.#said)
    return this.#shown
  }
}
