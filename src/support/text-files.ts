import { readFileSync } from 'node:fs'
import { messageOf, ToolyardError } from '../core/errors.js'

/** As editors and PowerShell save it: with any byte order mark and any line ending. */
export function readText(path: string | URL): string {
  const bytes = readFileSync(path)
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)]
  const text = decoded(bytes, encoding)
  // UTF-16 without its mark passes for UTF-8 that is full of NULs.
  if (text === undefined || text.includes('\0')) throw new Error('it is not UTF-8 text. Save it as UTF-8.')
  return text.replace(/\r\n?/g, '\n')
}

export function unloadable(path: string, cause: unknown): ToolyardError {
  return new ToolyardError('invalid-option', `Cannot load ${path}: ${messageOf(cause)}`, { cause })
}

function decoded(bytes: Uint8Array, encoding: string | undefined): string | undefined {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes)
  } catch {
    return undefined
  }
}
