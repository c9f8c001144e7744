import { SURE_DIGITS } from '../core/exact-json.js'
import type { Json } from '../core/json.js'

const LONG_DIGITS = /\d{16,}/g

/**
 * Whether parsing `text` into `value` may have changed a whole number, such as an id, or made a number infinite.
 * A fraction or an exponent says that a number need not be exact, and zeros at the end lose nothing.
 */
export function wasRounded(text: string, value: Json): boolean {
  const unsafe = unsafeNumbersIn(value)
  if (unsafe.size === 0) return false
  if (unsafe.has(Infinity)) return true
  const written = text.match(LONG_DIGITS) ?? []
  return written.some((digits) => unsafe.has(Number(digits)) && /[1-9]/.test(digits.slice(SURE_DIGITS)))
}

export function holdsUnsafeNumber(value: Json): boolean {
  return unsafeNumbersIn(value).size > 0
}

function unsafeNumbersIn(value: Json): Set<number> {
  const found = new Set<number>()
  const waiting = [value]
  while (waiting.length > 0) {
    const next = waiting.pop()
    if (typeof next === 'number' && Math.abs(next) > Number.MAX_SAFE_INTEGER) found.add(Math.abs(next))
    else if (typeof next === 'object' && next !== null) for (const inner of Object.values(next)) waiting.push(inner)
  }
  return found
}
