import { isRecord } from '../../core/json.js'
import { LIMITS } from '../../core/limits.js'
import type { ModelDelta, ModelReply, ReplyCall } from '../../core/model.js'
import { argumentsText, CUT_OFF, malformed, NO_NAME, readArguments } from '../arguments.js'
import { usageOf } from '../chat/reply.js'
import { checkFinish, providerFailure, reportsFailure, TRUNCATING_FINISH, tooLarge, withFinish } from '../failures.js'
import type { WireNames } from '../names.js'
import { SizeLimit } from '../size-limit.js'
import type { EchoItem } from './echo.js'

type Fields = Record<string, unknown>

/** An item of the output, as far as it has come. */
interface Item {
  readonly type: EchoItem['type']
  /** The message, the reasoning or the arguments. */
  text: string
  done?: boolean
  id?: string
  phase?: string
  encrypted?: string
  summary?: string[]
  /** Set for a call. `position` is its place among the reply's calls. */
  call?: { readonly position: number; id: string; name: string; problem?: string }
}

const ITEM_TYPES = ['message', 'reasoning', 'function_call'] as const
const DELTAS: ReadonlyMap<unknown, Item['type']> = new Map([
  ['response.output_text.delta', 'message'],
  ['response.refusal.delta', 'message'],
  ['response.reasoning_summary_text.delta', 'reasoning'],
  ['response.reasoning_text.delta', 'reasoning'],
  ['response.function_call_arguments.delta', 'function_call'],
])
const LAST_EVENT = /^response\.(completed|incomplete|failed)$/
/** A failed response has no HTTP status. Its code says whether the request was at fault. */
const REFUSING_CODE = /invalid|image|policy|mismatch/
const PARAGRAPH = '\n\n'

/** Builds a reply from the events of the Responses API, or from a whole response. */
export class OutputReader {
  started = false
  finished = false
  readonly #names: WireNames
  readonly #onDelta: (delta: ModelDelta) => void
  readonly #size = new SizeLimit()
  readonly #items: Item[] = []
  /** By place in the output, and by id. */
  readonly #known = new Map<string, Item>()
  #callCount = 0
  #reasoned = false
  #reason = ''
  #usage: Fields | undefined

  constructor(names: WireNames, onDelta: (delta: ModelDelta) => void) {
    this.#names = names
    this.#onDelta = onDelta
  }

  get closed(): boolean {
    return this.finished
  }

  add(event: Fields, source: string): void {
    const type = textIn(event.type)
    const response = LAST_EVENT.test(type) ? event.response : Array.isArray(event.output) && event
    if (isRecord(response)) this.#end(response, type.split('.')[1] ?? textIn(response.status), source)
    else if (reportsFailure(event)) throw providerFailure(event)
    else if (isRecord(event.item)) this.#read(event.item, event.output_index, source, type.endsWith('.done'))
    else this.#readDelta(event)
    this.started ||= type.startsWith('response.') || this.finished
  }

  build(): ModelReply {
    const truncated = TRUNCATING_FINISH.test(this.#reason)
    const textsOf = (type: Item['type']): string[] =>
      this.#items.flatMap((item) => (item.type === type && item.text ? [item.text] : []))
    const reasoning = textsOf('reasoning').join(PARAGRAPH)
    const reply = {
      text: textsOf('message').join(''),
      calls: this.#items.flatMap((item) => this.#callOf(item, this.#reason !== '')),
      ...(reasoning && { reasoning }),
      ...(truncated && { truncated }),
      ...(this.#usage && { usage: usageOf(this.#usage) }),
      echo: { items: this.#items.map(echoOf) },
    }
    return withFinish(reply, this.#reason)
  }

  #end({ output, error, usage, incomplete_details: details }: Fields, status: string, source: string): void {
    if (status === 'failed' || reportsFailure({ error })) {
      const refused = isRecord(error) && REFUSING_CODE.test(textIn(error.code))
      throw providerFailure({ error: refused ? { ...error, status_code: 400 } : (error ?? 'the response failed') })
    }
    if (status !== 'completed') this.#reason = (isRecord(details) && textIn(details.reason)) || status
    checkFinish(this.#reason, '', isRecord(usage) ? usageOf(usage) : undefined)
    // The closing event repeats the output, perhaps under other ids. It only adds what the stream left out.
    if (Array.isArray(output)) {
      const ofType = (kind: Item['type']): Item[] => this.#items.filter(({ type }) => type === kind).reverse()
      const streamed = new Map<unknown, Item[]>(ITEM_TYPES.map((type) => [type, ofType(type)]))
      for (const fields of output.filter(isRecord)) {
        const item = streamed.get(fields.type)?.pop() ?? this.#open(fields.type)
        if (item && !(item.done && item.type !== 'reasoning')) this.#fill(item, fields, source, true)
      }
    }
    if (isRecord(usage)) this.#usage = usage
    this.finished = true
  }

  #read(fields: Fields, index: unknown, source: string, whole: boolean): void {
    const item = this.#itemAt(index, fields.id, fields.type, !whole)
    if (item) this.#fill(item, fields, source, whole)
  }

  #readDelta({ type, output_index: index, item_id: id, delta, summary_index: part }: Fields): void {
    const opensParagraph = type === 'response.reasoning_summary_part.added' && part !== 0
    const item = this.#itemAt(index, id, opensParagraph ? 'reasoning' : DELTAS.get(type), false)
    if (item) this.#append(item, opensParagraph ? item.text && PARAGRAPH : textIn(delta))
  }

  #itemAt(index: unknown, id: unknown, type: unknown, isNew: boolean): Item | undefined {
    if (typeof type !== 'string') return undefined
    const keys = [textIn(id) && `${type} id ${id}`, typeof index === 'number' ? `${type} at ${index}` : ''].filter(
      Boolean,
    )
    if (keys.length === 0) keys.push(type)
    const known = isNew ? undefined : keys.map((key) => this.#known.get(key)).find(Boolean)
    // A server that sends only whole calls may give them all the same index.
    if (known && !(known.done && known.call && known.id !== textIn(id))) return known
    const item = this.#open(type)
    if (item) for (const key of keys) this.#known.set(key, item)
    return item
  }

  /** Other items belong to the provider's own tools, which this client never offers. */
  #open(named: unknown): Item | undefined {
    const type = ITEM_TYPES.find((known) => known === named)
    if (!type) return undefined
    const item: Item = { type, text: '' }
    if (type === 'function_call') item.call = { position: this.#callCount++, id: '', name: '' }
    if (this.#callCount > LIMITS.callsPerReply) {
      throw tooLarge(`The reply makes more than ${LIMITS.callsPerReply} tool calls.`)
    }
    // Empty items count too, so that their number is limited.
    this.#size.countJson({ ...item })
    this.#items.push(item)
    return item
  }

  /** `whole` says that the item is complete. Until then, its text comes in deltas. */
  #fill(item: Item, fields: Fields, source: string, whole: boolean): void {
    const { call } = item
    item.id ||= this.#kept(fields.id)
    item.phase ||= this.#kept(fields.phase)
    if (call && !call.name) {
      call.name = this.#names.toReal(this.#kept(fields.name).slice(0, LIMITS.idLength + 1))
      if (call.name) this.#onDelta({ type: 'call', index: call.position, name: call.name, text: '' })
    }
    if (call) call.id ||= this.#kept(fields.call_id)
    if (!whole) return
    item.done = true
    if (call) {
      const { text, problem } = argumentsText(fields.arguments, source)
      call.problem ??= fields.status === 'incomplete' ? CUT_OFF : problem
      this.#complete(item, text)
    } else if (item.type === 'message') this.#complete(item, textsIn(fields.content).join(''))
    else {
      const summary = textsIn(fields.summary)
      if (!item.encrypted && textIn(fields.encrypted_content)) {
        // The encrypted content is bound to the id that it came with.
        item.id = this.#kept(fields.id) || item.id
        item.encrypted = this.#kept(fields.encrypted_content)
        item.summary = summary.map((text) => this.#kept(text))
      }
      this.#complete(item, [...summary, ...textsIn(fields.content)].join(PARAGRAPH))
    }
  }

  /** Adds what the deltas left out. Where they differ from the whole, the whole is right. */
  #complete(item: Item, text: string): void {
    if (text.startsWith(item.text)) this.#append(item, text.slice(item.text.length))
    else if (text) item.text = this.#kept(text)
  }

  #append(item: Item, text: string): void {
    if (!text) return
    const { type, call } = item
    const gap = type === 'reasoning' && this.#reasoned && !item.text ? PARAGRAPH : ''
    this.#reasoned ||= type === 'reasoning'
    item.text += this.#kept(text)
    if (call) this.#onDelta({ type: 'call', index: call.position, name: call.name, text })
    else this.#onDelta({ type: type === 'message' ? 'text' : 'reasoning', text: gap + text })
  }

  #kept(value: unknown): string {
    const text = textIn(value)
    this.#size.count(text.length)
    return text
  }

  #callOf({ call, text }: Item, cut: boolean): ReplyCall[] {
    if (!call) return []
    const { id, name, problem = name ? undefined : NO_NAME } = call
    return [{ ...(id && { wireId: id }), name, ...(problem ? malformed(text, problem) : readArguments([text], cut)) }]
  }
}

function echoOf({ type, id, phase, text, encrypted, summary = [] }: Item): EchoItem {
  const named = id ? { id } : {}
  if (type === 'function_call') return { type, ...named }
  if (type === 'message') return { type, ...named, ...(phase && { phase }), length: text.length }
  const parts = summary.map((part) => ({ type: 'summary_text', text: part }))
  return { type, ...named, summary: parts, ...(encrypted && { encrypted_content: encrypted }) }
}

function textIn(value: unknown): string {
  return typeof value === 'string' ? value : ''
}

function textsIn(parts: unknown): string[] {
  return [parts]
    .flat()
    .map((part) => textIn(isRecord(part) ? (part.text ?? part.refusal) : part))
    .filter(Boolean)
}
