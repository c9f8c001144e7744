import { LIMITS } from '../../core/limits.js'
import type { ModelDelta, ReplyCall } from '../../core/model.js'
import { holdsUnsafeNumber, wasRounded } from '../../support/rounding.js'
import { CUT_OFF, malformed, NOT_JSON, ROUNDED, readArguments } from '../arguments.js'
import { tooLarge } from '../failures.js'
import type { WireNames } from '../names.js'

interface PartialCall {
  readonly index: number
  readonly wireId: string
  readonly name: string
  text: string
}

const MAYBE_ROUNDED = 'The arguments hold a number too large to keep exactly. Send it as a string.'

/**
 * For a call whose arguments the package may have parsed and written out again, which hides the rounding.
 * `longNumbers` are those in the response's bytes. Without them, no number above 2^53 can be trusted.
 */
export function unlessRounded(call: ReplyCall, longNumbers: string | undefined): ReplyCall {
  const rounded = longNumbers === undefined ? holdsUnsafeNumber(call.input) : wasRounded(longNumbers, call.input)
  if (!rounded) return call
  return { ...call, ...malformed(JSON.stringify(call.input), longNumbers === undefined ? MAYBE_ROUNDED : ROUNDED) }
}

/** Collects the calls of one reply that Toolyard runs, and not those that the provider runs. */
export class Calls {
  readonly #names: WireNames
  readonly #onDelta: (delta: ModelDelta) => void
  readonly #drafts: PartialCall[] = []
  /** Calls whose input has started, but whose `tool-call` part has not arrived. */
  readonly #open = new Set<PartialCall>()

  constructor(names: WireNames, onDelta: (delta: ModelDelta) => void) {
    this.#names = names
    this.#onDelta = onDelta
  }

  /** Gives the call's position. */
  begin(wireId: string, wireName: string): number {
    if (this.#drafts.length >= LIMITS.callsPerReply)
      throw tooLarge(`The reply has more than ${LIMITS.callsPerReply} calls.`)
    const draft = { index: this.#drafts.length, wireId, name: this.#names.toReal(wireName), text: '' }
    this.#drafts.push(draft)
    this.#open.add(draft)
    return draft.index
  }

  indexOf(wireId: string): number | undefined {
    return this.#find(wireId)?.index
  }

  extend(wireId: string, text: string): void {
    const draft = this.#find(wireId)
    if (!draft || !text) return
    draft.text += text
    this.#onDelta({ type: 'call', index: draft.index, name: draft.name, text })
  }

  confirm(wireId: string, text: string): void {
    const draft = this.#find(wireId)
    if (!draft) return
    if (!draft.text) this.extend(wireId, text)
    draft.text = text
    this.#open.delete(draft)
  }

  /** Providers and packages close the JSON of a call that the token limit cut, so the one at `cutAt` never runs. */
  finish(truncated: boolean, cutAt: number | undefined): ReplyCall[] {
    return this.#drafts.map((draft) => {
      const { index, wireId, name, text } = draft
      const whole = index !== cutAt && !this.#open.has(draft)
      const read = whole ? readArguments([text], false) : malformed(text, truncated ? CUT_OFF : NOT_JSON)
      return { ...(wireId && { wireId }), name, ...read }
    })
  }

  #find(wireId: string): PartialCall | undefined {
    for (const draft of this.#open) if (draft.wireId === wireId) return draft
    return undefined
  }
}
