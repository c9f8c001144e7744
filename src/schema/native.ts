import { isRecord } from '../core/json.js'
import type { SchemaNode } from './keywords.js'

/** The JavaScript types that JSON lacks, and that have a JSON form here. */
export type NativeType = 'date' | 'bigint' | 'set' | 'map'

/** Marks a node of a JSON Schema that stands for a native type. A model never sees this keyword. */
export const NATIVE = 'x-toolyard-native'

export const JSON_FORMS: Record<NativeType, string> = {
  date: 'a date and time with its offset, such as 2030-01-31T09:00:00Z',
  bigint: 'a whole number, or its digits as a string',
  set: 'a list',
  map: 'an object, or a list of [key, value] pairs with no key twice',
}

const DAY = /^\d{4}-\d\d-\d\d$/
const INSTANT = /^\d{4}-\d\d-\d\dT([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i
const DIGITS = '^-?(0|[1-9][0-9]*)$'

/** The native type with this name, in any library's spelling. */
export function nativeType(name: unknown): NativeType | undefined {
  const type = typeof name === 'string' ? name.toLowerCase() : ''
  return Object.hasOwn(JSON_FORMS, type) ? (type as NativeType) : undefined
}

/** The JSON Schema of a native type. `value` and `key` describe what a set or a map holds. */
export function jsonFormOf(type: NativeType, value: SchemaNode = {}, key: SchemaNode = {}): SchemaNode {
  const pair = { type: 'array', prefixItems: [key, value], minItems: 2, maxItems: 2 }
  const forms = {
    date: { type: 'string', format: 'date-time' },
    bigint: { type: ['string', 'integer'], pattern: DIGITS },
    set: { type: 'array', items: value, uniqueItems: true },
    map:
      key.type === 'string' && !key[NATIVE]
        ? { type: 'object', additionalProperties: value, ...(key.enum !== undefined && { propertyNames: key }) }
        : { type: 'array', items: pair },
  }
  return { ...forms[type], [NATIVE]: type }
}

/** The native value that `json` stands for, or `undefined` if it is not that type's JSON form. */
export function toNative(type: NativeType, json: unknown): unknown {
  switch (type) {
    case 'date':
      return typeof json === 'string' && INSTANT.test(json) ? dateOf(json) : undefined
    case 'bigint':
      return Number.isSafeInteger(json) || (typeof json === 'string' && new RegExp(DIGITS).test(json))
        ? BigInt(json as string)
        : undefined
    case 'set':
      return Array.isArray(json) ? new Set(json) : undefined
    case 'map':
      return isPlainObject(json) ? new Map(Object.entries(json)) : mapOf(json)
  }
}

/** A day alone means its start in UTC, as it does in JavaScript. Any other value is returned as it is. */
export function dayAsInstant(value: unknown): unknown {
  return typeof value === 'string' && DAY.test(value) && dateOf(value) ? `${value}T00:00:00Z` : value
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value))
}

function dateOf(text: string): Date | undefined {
  const date = new Date(text)
  const day = text.slice(0, 10)
  // JavaScript reads 30 February as a day in March.
  return !Number.isNaN(date.getTime()) && new Date(day).toISOString().startsWith(day) ? date : undefined
}

function mapOf(pairs: unknown): Map<unknown, unknown> | undefined {
  if (!Array.isArray(pairs) || !pairs.every((pair) => Array.isArray(pair) && pair.length === 2)) return undefined
  const map = new Map(pairs)
  return map.size === pairs.length ? map : undefined
}

export interface Zod3Issue {
  readonly path?: readonly PropertyKey[]
  readonly expected?: unknown
  readonly unionErrors?: readonly { readonly issues: readonly Zod3Issue[] }[]
}

/** The paths in a value that must hold a native type, as a tree of keys. */
export interface NativePaths {
  type?: NativeType
  readonly inner: Map<string, NativePaths>
}

/**
 * The AI SDK's `zodSchema()` hides its Zod 3 schema, so only the issues show where native types belong. This adds those
 * paths to `root`, and returns whether any is new.
 */
export function collectNativePaths(root: NativePaths, issues: readonly Zod3Issue[]): boolean {
  const isNative = (issue: Zod3Issue) => nativeType(issue.expected) !== undefined || issue.unionErrors !== undefined
  let added = false
  for (const { path = [], expected, unionErrors = [] } of issues) {
    // Of a union, only a branch that has no other fault can be meant.
    added = unionErrors.some(({ issues }) => issues.every(isNative) && collectNativePaths(root, issues)) || added
    const type = nativeType(expected)
    if (!type) continue
    let place = root
    for (const key of path) {
      const next = place.inner.get(String(key)) ?? { inner: new Map() }
      place.inner.set(String(key), next)
      place = next
    }
    added ||= !place.type
    place.type ??= type
  }
  return added
}

/** A copy of `json` with a native value at each of the paths. */
export function convertPaths(json: unknown, place: NativePaths | undefined): unknown {
  if (!place) return json
  const at = (key: string | number) => place.inner.get(String(key))
  let value = json
  if (place.type === 'map' && Array.isArray(json) && mapOf(json)) {
    value = json.map(([key, inner], index) => [
      convertPaths(key, at(index)?.inner.get('key')),
      convertPaths(inner, at(index)?.inner.get('value')),
    ])
  } else if (Array.isArray(json)) value = json.map((item, index) => convertPaths(item, at(index)))
  else if (isPlainObject(json)) {
    value = Object.fromEntries(Object.entries(json).map(([key, inner]) => [key, convertPaths(inner, at(key))]))
  }
  return (place.type && toNative(place.type, dayAsInstant(value))) ?? value
}
