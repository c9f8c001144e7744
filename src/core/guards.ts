import { brand } from './brand.js'
import type { ApprovalContext, Awaitable, RunContext } from './context.js'
import type { Json } from './json.js'
import type { Message } from './messages.js'

/** What `block` gives, for a guard to return. */
export class Block {
  static {
    brand(Block, 'Block')
  }

  /** Only a type. It keeps other objects from passing for a block. */
  declare readonly '~block': true
  readonly reason: string

  /** @internal */
  constructor(reason: string) {
    this.reason = reason
  }
}

/** Stops what a guard was given. The reason is stored and shown, so it must not quote what it stops. */
export function block(reason = 'A guard blocked it.'): Block {
  return new Block(String(reason))
}

export interface InputGuardContext extends RunContext {
  /** Of the message that holds the text. It is `user` for a text outside any message. */
  readonly role: Message['role']
}

export interface ResultGuardContext extends ApprovalContext {
  readonly toolName: string
  /** `text` is any other text that leaves a tool: a file, a memory, or what it exchanges with a model. */
  readonly kind: 'output' | 'error' | 'progress' | 'text'
}

export interface OutputGuardContext extends RunContext {
  /** An `aside` is not addressed to the user: it is a sub-agent's, a prompt tool's or a strategy's inner step. */
  readonly kind: 'answer' | 'aside' | 'reasoning'
}

export interface GuardedCall {
  readonly name: string
  readonly input: Json
}

// biome-ignore lint/suspicious/noConfusingVoidType: a guard that only throws, or only watches, has no return statement
type Verdict<Replacement> = Awaitable<Replacement | Block | undefined | void>

/** Each returns nothing to pass, a replacement, or `block(reason)`. A guard that throws or is too slow blocks. */
export interface Guards {
  /** Each text that a user sends, before it is stored. */
  input?(text: string, context: InputGuardContext): Verdict<string>
  /** Each call's output, error and progress, before it is stored or sent. */
  result?(output: Json, context: ResultGuardContext): Verdict<unknown>
  /** Each text of a model, before anyone reads it. */
  output?(text: string, context: OutputGuardContext): Verdict<string>
  /** Each valid call, before it is placed. `'ask'` makes it need approval. */
  call?(call: GuardedCall, context: ApprovalContext): Verdict<'ask' | Pick<GuardedCall, 'input'>>
  /** For one call of one guard. */
  readonly timeoutMs?: number
}

/** The guards of several agents, in the order given, each once. Undefined if there are none. */
export function joinGuards(...lists: readonly (readonly Guards[] | undefined)[]): readonly Guards[] | undefined {
  if (!lists.some(Boolean)) return undefined
  return [...new Set(lists.flatMap((list) => list ?? []))]
}
