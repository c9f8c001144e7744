export type Label = 'thought' | 'action' | 'actioninput' | 'observation' | 'finalanswer'

export interface Token {
  /** `tag` is `<tool_call>`, and `brace` opens JSON at the start of a line. */
  readonly kind: Label | 'tag' | 'brace' | 'fence' | 'text'
  readonly raw: string
  /** Where it starts in the reply. */
  readonly at: number
  /** Set on a label that does not start its line. */
  readonly inline?: boolean
}

const LINE_START = '(?<=\\n|```)[ \\t]{0,8}'
const MARK = new RegExp(
  [
    '(?<fence>`{3,8})',
    '(?<tag><tool_call>)',
    `${LINE_START}(?<brace>\\{)`,
    `(?:(?<line>${LINE_START}(?:#{1,4} )?)|(?<=[\\s.!?。]))(?<bold>\\*\\*|__|\\*)?` +
      '(?<label>thought|action[ _]?input|action|observation|final[ _]?answer)(?: ?\\d{1,2})? ?' +
      '(?:\\k<bold> ?[:：]|[:：]\\k<bold>?)',
  ].join('|'),
  'gi',
)
/** Within a line only the exact spelling counts, since "my final answer: …" is ordinary prose. */
const INLINE_LABEL = /^(?:Action|Action Input|Final Answer)$/
const WORDS = ['thought', 'actioninput', 'observation', 'finalanswer', '<toolcall>']
const DECORATION = new Set(' \t*_#`:：0123456789')
const LONGEST_MARK = 40
const LOOK_BEHIND = 3

/** Finds the protocol's marks (labels, tags and code fences) in streamed text, however the text is split. */
export class Lexer {
  /** The last `LOOK_BEHIND` characters that were emitted, followed by text that may still become a mark. */
  #buffer = '\n'.repeat(LOOK_BEHIND)
  #at = 0

  push(piece: string, last = false): Token[] {
    const text = this.#buffer + piece
    const decided = last ? text.length : undecidedFrom(text)
    const tokens: Token[] = []
    let from = LOOK_BEHIND
    const take = (to: number, kind: Token['kind'], inline?: boolean): void => {
      if (to <= from) return
      tokens.push({ kind, raw: text.slice(from, to), at: this.#at, inline })
      this.#at += to - from
      from = to
    }
    MARK.lastIndex = from
    for (let match = MARK.exec(text); match && match.index < decided; match = MARK.exec(text)) {
      const { fence, tag, line, label } = match.groups ?? {}
      const inline = label !== undefined && line === undefined
      take(match.index, 'text')
      if (!label) take(MARK.lastIndex, fence ? 'fence' : tag ? 'tag' : 'brace')
      else if (inline && !INLINE_LABEL.test(label)) take(MARK.lastIndex, 'text')
      else take(MARK.lastIndex, label.toLowerCase().replace(/[ _]/, '') as Label, inline)
    }
    take(decided, 'text')
    this.#buffer = text.slice(from - LOOK_BEHIND)
    return tokens
  }
}

/** Whether the last line is the beginning of a mark and nothing else. */
export function endsInPartOfMark(text: string): boolean {
  const line = text.slice(text.lastIndexOf('\n') + 1)
  return /[a-z]{2}/i.test(line) && undecidedFrom(line) === 0
}

function undecidedFrom(text: string): number {
  let from = text.length
  let letters = ''
  let fits = true
  for (let at = text.length - 1; at >= Math.max(0, text.length - LONGEST_MARK); at--) {
    const character = text.charAt(at)
    if (!DECORATION.has(character)) {
      letters = character.toLowerCase() + letters
      if (!WORDS.some((word) => word.includes(letters))) break
      fits = WORDS.some((word) => word.startsWith(letters))
    }
    if (fits) from = at
  }
  return from
}
