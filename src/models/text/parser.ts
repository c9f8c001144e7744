import type { ReplyCall } from '../../core/model.js'
import { type Action, jsonAt, meansAction, readJsonForm, readLabelled, readTags, type ToolNames } from './actions.js'
import { endsInPartOfMark, Lexer, type Token } from './lexer.js'
import { TrimmedText, UnlabelledText } from './streamed-text.js'

export interface ParsedReply {
  readonly text: string
  readonly thought: string
  readonly calls: readonly ReplyCall[]
  /** Why the reply is neither an action nor an answer. */
  readonly problem?: string
}

type Emit = (kind: 'text' | 'thought' | 'prose', text: string) => void

const MAY_ACT = new Set<Token['kind']>(['action', 'actioninput', 'tag', 'brace'])
const NO_ACTION = /^(?:none|null|n\/a|no action(?: needed| required)?)$/i
const OPENS_JSON = /^\s*(?:`+[a-z]*\s*)?(?:\[\s*)?\{/i
const FENCE = /`{3,}[a-z]*/gi
/** A fence that names a programming language is part of the answer. */
const WRAPPER = /^(`{3,8})(?:te?xt|plaintext|markdown|md|json)?[ \t]*\r?\n/i
/** A fence that opens later than this quotes an example, and does not wrap the reply. */
const MOST_BEFORE_WRAPPER = 4
const CUT_OFF = 'The reply reached its token limit before it was complete. Be brief.'
export const ONLY_THOUGHT = 'The reply has neither an action nor a final answer.'

/**
 * Parses one reply. While it streams, this emits a labelled thought, a labelled answer and long unlabelled text. Short
 * unlabelled text may be a thought or an answer, and an action must be complete, so both wait for the end.
 */
export class ReplyParser {
  readonly #names: ToolNames
  readonly #lexer = new Lexer()
  readonly #answer: TrimmedText
  readonly #thought: TrimmedText
  readonly #unlabelled: UnlabelledText
  /** `prose` is the text before any label. `ignored` is an observation that the model invented, or `Action: none`. */
  #section: 'prose' | 'thought' | 'ignored' | 'answer' = 'prose'
  #prose = ''
  #inCode = false
  #codeFrom = 0
  #paused = false
  /** Whether nothing but white space has come since the last fence. */
  #afterFence = false
  /** How far the reply has been searched for JSON, so that no part is searched twice. */
  #searched = 0

  constructor(names: ToolNames, emit?: Emit) {
    this.#names = names
    this.#answer = new TrimmedText((text) => emit?.('text', text))
    this.#thought = new TrimmedText((text) => emit?.('thought', text))
    this.#unlabelled = new UnlabelledText((text) => emit?.('prose', text))
  }

  /** Emits text as it streams. What it emits is a prefix of what `read` finds in the whole reply. */
  push(piece: string): void {
    if (this.#paused) return
    for (const token of this.#lexer.push(piece)) {
      this.#paused ||= this.#mayAct(token) || this.#mayStartOver(token)
      if (!this.#paused) this.#take(token)
    }
  }

  /** Parses a whole reply. Use a new parser, on which `push` was not called. */
  read(reply: string, truncated = false): ParsedReply {
    const tokens = this.#lexer.push(reply, true)
    const lastAnswer = tokens.findLastIndex(({ kind, inline }) => kind === 'finalanswer' && !inline)
    for (const [index, token] of tokens.entries()) {
      if (index <= lastAnswer && this.#mayStartOver(token) && this.#answer.text) break
      const action = this.#mayAct(token) ? this.#actionAt(token, tokens.slice(index + 1, index + 6), reply) : undefined
      if (action && ('calls' in action || this.#section !== 'answer')) return this.#conclude(action, token, truncated)
      if (action) this.#searched = reply.length
      this.#take(token)
    }
    if (this.#section === 'answer' && this.#answer.text) return this.#parsed()
    if (this.#section !== 'prose' || (truncated && (endsInPartOfMark(reply) || endsInAction(tokens)))) {
      return this.#parsed({ problem: truncated ? CUT_OFF : ONLY_THOUGHT })
    }
    return this.#parsed({ text: unwrapped(reply.trim()) })
  }

  #mayAct({ kind, inline }: Token): boolean {
    if (this.#section !== 'answer') return MAY_ACT.has(kind)
    return !this.#inCode && !inline && (kind === 'action' || kind === 'tag')
  }

  /** Models that were not stopped after an answer often think and answer again. */
  #mayStartOver({ kind, inline }: Token): boolean {
    return this.#section === 'answer' && !this.#inCode && !inline && (kind === 'thought' || kind === 'finalanswer')
  }

  /** Undefined where the mark is only a word in ordinary text. */
  #actionAt(token: Token, following: readonly Token[], reply: string): Action | undefined {
    if (token.at < this.#searched) return undefined
    const after = token.at + token.raw.length
    if (token.kind === 'actioninput') {
      const stray = this.#section !== 'ignored' && !token.inline && !this.#inCode
      return stray ? { problem: 'The reply has an Action Input but no Action.' } : undefined
    }
    if (token.kind === 'tag') {
      const mentioned = /^(?:`(?!``)| [a-z])/.test(reply.slice(after, after + 3))
      return mentioned ? undefined : this.#offered(readTags(reply, after, this.#names), reply)
    }
    const input = following.find(({ kind }) => kind !== 'text' && kind !== 'fence')
    if (token.kind === 'action' && !OPENS_JSON.test(reply.slice(after, after + 80))) {
      return this.#labelled(token, reply.slice(after, Math.min(input?.at ?? Infinity, after + 400)), input, reply)
    }
    const { json, end } = jsonAt(reply, token.kind === 'brace' ? token.at : after)
    this.#searched = end
    const labelled = token.kind === 'action' && this.#section === 'thought'
    return labelled || meansAction(json, this.#names) ? readJsonForm(json, this.#names) : undefined
  }

  #labelled(token: Token, written: string, input: Token | undefined, reply: string): Action | undefined {
    const line = written.trim().split('\n', 1)[0] ?? ''
    const name = this.#names.read(line)
    const known = this.#names.find(line) ?? this.#names.find(line.split(/[({[]/, 1)[0] ?? '')
    const expected = this.#section === 'thought' && !token.inline
    if (!known && (this.#section === 'answer' || NO_ACTION.test(name))) return undefined
    if (input?.kind === 'actioninput') {
      const meant = known || expected || !this.#inCode || this.#codeFrom <= MOST_BEFORE_WRAPPER
      return meant ? readLabelled(name, reply, input.at + input.raw.length) : undefined
    }
    // Models that have nothing to call often describe their "action" in words, and then answer.
    if (!known && input?.kind === 'finalanswer') return undefined
    const begun = !line && !input
    return (known && !token.inline) || expected || begun ? { problem: 'The action has no Action Input.' } : undefined
  }

  /** Within a final answer, a `<tool_call>` counts only if it names an offered tool. Otherwise it is text. */
  #offered(action: Action, reply: string): Action | undefined {
    const foreign = 'calls' in action && action.calls.some(({ name }) => !this.#names.find(name))
    if (this.#section !== 'answer' || !foreign) return action
    this.#searched = reply.length
    return undefined
  }

  #take({ kind, raw, inline, at }: Token): void {
    if (kind === 'fence') [this.#inCode, this.#codeFrom] = [!this.#inCode, at]
    if (this.#section === 'answer') {
      // Hold back a fence that may only close a code block around the whole reply, and a fence directly after it.
      const held = kind === 'fence' && (this.#inCode || this.#afterFence)
      if (raw.trim()) this.#afterFence = held
      if (held) this.#answer.hold(raw)
      else this.#answer.add(raw)
    } else if (kind === 'finalanswer') this.#enter('answer')
    else if (kind === 'thought') this.#enter('thought')
    else if (this.#section === 'prose') this.#addProse(raw)
    else if (kind === 'observation' || (kind === 'action' && !inline)) this.#section = 'ignored'
    else if (this.#section === 'thought' && kind !== 'fence') this.#thought.add(raw)
  }

  #addProse(raw: string): void {
    this.#prose += raw
    // An open code block may turn out to hold an action.
    if (this.#inCode) this.#unlabelled.buffer.hold(raw)
    else this.#unlabelled.buffer.add(raw)
  }

  #enter(section: 'thought' | 'answer'): void {
    this.#thought.add(this.#prose.replace(FENCE, ''))
    this.#prose = ''
    this.#section = section
    if (section === 'answer') this.#inCode = false
  }

  #conclude(action: Action, { kind }: Token, truncated: boolean): ParsedReply {
    if ('calls' in action && this.#section === 'prose' && this.#unlabelled.isShown) {
      return this.#parsed({ ...action, text: this.#unlabelled.buffer.text })
    }
    // Text before a `<tool_call>` tag is for the user. Text before `Action:` is reasoning.
    const isShown = kind === 'tag' && 'calls' in action
    const buffer = isShown ? this.#answer : this.#thought
    buffer.add(this.#prose.replace(FENCE, ''))
    if ('answer' in action) return this.#parsed({ text: action.answer })
    return this.#parsed('problem' in action && truncated ? { problem: CUT_OFF } : action)
  }

  #parsed(fields?: Partial<ParsedReply>): ParsedReply {
    return { text: this.#answer.text, thought: this.#thought.text, calls: [], ...fields }
  }
}

function endsInAction(tokens: readonly Token[]): boolean {
  const last = tokens.findLastIndex(({ kind, inline }) => kind === 'action' && !inline)
  const rest = tokens.slice(last + 1).map(({ raw }) => raw)
  return last >= 0 && rest.join('').trim().split('\n', 3).length <= 2
}

function unwrapped(text: string): string {
  const [opening, fence] = WRAPPER.exec(text) ?? []
  if (!opening || !fence || text.indexOf(fence, opening.length) !== text.length - fence.length) return text
  return text.slice(opening.length, -fence.length).trim()
}
