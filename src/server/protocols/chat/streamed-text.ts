/** The text or the reasoning of one step. The client cannot unsee it, so a retry says only what goes beyond it. */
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

  /** Whether the client has words that this try has not said. */
  get isAhead(): boolean {
    return this.#said < this.#shown.length
  }

  retry(): void {
    this.#said = 0
  }

  /** Forgets what was shown beyond this try's words, and returns those. */
  startOver(): string {
    this.#shown = this.#shown.slice(0, this.#said)
    return this.#shown
  }
}
