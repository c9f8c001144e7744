// Reads JSON without rounding whole numbers above 2^53, such as ids.
import type { Json } from './json.js'

/** A number always keeps this many digits. */
export const SURE_DIGITS = 15
const LONG_NUMBER = /\d{16}|\de\+?\d{3}/i

export const TOO_LARGE = 'This number is too large to keep exactly. Put it in quotes.'

/** Gives what stands for a number that cannot be kept. `path` holds the keys that lead to it, and is reused. */
export type OnInexact = (digits: string, path: readonly string[]) => Json

/** `JSON.parse`, but a number that it would change becomes a string of its digits, or what `onInexact` gives. */
export function parseJson(text: string, onInexact?: OnInexact): Json {
  const rounded: Json = JSON.parse(text)
  const quoted = hasLongNumber(text) ? quoteInexact(text) : text
  if (quoted === text) return rounded
  const exact: Json = JSON.parse(quoted)
  return onInexact ? replaceQuoted(rounded, exact, [], onInexact) : exact
}

/** A quick look, which digits inside a string also pass. */
export function hasLongNumber(text: string): boolean {
  return LONG_NUMBER.test(text)
}

/** Whether a JSON number would be written back as another whole number, or is too large to be a number at all. */
export function isInexact(written: string): boolean {
  const size = Math.abs(Number(written))
  if (size <= Number.MAX_SAFE_INTEGER) return false
  const digits = /^-?(\d+)$/.exec(written)?.[1]
  if (!Number.isFinite(size)) return true
  return digits !== undefined && digits !== String(size) && /[1-9]/.test(digits.slice(SURE_DIGITS))
}

/** `text` is valid JSON. */
function quoteInexact(text: string): string {
  const token = /"|-?\d[\d.e+-]*/gi
  let quoted = ''
  let from = 0
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [written] = match
    if (written === '"') token.lastIndex = endOfString(text, token.lastIndex)
    else if (isInexact(written)) {
      quoted += `${text.slice(from, match.index)}"${written}"`
      from = token.lastIndex
    }
  }
  return quoted + text.slice(from)
}

function endOfString(text: string, from: number): number {
  let at = from
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1
  return at + 1
}

/** The two values differ only where a number was quoted. */
function replaceQuoted(rounded: unknown, exact: Json, path: string[], onInexact: OnInexact): Json {
  if (typeof rounded === 'number' && typeof exact === 'string') return onInexact(exact, path)
  if (typeof exact !== 'object' || exact === null) return exact
  const fields = exact as Record<string, Json>
  for (const [key, inner] of Object.entries(fields)) {
    path.push(key)
    fields[key] = replaceQuoted((rounded as typeof fields)[key], inner, path, onInexact)
    path.pop()
  }
  return exact
}
