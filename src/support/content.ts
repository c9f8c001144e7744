// Takes large values out of events on their way to the store, and puts them back for those who read them.
import { createHash } from 'node:crypto'
import {
  type ContentRef,
  type Fill,
  fillWith,
  type Path,
  refsIn,
  type Stored,
  storedSize,
  withValue,
} from '../core/content.js'
import { ToolyardError } from '../core/errors.js'
import type { Draft } from '../core/events/index.js'
import { isRecord, type Json, type Same, sameJson } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import type { Message } from '../core/messages.js'
import type { Journal } from '../core/store/journal.js'
import { digest } from './digest.js'

const PREVIEW_LENGTH = 200
/** A value with more large strings than this is stored whole. */
const MOST_STRINGS = 100
/** A shorter message takes less room than its preview and its reference. */
const SHORTEST_MESSAGE = 512

/** The fields that are stored apart when they are large, besides the content of messages and a direct call's input. */
const FIELDS: { readonly [Type in Draft['type']]?: readonly (keyof Extract<Draft, { type: Type }>)[] } = {
  'message.received': ['metadata', 'config', 'profile'],
  'model.responded': ['text', 'reasoning', 'files'],
  'model.finished': ['reply'],
  'model.stopped': ['text', 'reasoning'],
  'call.proposed': ['input', 'asked'],
  'call.approved': ['input'],
  'call.answered': ['output', 'files'],
  'call.settled': ['output', 'files', 'content', 'error'],
  'run.ended': ['text', 'output'],
}

/** Collects the large values of one commit. */
export class Contents {
  /** Each value's JSON, by its hash. Most commits have none. */
  texts: Map<string, string> | undefined

  add(hash: string, text: string): void {
    this.texts ??= new Map()
    this.texts.set(hash, text)
  }

  /** The event with previews and references in place of its large values. */
  takeFrom<Event extends Draft>(event: Event): Event {
    const fields: readonly string[] | undefined = FIELDS[event.type]
    if (!fields || event.stored || !isLarger(event, LIMITS.inlineSize)) return event
    const stored: ContentRef[] = []
    const small: Record<string, unknown> = { ...event }
    for (const field of fields) if (field in small) small[field] = this.shrink(small[field], [field], stored)
    if (event.type === 'message.received') {
      const { messages, call } = event
      // The messages of one input share the room, so that many short ones cannot add up to a large event.
      const share = Math.max(LIMITS.inlineSize / messages.length, Math.min(SHORTEST_MESSAGE, LIMITS.inlineSize))
      small.messages = messages.map((message, at) => this.#shrinkMessage(message, ['messages', at], stored, share))
      if (call) small.call = { ...call, input: this.shrink(call.input, ['call', 'input'], stored) }
    }
    return stored.length > 0 ? ({ ...small, stored } as unknown as Event) : event
  }

  #shrinkMessage(message: Message, path: Path, refs: ContentRef[], room: number): object {
    const shrink = (value: unknown, ...at: Path): unknown => this.shrink(value, [...path, ...at], refs, room)
    const small = { ...message, content: shrink(message.content, 'content') }
    if (message.role === 'tool' && message.files) return { ...small, files: shrink(message.files, 'files') }
    if (message.role !== 'assistant' || !message.calls) return small
    return {
      ...small,
      calls: message.calls.map((call, at) => ({ ...call, input: shrink(call.input, 'calls', at, 'input') })),
    }
  }

  /** Large strings are stored one by one, so that a file is stored once whatever surrounds it. */
  shrink(value: unknown, path: Path, refs: ContentRef[], room: number = LIMITS.inlineSize): unknown {
    const strings = longStringsIn(value, room)
    if (!strings) return this.#store(value, path, refs)
    return strings.reduce((into, { at, text }) => withValue(into, at, this.#store(text, [...path, ...at], refs)), value)
  }

  /** Returns the preview. Equal values have equal previews, so the rules can compare values that they cannot read. */
  #store(value: unknown, path: Path, refs: ContentRef[]): string {
    const text = JSON.stringify(value)
    const hash = hashOf(text)
    this.add(hash, text)
    refs.push({ path, hash, size: text.length })
    if (typeof value !== 'string') return `[${digest(sortedText(value))}]`
    // A slice would keep the whole string in memory.
    return structuredClone(`${value.slice(0, PREVIEW_LENGTH)}… [${hash.slice(0, 32)}]`)
  }
}

export function hashOf(text: string): string {
  return createHash('sha256').update(text).digest('hex')
}

/** Makes a test of whether a value from the state, which may be a preview, equals one that is whole. */
export function contentComparer(): Same {
  const previews = new Map<unknown, unknown>()
  return (kept, given) => {
    if (!previews.has(given)) previews.set(given, new Contents().shrink(given, [], []))
    const preview = previews.get(given)
    return sameJson(kept, preview) || (preview !== given && isLarger(kept, LIMITS.inlineSize) && sameJson(kept, given))
  }
}

/** What `build` makes of events or state, with their content. It may be called twice, so it must be pure. */
export async function withContent<Value>(journal: Journal, build: (fill: Fill) => Value): Promise<Value> {
  let built: Value | undefined
  const refs = refsIn((fill) => (built = build(fill)))
  if (refs.length === 0) return built as Value
  const values = new Map<string, Json>()
  for (const { hash } of refs) if (!values.has(hash)) values.set(hash, await loadContent(journal, hash))
  return build(fillWith(({ hash }) => values.get(hash) ?? null))
}

/** The events as they were before they were stored. */
export function filledEvents<Event extends Stored>(journal: Journal, events: readonly Event[]): Promise<Event[]> {
  return withContent(journal, (fill) => events.map(fill))
}

/** The views of the first items whose content fits in a page, and of one at least. */
export function pageWithContent<Item, View>(
  journal: Journal,
  items: readonly Item[],
  view: (item: Item, fill: Fill) => View,
): Promise<View[]> {
  let size = 0
  const end = items.findIndex((item, at) => {
    size += storedSize({ stored: refsIn((fill) => view(item, fill)) })
    return at > 0 && size > LIMITS.pageContentSize
  })
  return withContent(journal, (fill) => items.slice(0, end < 0 ? undefined : end).map((item) => view(item, fill)))
}

/** Each event is loaded only when the reader asks for it. */
export function filledStream<Event extends Stored>(
  journal: Journal,
  events: AsyncIterableIterator<Event>,
): AsyncIterableIterator<Event> {
  async function filled({ value }: IteratorYieldResult<Event>): Promise<IteratorResult<Event>> {
    return { done: false, value: await withContent(journal, (fill) => fill(value)) }
  }
  const stream: AsyncIterableIterator<Event> = {
    next: () => events.next().then((next) => (!next.done && next.value.stored ? filled(next) : next)),
    return: async () => (await events.return?.()) ?? { done: true, value: undefined },
    [Symbol.asyncIterator]: () => stream,
  }
  return stream
}

export async function loadContent(journal: Journal, hash: string): Promise<Json> {
  const text = await journal.content(hash)
  if (text === undefined) throw new ContentGone()
  return JSON.parse(text)
}

export class ContentGone extends ToolyardError {
  constructor() {
    super('unknown-thread', 'The thread was deleted while it was being read.')
  }
}

/** An estimate of the length of the JSON, which stops as soon as it knows. */
function isLarger(value: unknown, size: number): boolean {
  return roomAfter(value, size) < 0
}

/** How much of `room` is left after the value. Below zero, it is not exact. */
export function roomAfter(value: unknown, room: number): number {
  if (typeof value === 'string') return room - value.length
  if (value === undefined) return room
  let left = room - 4
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length && left >= 0; at++) left = roomAfter(value[at], left - 1)
  } else if (typeof value === 'object') {
    for (const key in value) {
      const inner = value[key as keyof typeof value]
      if (inner !== undefined) left = roomAfter(inner, left - key.length)
      if (left < 0) break
    }
  }
  return left
}

/** The strings that are longer than `room`. Undefined if they are many, or if the rest is too large as well. */
function longStringsIn(root: unknown, room: number): { at: Path; text: string }[] | undefined {
  const found: { at: Path; text: string }[] = []
  let left = room
  function fits(value: unknown, at: Path): boolean {
    if (typeof value === 'string' && value.length > room) return found.push({ at, text: value }) <= MOST_STRINGS
    if (typeof value !== 'object' || value === null) {
      left = roomAfter(value, left)
      return left >= 0
    }
    left -= 4
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const inner = Reflect.get(value, key)
      if (inner !== undefined) left -= typeof key === 'string' ? key.length : 1
      if (!fits(inner, [...at, key])) return false
    }
    return left >= 0
  }
  return fits(root, []) ? found : undefined
}

/** Equal for equal values, whatever the order of their keys. Unlike `canonical`, it copies no object. */
function sortedText(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(sortedText)}]`
  if (!isRecord(value)) return JSON.stringify(value ?? null)
  const fields: string[] = []
  for (const key of Object.keys(value).sort()) {
    const inner = value[key]
    if (inner !== undefined) fields.push(`${JSON.stringify(key)}:${sortedText(inner)}`)
  }
  return `{${fields}}`
}
