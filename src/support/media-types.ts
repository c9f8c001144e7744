// Detects a file's media type from its bytes. Its label and name are used only where the bytes are ambiguous.
import { isUtf8 } from 'node:buffer'
import { encoding, magicBytes, mime } from './libraries.cjs'
import { charsetOf, decodeText, REPLACEMENT } from './text-files.js'

export const BINARY = 'application/octet-stream'
/** Followed by its true type, this marks a file that is kept for the caller and not shown to the model. */
export const NOT_SHOWN = `${BINARY}; type=`

/** What senders write when they do not know the type. */
const UNTYPED = /^$|\/(\*|octet-stream|unknown)$/
const TEXTUAL = /^text\/|[/+](json|xml|yaml|toml|sql|javascript|x-ndjson|x-yaml)$/
const NEVER_TEXT =
  /^(image|audio|video|font)\/|^application\/(pdf|g?zip|msword|vnd\.(ms-|openxmlformats|oasis\.opendocument))/
/** Their signatures are too long to occur by chance, and no other format begins with them. */
const UNMISTAKABLE = /^image\/(a?png|jpeg|gif|webp)$|^application\/pdf$|^audio\/wav$/
/** A file of these types always has its signature, so another signature shows that the label is wrong. */
const ALWAYS_HAS_SIGNATURE =
  /^image\/(png|jpe?g|gif|webp|bmp|tiff)$|^application\/pdf$|^audio\/((x-)?wav|mpeg|mp3|ogg|flac)$/
/**
 * Types that the library guesses from only one or two bytes. Matroska audio is ignored so that it is reported as WebM.
 */
const IGNORED = /^text\/|[/+](json|xml|octet-stream)$|^video\/mpeg$|fontobject$|^audio\/x-matroska$/
/** Control characters other than white space, and code points that stand for no character. */
const NOT_IN_TEXT = /(?!\s)[\p{Cc}\p{Co}\p{Cn}\ufffd]/gu
/** Signatures, and the control characters of a binary file, show within this many bytes. */
const HEAD_BYTES = 1024
/** Fewer bytes than this can be printable by chance. */
const SURE_TEXT_BYTES = 16
/** The largest share of control characters in text. Random bytes have three times this share. */
const MOST_CONTROLS = 1 / 32

/** A media type without its parameters. */
export function essenceOf(mediaType: string): string {
  return mediaType.replace(/;.*/s, '').trim().toLowerCase()
}

export function isTextual(mediaType: string): boolean {
  return TEXTUAL.test(essenceOf(mediaType))
}

export function canBeText(mediaType: string): boolean {
  return isTextual(mediaType) || !NEVER_TEXT.test(essenceOf(mediaType))
}

/** What a file is said to be: by its label, else by its name's ending. */
export function claimedType(label = '', name?: string): string | undefined {
  const stated = essenceOf(label)
  return UNTYPED.test(stated) ? typeByName(name) : stated
}

/** The true type of a file. It has a charset only if it is text that is stated not to be UTF-8. */
export function mediaTypeOf(bytes: Uint8Array, label = '', name?: string): string {
  const claimed = claimedType(label, name)
  const charset = charsetOf(label)
  const detected = typeBySignature(bytes, claimed, name)
  if (detected) return detected
  const stated = claimedType(label)
  const named = textTypeByName(name)
  const saysText = claimed !== undefined && isTextual(claimed)
  // Text may be in a charset that nobody stated. And Windows labels every CSV file as an Excel workbook.
  const isText =
    readsAsText(bytes, charset) ||
    ((saysText || named) && hasFewControls(bytes)) ||
    (saysText && (isUtf8(bytes) || isUtf16(bytes, charset)))
  if (!isText) return saysText ? BINARY : (claimed ?? BINARY)
  if (stated && !canBeText(stated) && !named && bytes.length < SURE_TEXT_BYTES) return stated
  const type = stated && canBeText(stated) ? stated : (named ?? 'text/plain')
  return charset && charset !== 'utf-8' ? `${type}; charset=${charset}` : type
}

export function textTypeByName(name: string | undefined): string | undefined {
  const type = typeByName(name)
  return type && isTextual(type) ? type : undefined
}

/** What a file says, or undefined if it is not text. `mediaType` is its true type. */
export function textIn(bytes: Uint8Array, mediaType: string): string | undefined {
  const isText = isTextual(mediaType) || (canBeText(mediaType) && readsAsText(bytes, charsetOf(mediaType)))
  if (!isText) return undefined
  const text = decodeText(bytes, mediaType)
  if (!text.includes(REPLACEMENT) || isUtf8(bytes)) return text
  return `[Some of this text could not be read as ${charsetOf(mediaType) ?? 'utf-8'}. It may be in another charset.]\n${text}`
}

/** Whether the bytes look like UTF-8, UTF-16 or text in the stated charset. */
export function readsAsText(bytes: Uint8Array, charset?: string): boolean {
  if (isUtf16(bytes, charset)) {
    // Binary data can begin with the two bytes of a byte order mark.
    const head = decodeText(bytes.subarray(0, HEAD_BYTES), `; charset=${charset}`)
    return (head.match(NOT_IN_TEXT)?.length ?? 0) <= head.length * MOST_CONTROLS
  }
  return hasFewControls(bytes) && ((charset !== undefined && charset !== 'utf-8') || isUtf8(bytes))
}

function isUtf16(bytes: Uint8Array, charset: string | undefined): boolean {
  return (encoding().getBOMEncoding(bytes) ?? charset)?.startsWith('utf-16') ?? false
}

export function hasFewControls(bytes: Uint8Array): boolean {
  const head = bytes.subarray(0, HEAD_BYTES)
  return head.filter(isControl).length <= head.length * MOST_CONTROLS
}

/** Tabs, line breaks, form feeds and the escape of terminal colours belong to text. */
function isControl(byte: number): boolean {
  return byte < 9 || byte === 127 || (byte > 13 && byte < 32 && byte !== 27)
}

/**
 * The type that the file's signature shows. Where formats share one, as .docx and .zip do, the claimed type decides.
 */
function typeBySignature(bytes: Uint8Array, claimed: string | undefined, name: string | undefined): string | undefined {
  const head = bytes.subarray(0, HEAD_BYTES)
  const found = magicBytes()
    .filetypemime(head)
    .filter((type) => !IGNORED.test(type))
    .map((type) => type.replace('x-wav', 'wav'))
  const [first] = found
  if (!first) return undefined
  if (claimed && found.includes(claimed)) return claimed
  const isClaimedText = claimed !== undefined && isTextual(claimed)
  // Text can begin with any letters, such as the "BM" of a bitmap. A PDF can be all text too, but has a version.
  const mayBeText = !head.some(isControl) && (isUtf8(bytes) || isClaimedText || !UNMISTAKABLE.test(first))
  if (mayBeText && !/^%PDF-\d/.test(String.fromCharCode(...head.subarray(0, 6)))) return undefined
  if (claimed && !isClaimedText && !ALWAYS_HAS_SIGNATURE.test(claimed) && !UNMISTAKABLE.test(first)) return claimed
  const named = typeByName(name)
  const kind = `${claimed?.split('/')[0]}/`
  return found.find((type) => type === named) ?? found.find((type) => type.startsWith(kind)) ?? first
}

function typeByName(name: string | undefined): string | undefined {
  const type = name?.includes('.') ? mime().getType(name) : null
  return type && type !== BINARY ? type : undefined
}
