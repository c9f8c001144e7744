import { invalidInput, ToolyardError } from '../core/errors.js'
import { isRecord } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import type { FilePart } from '../core/messages.js'
import { bytesIn, isBytes } from './bodies.js'
import {
  BINARY,
  canBeText,
  claimedType,
  essenceOf,
  hasFewControls,
  isTextual,
  mediaTypeOf,
  readsAsText,
  textTypeByName,
} from './media-types.js'
import { charsetOf } from './text-files.js'

/** An image or another file, given as `data` or as a `url` that the provider can fetch. */
export interface FileInput {
  readonly type?: 'image' | 'file'
  /** Bytes, base64, a data URL, or the text of a text file. */
  readonly data?: Uint8Array | string
  readonly url?: string | URL
  /** Left out, it follows from the bytes or the name. It may state a charset: `text/csv; charset=gbk`. */
  readonly mediaType?: string
  readonly name?: string
}

const DATA_URL = /^data:((?:[\w.+-]+\/[\w.+-]+)?(?:;[^,]*?)??)(;base64)?,/i
const BASE64 = /^[\w+/=\s-]*$/
const WORD = /^(?:[A-Z]?[a-z]+|\d+)$/
const MEDIA_TYPE = /^[\w.+-]+\/[\w.+*-]+$/
/** Words are shorter than this, and the lines of wrapped base64 are longer. */
const LONGEST_WORD = 24

export function toFileParts(files: unknown, path: string): FilePart[] {
  if (!Array.isArray(files)) throw invalidInput(`${path} must be a list of files.`)
  return withinLimit(
    files.map((file, index) => toFilePart(file, `${path}[${index}]`)),
    path,
  )
}

export function withinLimit(parts: FilePart[], path: string): FilePart[] {
  const size = parts.reduce((sum, part) => sum + (part.data?.length ?? 0), 0)
  if (size > LIMITS.payloadSize) {
    throw new ToolyardError(
      'too-large',
      `${path} have ${size} characters in base64; the limit is ${LIMITS.payloadSize}.`,
    )
  }
  return parts
}

export function toFilePart(file: unknown, path: string): FilePart {
  if (!isRecord(file)) throw invalidInput(`${path} must be an object with data or a url.`)
  const { type, data, url, mediaType, name }: FileInput = file
  if (name !== undefined && typeof name !== 'string') throw invalidInput(`${path}.name must be a string.`)
  const stated = String(mediaType ?? '')
  if (stated && !MEDIA_TYPE.test(essenceOf(stated))) throw untyped(path)
  const source: unknown = data ?? url?.toString()
  const named = name ? { name } : {}
  if (data === undefined && typeof source === 'string' && !DATA_URL.test(source)) {
    if (!/^(https?|gs|s3):\/\//i.test(source))
      throw invalidInput(`${path}.url must be an http(s) address. Give a local file as data.`)
    const unnamed = type === 'image' ? 'image/*' : claimedType('', URL.parse(source)?.pathname)
    const claimed = claimedType(stated, name) ?? (essenceOf(stated) || unnamed)
    if (!claimed) throw untyped(path)
    return { type: 'file', url: source, mediaType: claimed, ...named }
  }
  const { bytes, label } = contentOf(source, stated || (type === 'image' ? 'image/*' : ''), name, path)
  const found = mediaTypeOf(bytes, label, name)
  const isSomeImage = found === BINARY && label === 'image/*'
  return { type: 'file', data: base64Of(bytes), mediaType: isSomeImage ? label : found, ...named }
}

export function base64Of(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString('base64')
}

interface Content {
  readonly bytes: Uint8Array
  readonly label: string
}

/** The bytes of a data URL. The URL's own type and charset fill in what `stated` lacks. */
export function readDataUrl(url: string, stated: string): Content | undefined {
  const [header, own = '', isBase64] = DATA_URL.exec(url) ?? []
  if (header === undefined) return undefined
  // One character for each byte, so that an escape can stand for a byte of any charset.
  const escaped = Buffer.from(url.slice(header.length)).toString('latin1')
  const body = escaped.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))
  if (isBase64 && !BASE64.test(body)) return undefined
  const type = claimedType(stated) ?? (essenceOf(own) || essenceOf(stated))
  const charset = charsetOf(stated) ?? charsetOf(own)
  return {
    bytes: Buffer.from(body, isBase64 ? 'base64' : 'latin1'),
    label: charset ? `${type}; charset=${charset}` : type,
  }
}

function contentOf(source: unknown, label: string, name: string | undefined, path: string): Content {
  if (isBytes(source)) return { bytes: bytesIn(source), label }
  if (typeof source !== 'string') throw invalidInput(`${path} needs data (bytes, text, base64 or a data URL) or a url.`)
  const inUrl = readDataUrl(source, label)
  if (inUrl) return inUrl
  const claimed = claimedType(label, name) ?? essenceOf(label)
  // A name alone does not rule text out: `.ts` is also a kind of video.
  const mayBeText = !DATA_URL.test(source) && (canBeText(label) || textTypeByName(name) !== undefined)
  if (BASE64.test(source)) {
    const bytes = Buffer.from(source, 'base64')
    if (!mayBeText || isMeantAsBase64(source, bytes, claimed, charsetOf(label))) return { bytes, label }
  }
  if (!mayBeText) throw invalidInput(`${path}.data is not base64.`)
  // These bytes are UTF-8, whichever charset the text was once in.
  return { bytes: Buffer.from(source), label: essenceOf(label) }
}

/** Plain words use only the letters of base64 too, so its layout and what it decodes to must decide. */
function isMeantAsBase64(source: string, bytes: Buffer, claimed: string, charset: string | undefined): boolean {
  const lines = source.trim().split(/\s+/)
  const width = lines[0]?.length ?? 0
  const isWrapped = width > LONGEST_WORD && lines.slice(1, -1).every((line) => line.length === width)
  const letters = lines.join('')
  if ((lines.length > 1 && !isWrapped) || letters.length % 4 === 1 || /=[^=]/.test(letters)) return false
  if (letters.endsWith('=')) return letters.length % 4 === 0
  if (claimed && !isTextual(claimed)) return true
  // An encoder would not have written these letters for these bytes, or they look too much like a word or a number.
  const isEncoded = bytes.toString('base64url') === letters.replaceAll('+', '-').replaceAll('/', '_')
  if (!isEncoded || WORD.test(letters)) return false
  // Plain words decode to random bytes: no known file type, and either very short or full of control characters.
  if (readsAsText(bytes, charset) || mediaTypeOf(bytes) !== BINARY) return true
  return letters.length > LONGEST_WORD && (!claimed || hasFewControls(bytes))
}

function untyped(path: string): ToolyardError {
  return invalidInput(`${path}.mediaType must be given, such as 'text/csv'.`)
}
