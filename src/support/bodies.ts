// Finds and reads the bytes, Blobs, Responses and streams in a result. The client uses it too, so it imports nothing of Node.

import type { Awaitable } from '../core/context.js'
import { ToolyardError } from '../core/errors.js'
import type { Json } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { tagOf, toJson } from './to-json.js'

/** In base64 this many bytes fill the limit for a result's files. */
const MOST_BYTES = (LIMITS.payloadSize / 4) * 3
/** A typed array of this many numbers or fewer, such as a colour or a vector, is more useful as a list. */
const MOST_NUMBERS = 256

export interface Body {
  readonly bytes: Uint8Array
  /** The media type that its source states. */
  readonly label?: string
  readonly name?: string
}

/** A web stream, a Node stream or an async generator. */
interface Stream extends AsyncIterable<unknown> {
  getReader?(): ReadableStreamDefaultReader<unknown>
  destroy?(): void
  readonly locked?: boolean
  readonly readableEnded?: boolean
  readonly path?: unknown
  readonly headers?: Readonly<Record<string, string>>
}

export function isBytes(value: unknown): value is ArrayBufferView | ArrayBufferLike {
  return ArrayBuffer.isView(value) || tagOf(value).endsWith('ArrayBuffer')
}

export function bytesIn(value: ArrayBufferView | ArrayBufferLike): Uint8Array {
  return ArrayBuffer.isView(value)
    ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength)
    : new Uint8Array(value)
}

export function isStream(value: object): value is Stream {
  return tagOf(value) === 'ReadableStream' || (Symbol.asyncIterator in value && 'pipe' in value)
}

function isBlob(value: object): value is Blob & { readonly name?: string } {
  return ['Blob', 'File'].includes(tagOf(value))
}

function isBody(value: object): boolean {
  if (Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) return false
  return isBytes(value) || isBlob(value) || isStream(value) || ['Response', 'AsyncGenerator'].includes(tagOf(value))
}

/** Whether a value holds a Response or a stream, which can be read only once and cannot be cloned. */
export function holdsStream(value: unknown, what: string): boolean {
  return [...extractBodies(value, what).sources.values()].some((source) => !isBytes(source) && !isBlob(source))
}

/** `toJson`, with each body replaced by what `describe` makes of it. It returns at once if there is no body. */
export function readBodies(
  value: unknown,
  what: string,
  describe: (body: Body, isWhole: boolean) => string,
  signal?: () => AbortSignal,
): Awaitable<Json | undefined> {
  const { json, sources } = extractBodies(value, what)
  if (sources.size === 0) return json
  const reader = new BodyReader(what, signal?.())

  async function formOf(source: object): Promise<Json | undefined> {
    const read = await reader.read(source)
    if (typeof read === 'string') return read
    if (Array.isArray(read)) return readBodies(read, what, describe, signal)
    const said = describe(read, source === value)
    const { status, ok } = source as Response
    return tagOf(source) === 'Response' && !(ok && read.bytes.length > 0) ? { status, body: said } : said
  }

  return (async () => {
    const forms = new Map<object, Json | undefined>()
    for (const source of new Set(sources.values())) forms.set(source, await formOf(source))
    return toJson(json, what, (slot) => forms.get(sources.get(slot) ?? slot))
  })()
}

/** A copy with an empty object in the place of each body, and the body that each such object stands for. */
function extractBodies(value: unknown, what: string): { json: Json | undefined; sources: Map<object, object> } {
  const sources = new Map<object, object>()
  const json = toJson(value, what, (inner) => {
    if (!isBody(inner)) return undefined
    // An HTTP library's response holds its connection, which is not ours to read.
    if ('remoteAddress' in inner) return '[Socket]'
    if (isShortList(inner)) return toJson([...inner], what)
    const slot = {}
    sources.set(slot, inner)
    return slot
  })
  return { json, sources }
}

function isShortList(value: object): value is Iterable<number> {
  const { BYTES_PER_ELEMENT: width = 1, length = 0 } = value as Partial<Float32Array>
  return width > 1 && length <= MOST_NUMBERS
}

/** Reads the bodies of one result, which share one limit. */
export class BodyReader {
  #size = 0

  constructor(
    private readonly what: string,
    private readonly signal?: AbortSignal,
  ) {}

  /** A stream gives bytes, text or a list, as its chunks do. */
  async read(source: object): Promise<Body | string | unknown[]> {
    if (isBytes(source)) {
      this.#count(source.byteLength)
      return { bytes: bytesIn(source) }
    }
    if (isBlob(source)) {
      this.#count(source.size)
      return { bytes: new Uint8Array(await source.arrayBuffer()), label: source.type, name: source.name }
    }
    const response = tagOf(source) === 'Response' ? (source as Response) : undefined
    const stream = (response ? response.body : source) as Stream | null
    if (response?.bodyUsed || stream?.locked || stream?.readableEnded) return '[It was already read]'
    const chunks: unknown[] = []
    for await (const chunk of stream ? chunksOf(stream, this.signal) : []) chunks.push(this.counted(chunk))
    if (!response) return joined(chunks, source as Stream)
    const name = URL.canParse(response.url) ? lastNameIn(new URL(response.url).pathname) : undefined
    return { bytes: concat(chunks), label: response.headers.get('content-type') ?? undefined, name }
  }

  counted<Chunk>(chunk: Chunk): Chunk {
    const size = isBytes(chunk) ? chunk.byteLength : JSON.stringify(toJson(chunk, this.what) ?? null).length
    this.#count(size)
    return chunk
  }

  #count(size: number): void {
    this.#size += size
    if (this.#size > MOST_BYTES) {
      throw new ToolyardError('too-large', `${this.what} holds more than the limit of ${MOST_BYTES} bytes.`)
    }
  }
}

/** An abort, or a reader that stops early, closes the stream even while it is silent. */
export async function* chunksOf(stream: Stream, signal: AbortSignal | undefined): AsyncGenerator<unknown, void> {
  const reader = stream.getReader?.()
  const close = (): void => void (reader ? reader.cancel().catch(() => {}) : stream.destroy?.())
  signal?.addEventListener('abort', close)
  try {
    signal?.throwIfAborted()
    if (!reader) yield* stream
    else for (let step = await reader.read(); !step.done; step = await reader.read()) yield step.value
    signal?.throwIfAborted()
  } finally {
    signal?.removeEventListener('abort', close)
    close()
  }
}

export function joined(chunks: readonly unknown[], { path, headers }: Stream): Body | string | unknown[] {
  if (chunks.every((chunk) => typeof chunk === 'string')) return chunks.join('')
  if (!chunks.every((chunk) => typeof chunk === 'string' || isBytes(chunk))) return [...chunks]
  const name = typeof path === 'string' ? lastNameIn(path) : undefined
  return { bytes: concat(chunks), label: headers?.['content-type'], name }
}

function concat(chunks: readonly unknown[]): Uint8Array {
  const pieces = chunks.map((chunk) => (isBytes(chunk) ? bytesIn(chunk) : new TextEncoder().encode(String(chunk))))
  const bytes = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0))
  let at = 0
  for (const piece of pieces) {
    bytes.set(piece, at)
    at += piece.length
  }
  return bytes
}

function lastNameIn(path: string): string | undefined {
  return path.split(/[/\\]/).at(-1) || undefined
}

/** The placeholder in an output for the file at `index` in the result's files. */
export function fileNote(index: number, size: number, ...details: readonly (string | undefined)[]): string {
  return `[File ${index + 1}: ${[...details.filter(Boolean), `${size} bytes`].join(', ')}]`
}

/** The index of the file that a `fileNote` text refers to, or -1. */
export function fileIndexOfNote(text: string): number {
  return Number(/^\[File (\d+): .*\d bytes\]$/.exec(text)?.[1] ?? 0) - 1
}
