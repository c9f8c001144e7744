import { type Json, nestsDeeperThan, sameJson } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import type { SchemaNode } from './keywords.js'
import { dayAsInstant, NATIVE } from './native.js'
import { allowsValue, walkValue } from './walk.js'

/** An untrusted schema can hold thousands of branches, so the work is limited by the size of the input. */
const STEPS = { atLeast: 10_000, perCharacter: 10 }
const DECIMAL = /^-?(0|[1-9]\d*)(\.\d+)?$/
const STRINGS = /"[^"\\]*(?:\\.[^"\\]*)*"/g

/**
 * Applies only repairs that lose nothing: an optional field that is `null` is left out, and JSON text is parsed where a
 * string is not allowed. With nothing to repair, this returns `input` itself. The result is not validated.
 */
export function repairInput(shape: SchemaNode, input: Json): Json {
  const parsed = new Map<string, unknown>()
  let steps = 0
  let size: number | undefined
  try {
    const repaired = walkValue(shape, input, {
      dropsNull: true,
      before(value, node) {
        if (++steps > STEPS.atLeast) {
          size ??= JSON.stringify(input).length
          if (steps > STEPS.atLeast + STEPS.perCharacter * size) throw new RangeError('Too many steps')
        }
        if (typeof value !== 'string') return value
        if (node[NATIVE] === 'date') return dayAsInstant(value)
        if (allowsValue(node, value)) return value
        if (!parsed.has(value)) parsed.set(value, parseExactly(value))
        return parsed.get(value)
      },
      choose: ([first, ...others]) => (others.every(({ value }) => sameJson(value, first?.value)) ? first : undefined),
    })
    return repaired === input || nestsDeeperThan(repaired, LIMITS.nesting) ? input : (repaired as Json)
  } catch (error) {
    // The steps or the stack ran out.
    if (error instanceof RangeError) return input
    throw error
  }
}

/** Parses the text as JSON. Returns the text itself if it is not JSON, or if parsing would lose digits or keys. */
function parseExactly(text: string): unknown {
  if (DECIMAL.test(text)) {
    const number = Number(text)
    const [whole, fraction = ''] = text.split('.')
    const [keptWhole, keptFraction = ''] = String(number).split('.')
    const exact = whole === keptWhole && fraction === keptFraction.padEnd(fraction.length, '0')
    return exact && isSafe(number) ? number : text
  }
  if (!/^\s*(?:[[{]|(?:true|false|null)\s*$)/.test(text)) return text
  try {
    let safe = true
    const value: unknown = JSON.parse(text, (_, inner) => {
      safe &&= typeof inner !== 'number' || isSafe(inner)
      return inner
    })
    // Of a key that is written twice, JSON keeps only the last value.
    return safe && countKeys(text) === countKeys(JSON.stringify(value)) ? value : text
  } catch {
    return text
  }
}

function isSafe(number: number): boolean {
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER
}

function countKeys(json: string): number {
  return json.replace(STRINGS, '').split(':').length - 1
}
