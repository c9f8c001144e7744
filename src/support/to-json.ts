import { ToolyardError } from '../core/errors.js'
import { parseJson } from '../core/exact-json.js'
import { type Json, nestsDeeperThan } from '../core/json.js'
import { LIMITS } from '../core/limits.js'

/** Gives the JSON that stands for an object, or undefined to have the object copied. */
type Replace = (value: object) => Json | undefined

/** A copy that the journal can hold. What JSON has no form for gets its nearest one, so a result is never lost. */
export function toJson(value: unknown, what: string, replace?: Replace): Json | undefined {
  const json = jsonFormOf(value, what, replace)
  const { length } = typeof json === 'string' ? json : (JSON.stringify(json) ?? '')
  if (length > LIMITS.payloadSize) {
    throw new ToolyardError('too-large', `${what} has ${length} characters; the limit is ${LIMITS.payloadSize}.`)
  }
  return json
}

/** A copy to hand to a user's code, which may change it. */
export function copyOf<Value extends Json>(value: Value): Value {
  return typeof value === 'object' && value !== null && !nestsDeeperThan(value, 1) && !Array.isArray(value)
    ? { ...value }
    : structuredClone(value)
}

/** `toJson` without its exact check of size. `JSON.stringify` cannot do this: it expands a Buffer before a replacer sees it. */
export function jsonFormOf(root: unknown, what: string, replace?: Replace): Json | undefined {
  const ancestors: object[] = []
  let values = 0

  function copy(value: unknown, key: string | number, mayHaveToJson = true): Json | undefined {
    // Each value takes two characters or more. Counting them stops an iterator that never ends.
    if (++values > LIMITS.payloadSize / 2) {
      throw new ToolyardError('too-large', `${what} has more characters than the limit of ${LIMITS.payloadSize}.`)
    }
    if (typeof value !== 'object' || value === null) return primitiveOf(value)
    const replaced = replace?.(value)
    if (replaced !== undefined) return replaced
    if (mayHaveToJson && 'toJSON' in value && typeof value.toJSON === 'function') {
      return copy(value.toJSON(String(key)), key, false)
    }
    if (ancestors.includes(value)) return '[Circular]'
    if (ancestors.length >= LIMITS.payloadNesting) {
      throw new ToolyardError('too-large', `${what} nests deeper than ${LIMITS.payloadNesting} levels.`)
    }
    ancestors.push(value)
    const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype
    const json = copyInside(isPlain ? value : plainFormOf(value))
    ancestors.pop()
    return json
  }

  function copyInside(value: unknown): Json | undefined {
    if (typeof value !== 'object' || value === null) return primitiveOf(value)
    if (Array.isArray(value) || value instanceof Items) {
      const items: Json[] = []
      for (const item of value instanceof Items ? value.all : value) items.push(copy(item, items.length) ?? null)
      return items
    }
    const fields: Record<string, Json> = {}
    for (const key of Object.keys(value)) {
      const json = copy((value as Record<string, unknown>)[key], key)
      if (json === undefined) continue
      if (key !== '__proto__') fields[key] = json
      else Object.defineProperty(fields, key, { value: json, enumerable: true, writable: true, configurable: true })
    }
    return fields
  }

  return copy(root, '')
}

/** Marks what is to be copied as a list, an item at a time. */
class Items {
  constructor(readonly all: Iterable<unknown>) {}
}

function primitiveOf(value: unknown): Json | undefined {
  if (typeof value === 'bigint') return value.toString()
  // JSON has no negative zero.
  if (typeof value === 'number') return Number.isFinite(value) ? value + 0 : null
  return typeof value === 'string' || typeof value === 'boolean' || value === null ? value : undefined
}

/** The built-in class of a value. Unlike `instanceof`, it holds across realms and for a package's own `Response`. */
export function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1)
}

/** JSON would write most of these as `{}`. */
function plainFormOf(value: object): unknown {
  const tag = tagOf(value)
  if (value instanceof Error || tag === 'Error') {
    const { name, message, errors } = value as AggregateError
    return { ...value, name, message, errors }
  }
  if (tag === 'Map' || tag === 'Headers') {
    const entries = [...(value as Map<PropertyKey, unknown>)]
    const fields = entries.some(([key]) => typeof key === 'object') ? {} : Object.fromEntries(entries)
    // Keys that are objects, or that differ only in their type, would collide as strings.
    return Object.keys(fields).length === entries.length ? fields : entries
  }
  if (tag === 'RegExp' || tag === 'URLSearchParams') return String(value)
  if (['Number', 'String', 'Boolean', 'BigInt'].includes(tag)) return value.valueOf()
  if (isRawJson(value)) return parseJson(value.rawJSON)
  if (tag !== 'Set' && Object.keys(value).length > 0) return value
  if (Symbol.iterator in value) return new Items(value as Iterable<unknown>)
  return tag === 'Object' ? value : `[${tag}]`
}

/** What `JSON.rawJSON` makes, from Node 21 on. It is how a program writes a large number. */
function isRawJson(value: object): value is { rawJSON: string } {
  return (JSON as { isRawJSON?(value: unknown): boolean }).isRawJSON?.(value) ?? false
}
