/** Text that is emitted as it grows, without its leading and trailing white space. */
export class TrimmedText {
  text = ''
  readonly #emit: ((text: string) => void) | undefined
  /** Pending text, such as white space. It is emitted only if more text follows. */
  #held = ''

  constructor(emit?: (text: string) => void) {
    this.#emit = emit
  }

  add(piece: string): void {
    const trimmed = piece.trimEnd()
    if (trimmed) {
      const next = this.text ? this.#held + trimmed : (this.#held + trimmed).trimStart()
      this.text += next
      this.#held = ''
      this.#emit?.(next)
    }
    this.hold(piece.slice(trimmed.length))
  }

  hold(piece: string): void {
    this.#held += piece
  }
}

/** Reasoning before the first label is seldom longer than this. */
const LONGEST_PREAMBLE = 200
const WRAPPED_OR_INVENTED = /^(?:```|\W*observation)/i

/** Text before any label. Once it is too long to be reasoning, it is treated as text for the user and emitted. */
export class UnlabelledText {
  isShown = false
  readonly buffer: TrimmedText

  constructor(emit: (text: string) => void) {
    this.buffer = new TrimmedText((next) => {
      const { text } = this.buffer
      if (this.isShown) emit(next)
      else if (text.length > LONGEST_PREAMBLE && text.length - next.length <= LONGEST_PREAMBLE) {
        this.isShown = !WRAPPED_OR_INVENTED.test(text)
        if (this.isShown) emit(text)
      }
    })
  }
}
