import { StringDecoder } from 'node:string_decoder'
import { createParser, type EventSourceMessage, type EventSourceParser, type ParseError } from 'eventsource-parser'
import { isRecord } from '../../core/json.js'
import { LIMITS } from '../../core/limits.js'
import type { ModelReply } from '../../core/model.js'
import { parseJson } from '../arguments.js'
import type { BodyReader } from '../exchange.js'
import { badReply, providerFailure, type ResponseHeaders, tooLarge } from '../failures.js'
import { ChunkParser } from './chunks.js'
import type { ChunkReader } from './protocol.js'

/** Escapes make JSON longer than the text it holds. */
const LONGEST_JSON = 2 * LIMITS.replySize
/** A stream spends some 250 bytes on each token, so this is about a million tokens. */
const MOST_BYTES = 16 * LIMITS.replySize
const LONGEST_ERROR = 64 * 1024
const EVENT_HEAD = /^(?:event:.{0,200}[\r\n]\s{0,8})?data:/
const KEEP_ALIVE = /^(:|$|null$|\W*(ping|keep.?alive|heartbeat)\W*$)/i

/** Detects JSON or an event stream from the body, because servers may ignore `stream` or send a wrong content type. */
export class ResponseReader implements BodyReader<ModelReply> {
  readonly #reply: ChunkReader
  readonly #decoder = new StringDecoder()
  readonly #chunks = new ChunkParser()
  #status = 200
  #headers: ResponseHeaders = {}
  #bytes = 0
  /** A whole body, or as much of a stream as an error would quote. */
  #text = ''
  #events: EventSourceParser | undefined
  #sawEndMarker = false

  constructor(reply: ChunkReader) {
    this.#reply = reply
  }

  get #done(): boolean {
    return this.#sawEndMarker || this.#reply.closed === true
  }

  start(status: number, headers: ResponseHeaders): void {
    this.#status = status < 300 ? 200 : status
    this.#headers = headers
  }

  push(bytes: Buffer): boolean {
    this.#bytes += bytes.length
    if (this.#bytes > MOST_BYTES) throw tooLarge(`The response is longer than ${MOST_BYTES} bytes.`)
    let text = this.#decoder.write(bytes)
    if (!this.#text) {
      // This drops a byte order mark too.
      text = text.trimStart()
      if (this.#status === 200 && /^[^{[<]/.test(text)) this.#events = this.#eventParser()
    }
    if (!this.#events || (!this.#reply.started && this.#text.length < LONGEST_ERROR)) this.#text += text
    if (this.#status !== 200) return this.#text.length > LONGEST_ERROR
    if (this.#text.length > LONGEST_JSON) throw tooLarge(`The response is longer than ${LONGEST_JSON} characters.`)
    this.#events?.feed(text)
    return this.#done
  }

  end(interruption?: Error): ModelReply {
    if (this.#status !== 200) {
      const body = parseJson(this.#text.replace(EVENT_HEAD, '')) ?? this.#text
      throw providerFailure(body, this.#status, this.#headers)
    }
    if (this.#events) this.#endEvents(this.#events, interruption)
    else this.#endWhole(interruption)
    if (!this.#reply.started) throw badReply(`The response holds no chat completion: ${this.#text || 'it is empty.'}`)
    return this.#reply.build()
  }

  #endWhole(interruption?: Error): void {
    const body = parseJson(this.#text)
    if (body === undefined && interruption) throw interruption
    for (const chunk of [body].flat()) if (isRecord(chunk)) this.#reply.add(chunk, this.#text)
  }

  #endEvents(events: EventSourceParser, interruption?: Error): void {
    // The last event may lack its blank line. An interrupted one is only part of an event.
    if (!this.#done && !interruption) events.feed('\n\n')
    // A protocol with a closing event has not finished without it, whatever marker follows.
    if (this.#reply.closed ?? (this.#sawEndMarker || this.#reply.finished)) return
    if (interruption) throw interruption
    if (this.#reply.started) throw badReply('The stream ended before the reply was complete.')
  }

  #eventParser(): EventSourceParser {
    return createParser({
      maxBufferSize: LONGEST_JSON,
      onEvent: (event) => this.#onEvent(event),
      onError: (error) => this.#onInvalidLine(error),
    })
  }

  #onEvent({ event, data }: EventSourceMessage): void {
    if (this.#done) return
    if (event === 'error') throw providerFailure(parseJson(data) ?? data)
    const chunk = this.#chunks.parse(data)
    if (isRecord(chunk)) this.#reply.add(chunk, data)
    else if (data.trim() === '[DONE]') this.#sawEndMarker = true
    else if (data.includes('\n')) for (const line of data.split('\n')) this.#onEvent({ event, data: line })
    else if (!KEEP_ALIVE.test(data.trim()) && !KEEP_ALIVE.test(event ?? 'message') && !this.#reply.finished) {
      // Skipping it could lose a piece from the middle of a call.
      throw badReply(`The stream holds an event that is cut off or is not JSON: ${data}`)
    }
  }

  /** A server that fails midway may write its error without the `data:` before it. */
  #onInvalidLine({ type, line = '' }: ParseError): void {
    if (type === 'max-buffer-size-exceeded') throw tooLarge(`An event is longer than ${LONGEST_JSON} characters.`)
    const body = this.#done || !line.includes('{') ? undefined : parseJson(line.replace(/^error:/, ''))
    if (isRecord(body)) this.#reply.add(line.startsWith('error:') ? { error: body } : body, line)
  }
}
