export type TextKind = 'text' | 'reasoning'

const OPENING_TAGS = ['<think>', '<thinking>']
const LONE_CLOSING_TAG = /\n<\/think>|<\/think>(?=\r?\n)/

/**
 * Separates `<think>` blocks from the answer as the text streams. A tag counts only at the start of a line and
 * outside a code block, so an answer can still talk about such tags.
 */
export class ThinkTags {
  reasoning = ''
  /** Whether anything was taken out of the text. */
  found = false
  readonly #emit: (kind: TextKind, text: string) => void
  /** The text is kept in two parts, so that each is searched for code fences once. */
  #searched = ''
  #unsearched = ''
  #inCode = false
  /** What may turn out to be the start of a tag. */
  #held = ''
  #closingTag: string | undefined
  #blockStart = 0
  #atLineStart = true
  #afterBlock = false

  constructor(emit: (kind: TextKind, text: string) => void) {
    this.#emit = emit
  }

  get text(): string {
    return this.#searched + this.#unsearched
  }

  push(piece: string): void {
    let rest = this.#held + piece
    this.#held = ''
    while (rest) rest = this.#closingTag ? this.#readBlock(rest, this.#closingTag) : this.#readText(rest)
  }

  end(): void {
    if (!this.#closingTag) this.#show(this.#held)
    else this.#think(this.#held)
    let { text } = this
    if (this.#closingTag && text.trim()) {
      // A block that opens within the answer and never closes was only text.
      text += this.#closingTag.replace('/', '') + this.reasoning.slice(this.#blockStart)
      this.reasoning = this.reasoning.slice(0, this.#blockStart)
    } else if (!this.found) text = this.#afterLoneClosingTag(text)
    this.#searched = this.found ? text.trimStart() : text
    this.#unsearched = ''
  }

  #readText(input: string): string {
    const rest = this.#afterBlock ? input.trimStart() : input
    if (rest) this.#afterBlock = false
    const at = rest.indexOf('<')
    this.#show(at < 0 ? rest : rest.slice(0, at))
    if (at < 0) return ''
    const candidate = rest.slice(at)
    if (this.#atLineStart) {
      const tag = OPENING_TAGS.find((opening) => candidate.startsWith(opening))
      if (tag && !this.#isInCode()) return this.#open(tag, candidate)
      if (!tag && OPENING_TAGS.some((opening) => opening.startsWith(candidate))) {
        this.#held = candidate
        return ''
      }
    }
    const lineEnd = candidate.indexOf('\n') + 1 || candidate.length
    this.#show(candidate.slice(0, lineEnd))
    return candidate.slice(lineEnd)
  }

  /** Asked only at the start of a line, so no fence lies across the two parts. */
  #isInCode(): boolean {
    if (endsInCode(this.#unsearched)) this.#inCode = !this.#inCode
    this.#searched += this.#unsearched
    this.#unsearched = ''
    return this.#inCode
  }

  #open(tag: string, rest: string): string {
    this.found = true
    this.#closingTag = tag.replace('<', '</')
    this.#blockStart = this.reasoning.length
    return rest.slice(tag.length)
  }

  #readBlock(rest: string, closingTag: string): string {
    const end = rest.indexOf(closingTag)
    if (end >= 0) {
      this.#think(rest.slice(0, end))
      this.#closingTag = undefined
      this.#afterBlock = true
      return rest.slice(end + closingTag.length)
    }
    const at = rest.lastIndexOf('<')
    if (at >= 0 && closingTag.startsWith(rest.slice(at))) this.#held = rest.slice(at)
    this.#think(rest.slice(0, rest.length - this.#held.length))
    return ''
  }

  /** Some chat templates put the opening tag in the prompt, so the reply has only the closing one. */
  #afterLoneClosingTag(text: string): string {
    const match = LONE_CLOSING_TAG.exec(text)
    if (!match) return text
    const before = text.slice(0, match.index)
    if (before.includes('<think>') || endsInCode(before)) return text
    this.found = true
    this.reasoning = before
    return text.slice(match.index + match[0].length)
  }

  #show(text: string): void {
    if (!text) return
    let last = text.length - 1
    while (text[last] === ' ' || text[last] === '\t') last--
    if (last >= 0) this.#atLineStart = text[last] === '\n'
    this.#unsearched += text
    this.#emit('text', text)
  }

  #think(text: string): void {
    if (!text) return
    this.reasoning += text
    this.#emit('reasoning', text)
  }
}

function endsInCode(text: string): boolean {
  return text.split('```').length % 2 === 0
}
