import { isUtf8 } from 'node:buffer'
import { readFileSync } from 'node:fs'
import { messageOf, ToolyardError } from '../core/errors.js'
import { encoding } from './libraries.cjs'

/** What a decoder writes in place of bytes that are not valid in its charset. */
export const REPLACEMENT = '\ufffd'

/** By the byte order mark, else in the charset that the media type states, else as UTF-8. */
export function decodeText(bytes: Uint8Array, mediaType = ''): string {
  return encoding().legacyHookDecode(bytes, charsetOf(mediaType))
}

/** The standard name of the charset that a media type states. As in a browser, an unknown one counts as none. */
export function charsetOf(mediaType: string): string | undefined {
  const label = /;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(mediaType)?.[1]
  return (label && encoding().normalizeEncoding(label)) || undefined
}

/** Reads a text file with any byte order mark and any line ending, as editors and PowerShell save it. */
export function readText(path: string | URL): string {
  const bytes = readFileSync(path)
  const text = decodeText(bytes)
  // UTF-16 without its mark passes for UTF-8 that is full of NULs.
  if (text.includes('\0') || (text.includes(REPLACEMENT) && !isUtf8(bytes))) {
    throw new Error('it is not UTF-8 text. Save it as UTF-8.')
  }
  return text.replace(/\r\n?/g, '\n')
}

export function unloadable(path: string, cause: unknown): ToolyardError {
  return new ToolyardError('invalid-option', `Cannot load ${path}: ${messageOf(cause)}`, { cause })
}
