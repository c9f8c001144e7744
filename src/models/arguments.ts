import { canonical, isRecord, type Json, nestsDeeperThan } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import type { ReplyCall } from '../core/model.js'
import { JsonEnd } from '../support/json-end.js'
import { wasRounded } from '../support/rounding.js'

export type Arguments = Pick<ReplyCall, 'input' | 'malformed'>

const TOO_LARGE = `The arguments are longer than ${LIMITS.argumentsSize} characters.`
export const TOO_DEEP = `The arguments are nested more than ${LIMITS.nesting} levels deep.`
export const CUT_OFF = 'The reply reached its token limit before the arguments were complete.'
const AMBIGUOUS = 'The arguments hold several different JSON objects. Make one call for each.'
export const NO_NAME = 'The call names no tool.'
export const NOT_JSON = 'The arguments are not complete, valid JSON.'
export const ROUNDED =
  'The arguments hold a number too long to keep exactly. Send it as a string, or with an exponent if it need not be exact.'

const KEPT_OF_OVERSIZED = 1000
const LEADING_PLACEHOLDERS = /^(?:\{\s*\}\s*|null\s*){1,8}(?=[{"`])/

export function parseJson(text: string): Json | undefined {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

export function malformed(text: string, problem: string): Arguments {
  const kept = problem === TOO_LARGE ? text.slice(0, KEPT_OF_OVERSIZED) : text
  return { input: {}, malformed: { text: kept, problem } }
}

/** Arguments as text. Some servers send an object, whose long numbers are only exact in the JSON of `source`. */
export function argumentsText(given: unknown, source: string): { text: string; problem?: string } {
  if (typeof given === 'string' || given == null) return { text: given ?? '' }
  if (nestsDeeperThan(given, LIMITS.nesting)) return { text: '', problem: TOO_DEEP }
  return { text: JSON.stringify(given), problem: wasRounded(source, given as Json) ? ROUNDED : undefined }
}

/**
 * Parses a call's arguments from their streamed pieces. It removes what servers wrap around the JSON, but never repairs
 * the JSON itself: a repaired call would run with input that the model did not write.
 */
export function readArguments(pieces: readonly string[], truncated: boolean): Arguments {
  const text = pieces.join('')
  if (text.length > LIMITS.argumentsSize) return malformed(text, TOO_LARGE)
  let input = decode(text)
  if (input === undefined) {
    const copies = objectsIn(text.trim().replace(LEADING_PLACEHOLDERS, ''))
    if (nestsDeeperThan(copies, LIMITS.nesting + 1)) return malformed(text, TOO_DEEP)
    if (new Set(copies.map(canonical)).size > 1) return malformed(text, AMBIGUOUS)
    // In a truncated reply, a nested object could be mistaken for the complete arguments sent again.
    input = copies[0] ?? (truncated ? undefined : resentWhole(pieces))
  }
  // In a cut reply, `{}` may be a placeholder for arguments that never came.
  if (truncated && (input === undefined || isEmpty(input))) return malformed(text, CUT_OFF)
  if (input === undefined) return malformed(text, NOT_JSON)
  if (nestsDeeperThan(input, LIMITS.nesting)) return malformed(text, TOO_DEEP)
  return wasRounded(text, input) ? malformed(text, ROUNDED) : { input }
}

function decode(text: string): Json | undefined {
  const value = unwrap(text)
  if (typeof value !== 'string') return value
  const inner = unwrap(value)
  return isRecord(inner) ? inner : undefined
}

function unwrap(text: string): Json | undefined {
  let value = parseJson(text)
  if (value === undefined) {
    const bare = withoutFence(text.trim().replace(LEADING_PLACEHOLDERS, ''))
    value = bare ? parseJson(bare) : null
  }
  return value === null ? {} : value
}

function withoutFence(text: string): string {
  if (text.length < 6 || !text.startsWith('```') || !text.endsWith('```')) return text
  const inner = text.slice(3, -3)
  return inner.replace(/^[a-z][a-z\d]*/i, '').trim()
}

function isEmpty(input: Json): boolean {
  return isRecord(input) && Object.keys(input).length === 0
}

/** The objects that stand side by side in `text`, or none if it holds anything else. */
function objectsIn(text: string): Json[] {
  const objects: Json[] = []
  for (let start = 0; start < text.length; ) {
    const end = new JsonEnd().find(text, start)
    const object = end === undefined ? undefined : parseJson(text.slice(start, end))
    if (end === undefined || !isRecord(object)) return []
    objects.push(object)
    start = end
  }
  return objects
}

/**
 * Some servers send the complete arguments again as the last piece. Returns them if the earlier pieces are prefixes.
 */
function resentWhole(pieces: readonly string[]): Json | undefined {
  const earlier = pieces.filter((piece) => piece.trim())
  const last = earlier.pop() ?? ''
  const squeeze = (text: string): string => text.replace(/\s+/g, '')
  const whole = squeeze(last)
  const leadsUp = (text: string): boolean => whole.startsWith(squeeze(text).replace(/^\{\}/, ''))
  return earlier.every(leadsUp) || leadsUp(earlier.join('')) ? decode(last) : undefined
}
