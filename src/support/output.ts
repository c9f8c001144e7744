import type { Awaitable } from '../core/context.js'
import { messageOf } from '../core/errors.js'
import type { Json } from '../core/json.js'
import type { FilePart } from '../core/messages.js'
import { type Body, fileIndexOfNote, fileNote, readBodies } from './bodies.js'
import { base64Of, withinLimit } from './files.js'
import { BINARY, mediaTypeOf, NOT_SHOWN, textIn } from './media-types.js'
import { REPLACEMENT } from './text-files.js'

/** The limit for the text of one body. A download can have any size, but the model's context is limited. */
const MOST_CHARACTERS = 100_000
/** Inside an output, this many bytes or fewer are more likely an id or a hash than a file. */
const MOST_HEX_BYTES = 32

interface Result {
  readonly output?: unknown
  readonly files?: readonly FilePart[]
  /** What the model reads in place of the output. */
  readonly content?: string
}

export interface StoredOutput {
  readonly output: Json | undefined
  readonly files?: readonly FilePart[]
}

/**
 * An output as the journal holds it. Text in bytes, a Blob, a Response or a stream becomes a string, and anything
 * else in them a file, with a note in its place. It returns at once if there is nothing to read.
 */
export function readOutput(result: Result, what: string, signal: () => AbortSignal): Awaitable<StoredOutput> {
  const files = [...(result.files ?? [])]

  function keep({ bytes, name }: Body, mediaType: string, isShown: boolean): string {
    const label = { mediaType: isShown ? mediaType : notShown(mediaType), ...(name && { name }) }
    const data = base64Of(bytes)
    const given = result.files?.findIndex((file) => file.data === data) ?? -1
    const index = given >= 0 ? given : files.push({ type: 'file', data, ...label }) - 1
    return fileNote(index, bytes.length, name, mediaType)
  }

  function describe(body: Body, isWhole: boolean): string {
    const { bytes, label, name } = body
    const mediaType = mediaTypeOf(bytes, label, name)
    const text = textIn(bytes, mediaType)
    if (text === undefined) {
      const isId = !isWhole && mediaType === BINARY && !name && bytes.length <= MOST_HEX_BYTES
      if (isId) return `[${bytes.length} bytes: ${Buffer.from(bytes).toString('hex')}]`
      return keep(body, mediaType, result.content === undefined)
    }
    if (text.length <= MOST_CHARACTERS) {
      // The caller may know the charset of text that could not be read.
      return text.includes(REPLACEMENT) ? `${text}\n${keep(body, mediaType, false)}` : text
    }
    return cut(text, keep(body, mediaType, false))
  }

  /** The client cannot tell a body's type, so it sends each as a file and a note. A long text is cut here instead. */
  function cutIfNoted(_: string, value: unknown): unknown {
    const index = typeof value === 'string' ? fileIndexOfNote(value) : -1
    const file = files[index]
    const text = file && isLarge(file) ? textIn(Buffer.from(file.data ?? '', 'base64'), file.mediaType) : undefined
    if (!file || !text || text.length <= MOST_CHARACTERS) return value
    files[index] = { ...file, mediaType: notShown(file.mediaType) }
    return cut(text, String(value))
  }

  function stored(json: Json | undefined): StoredOutput {
    const output: Json | undefined =
      json && result.files?.some(isLarge) ? JSON.parse(JSON.stringify(json), cutIfNoted) : json
    return files.length > 0 ? { output, files: withinLimit(files, 'Its files') } : { output }
  }

  const read = readBodies(result.output, what, describe, signal)
  return read instanceof Promise ? read.then(stored) : stored(read as Json | undefined)
}

function isLarge({ data = '', mediaType }: FilePart): boolean {
  return data.length > MOST_CHARACTERS && !mediaType.startsWith(NOT_SHOWN)
}

function notShown(mediaType: string): string {
  return `${NOT_SHOWN}"${mediaType}"`
}

function cut(text: string, note: string): string {
  const start = text.slice(0, MOST_CHARACTERS).replace(/[\ud800-\udbff]$/, '')
  return `${start}\n[Cut after ${start.length} of ${text.length} characters.] ${note}`
}

export function unusableOutput(fault: unknown): string {
  return `The tool ran, but its output cannot be used. ${messageOf(fault)}`
}
