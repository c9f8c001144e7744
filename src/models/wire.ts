// How a history is written for any provider.

import type { FilePart, MessageCall, Part, ToolMessage } from '../core/messages.js'
import { base64Of, readDataUrl } from '../support/files.js'
import { BINARY, essenceOf, mediaTypeOf, NOT_SHOWN, textIn } from '../support/media-types.js'
import { fingerprint } from './names.js'

/** Nine letters or digits is the one form that every provider accepts. */
const DERIVED_ID_LENGTH = 9

/** JSON without lone surrogates. Providers refuse them, so one in the history would fail every later request. */
export function wireJson(value: unknown): string {
  const json = JSON.stringify(value)
  if (!json.includes('\\ud')) return json
  return json.replace(/\\(?:\\|ud[89a-f]..)/g, (found) => (found === '\\\\' ? found : '\ufffd'))
}

/** Gives the calls of one history ids that are valid and unique, and their results the same ones. */
export class WireIds {
  readonly #valid: RegExp
  readonly #used = new Set<string>()
  readonly #sent = new Map<string, string>()

  constructor(valid: RegExp) {
    this.#valid = valid
  }

  /** `own` is true if the provider being asked made this call. Only then is its original id sent back. */
  ofCall({ id, wireId }: MessageCall, own: boolean): string {
    let sentId = own && wireId && this.#valid.test(wireId) ? wireId : undefined
    for (let salt = 0; !sentId || this.#used.has(sentId); salt++) {
      sentId = fingerprint(`${salt}:${id}`, DERIVED_ID_LENGTH)
    }
    this.#used.add(sentId)
    this.#sent.set(id, sentId)
    return sentId
  }

  ofResult({ callId }: ToolMessage): string {
    return this.#sent.get(callId) ?? callId
  }
}

/** Providers refuse an empty result. */
export function resultText({ content, files }: ToolMessage): string {
  if (content.trim()) return content
  return files?.length ? '(the files follow)' : '(no output)'
}

/** A result's files, for the user turn that has to carry them. */
export function attachmentsOf({ files = [] }: ToolMessage, wireName: string, wireId: string): Part[] {
  const text = `Files returned by the tool ${wireName} (call ${wireId}), not sent by the user:`
  return files.length ? [{ type: 'text', text }, ...files] : []
}

/** A file as a provider should get it. */
export interface WireFile extends Omit<FilePart, 'type'> {
  /** What a text file says. */
  readonly text?: string
}

/** Providers check a file's label against its bytes, and a file in an old journal may have the wrong label. */
export function wireFileOf({ mediaType: stated, data, url, name }: FilePart): WireFile {
  if (stated.startsWith(NOT_SHOWN)) return { mediaType: BINARY, data, name }
  const content =
    data === undefined ? readDataUrl(url ?? '', stated) : { bytes: Buffer.from(data, 'base64'), label: stated }
  if (!content) return { mediaType: essenceOf(stated), url, name }
  const { bytes, label } = content
  const found = mediaTypeOf(bytes, label, name)
  const mediaType = essenceOf(found === BINARY && label === 'image/*' ? label : found)
  return { mediaType, data: data ?? base64Of(bytes), name, text: textIn(bytes, found) }
}

/** What the model reads in place of a file that it cannot be given. */
export function unsentFile({ mediaType, data, url, name }: WireFile): string {
  const where = data === undefined ? `is at ${url}` : 'is of a kind that this model cannot read'
  return `(The file ${name ? `${name}, ` : ''}of type ${mediaType}, ${where}.)`
}
