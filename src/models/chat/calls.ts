import { isRecord, type JsonObject, nestsDeeperThan, sameJson } from '../../core/json.js'
import { LIMITS } from '../../core/limits.js'
import type { ModelDelta, ReplyCall } from '../../core/model.js'
import { ObjectEnd } from '../../support/json-end.js'
import { argumentsText, malformed, NO_NAME, parseJson, readArguments } from '../arguments.js'
import { tooLarge } from '../failures.js'
import type { WireNames } from '../names.js'
import type { SizeLimit } from '../size-limit.js'
import { signaturesOn } from './echo.js'

/**
 * No tool has a name this long. Without a limit, comparing a growing name at every fragment would take quadratic time.
 */
const LONGEST_NAME = LIMITS.idLength + 1

interface Fragment {
  /** The provider's index: only a label, since it may be missing, sparse or reused. */
  readonly label: string | number | undefined
  readonly id: string
  readonly name: string
  readonly text: string
  readonly echo?: JsonObject
  readonly problem?: string
}

interface PartialCall {
  readonly label: Fragment['label']
  id: string
  name: string
  readonly pieces: string[]
  /** Its place in the reply, once it has a name or arguments. */
  position?: number
  echo?: JsonObject
  problem?: string
  /** A fragment that is this call's first arguments or the start of another call. The next one shows which. */
  undecided?: Fragment
  /** How far the pieces have been scanned for the end of the object. Most streams never need this. */
  search?: { readonly end: ObjectEnd; read: number; object?: JsonObject }
}

/** Puts a reply's calls together from fragments, whose indexes, ids and names cannot be trusted one by one. */
export class CallAssembler {
  /** How many fragments have held a name or arguments. */
  fragments = 0
  readonly #names: WireNames
  readonly #size: SizeLimit
  readonly #onDelta: (delta: ModelDelta) => void
  readonly #drafts: PartialCall[] = []
  readonly #calls: PartialCall[] = []

  constructor(names: WireNames, size: SizeLimit, onDelta: (delta: ModelDelta) => void) {
    this.#names = names
    this.#size = size
    this.#onDelta = onDelta
  }

  get started(): boolean {
    return this.#calls.length > 0
  }

  /** `whole` says that each entry is a call by itself, as in a reply that is not streamed. */
  add(entries: readonly unknown[], whole: boolean, source: string): void {
    let previous: PartialCall | undefined
    for (const entry of entries) {
      if (!isRecord(entry)) continue
      const { name, arguments: given } = isRecord(entry.function) ? entry.function : entry
      const { text, problem } = argumentsText(given, source)
      const fragment = {
        label: typeof entry.index === 'number' || typeof entry.index === 'string' ? entry.index : undefined,
        id: idOf(entry.id),
        name: trimmed(name).slice(0, LONGEST_NAME),
        text,
        problem,
        echo: signaturesOn(entry, this.#size),
      }
      this.#size.count(fragment.text.length)
      if (fragment.name || fragment.text) this.fragments++
      const known = whole ? undefined : this.#decide(this.#find(fragment), fragment)
      const draft = known && !this.#opensAnother(known, fragment, known === previous) ? known : this.#open(fragment)
      if (mayFollowEmptyCall(draft, fragment)) draft.undecided = fragment
      else this.#extend(draft, fragment)
      previous = draft
    }
  }

  finish(truncated: boolean): ReplyCall[] {
    let latest: PartialCall | undefined
    for (const draft of this.#drafts) {
      if (draft.undecided) this.#extend(draft, draft.undecided)
      // A signature may come under an index of its own.
      if (draft.position !== undefined) latest = draft
      else if (latest) latest.echo ??= draft.echo
    }
    const calls = withOrphansJoined(this.#calls)
    return calls.map(({ id, name, pieces, echo, problem = name ? undefined : NO_NAME }) => ({
      ...(id && { wireId: id }),
      name: this.#names.toReal(name),
      ...(problem ? malformed(pieces.join(''), problem) : readArguments(pieces, truncated)),
      ...(echo && { echo }),
    }))
  }

  #find({ label, id }: Fragment): PartialCall | undefined {
    let latest: PartialCall | undefined
    for (let at = this.#drafts.length - 1; at >= 0; at--) {
      const draft = this.#drafts[at] as PartialCall
      if (label !== undefined && draft.label !== label) continue
      if (!id || draft.id === id || draft.undecided?.id === id) return draft
      latest ??= draft
    }
    return latest
  }

  /**
   * Uses `next` to assign the undecided fragment, and returns its call. If `next` has yet another id, the server makes
   * up an id for every fragment, so the undecided one did not start a new call.
   */
  #decide(draft: PartialCall | undefined, next: Fragment): PartialCall | undefined {
    const held = draft?.undecided
    if (!held) return draft
    draft.undecided = undefined
    const owner = next.id && next.id !== held.id ? draft : this.#open(held)
    this.#extend(owner, held)
    return owner
  }

  #opensAnother(draft: PartialCall, { label, id, name, text }: Fragment, inSameChunk: boolean): boolean {
    if (!name || !draft.name) return false
    const startsObject = text.trimStart().startsWith('{')
    if (id && id !== draft.id && (draft.id || isComplete(draft))) {
      // Unless the server repeats the name and makes up an id for every fragment.
      const midway = draft.pieces.length > 0 ? !startsObject && !isComplete(draft) : parseJson(text) === undefined
      return !(name === draft.name && text && midway)
    }
    if (name !== draft.name) {
      if (this.#names.anyStartsWith(draft.name + name)) return false
      return isComplete(draft) || (this.#names.has(draft.name) && this.#names.has(name))
    }
    // A repeated name usually continues the call. It starts a new call only if a second object begins.
    if (!startsObject || !(inSameChunk || label === undefined)) return false
    const soFar = objectIn(draft)
    if (!soFar || draft.pieces.join('') === '{}') return false
    if (inSameChunk) return true
    const next = parseJson(text)
    if (next === undefined) return !id
    return nestsDeeperThan([next, soFar], LIMITS.nesting + 1) || !sameJson(next, soFar)
  }

  #open({ label }: Fragment): PartialCall {
    if (this.#drafts.length >= LIMITS.callsPerReply) {
      throw tooLarge(`The reply makes more than ${LIMITS.callsPerReply} tool calls.`)
    }
    const draft = { label, id: '', name: '', pieces: [] }
    this.#drafts.push(draft)
    return draft
  }

  #extend(draft: PartialCall, { id, name, text, echo, problem }: Fragment): void {
    draft.problem ??= problem
    if (echo) draft.echo = { ...draft.echo, ...echo }
    const fullName = name ? this.#joinName(draft.name, name) : draft.name
    this.#size.count(fullName.length - draft.name.length + (draft.id ? 0 : id.length))
    draft.id ||= id
    if (!text && fullName === draft.name) return
    draft.name = fullName
    if (text) draft.pieces.push(text)
    draft.position ??= this.#calls.push(draft) - 1
    this.#onDelta({ type: 'call', index: draft.position, name: this.#names.toReal(fullName), text })
  }

  #joinName(soFar: string, piece: string): string {
    if (!soFar || (piece === soFar && this.#names.has(soFar))) return piece
    const repeats = piece.startsWith(soFar) && !this.#names.anyStartsWith(soFar + piece)
    return repeats ? piece : (soFar + piece).slice(0, LONGEST_NAME)
  }
}

/** Whether the fragment names the same tool under a new id, while the previous call has no arguments yet. */
function mayFollowEmptyCall(draft: PartialCall, { id, name, text }: Fragment): boolean {
  return Boolean(id && draft.id && name && text) && id !== draft.id && name === draft.name && draft.pieces.length === 0
}

/** Mistral's SDK writes a missing id as "null". */
function idOf(value: unknown): string {
  if (typeof value === 'number') return String(value)
  return value === 'null' ? '' : trimmed(value)
}

/** A server may change the index within a call. What never got an id or a name belongs to the open call before it. */
function withOrphansJoined(drafts: readonly PartialCall[]): PartialCall[] {
  const calls: PartialCall[] = []
  for (const draft of drafts) {
    const last = calls.at(-1)
    if (!last || draft.id || draft.name || isComplete(last)) calls.push(draft)
    else for (const piece of draft.pieces) last.pieces.push(piece)
  }
  return calls
}

function trimmed(value: unknown): string {
  return typeof value === 'string' ? value.trim() : ''
}

function isComplete(draft: PartialCall): boolean {
  return objectIn(draft) !== undefined
}

/** The arguments so far, if they are one whole object. Asking at every fragment still reads each piece once. */
function objectIn(draft: PartialCall): JsonObject | undefined {
  draft.search ??= { end: new ObjectEnd(), read: 0 }
  const { search, pieces } = draft
  for (const piece of pieces.slice(search.read)) {
    search.object = search.end.feed(piece) ?? (piece.trim() ? undefined : search.object)
  }
  search.read = pieces.length
  return search.object
}
