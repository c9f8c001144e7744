import { isRecord } from '../core/json.js'

/** One object of a JSON Schema. */
export type SchemaNode = Record<string, unknown>

export const words = (text: string): ReadonlySet<string> => new Set(text.split(' '))

export const HOLDS_ONE = words(
  'items additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames not if then else',
)
export const HOLDS_LIST = words('prefixItems allOf anyOf oneOf')
export const HOLDS_NAMED = words('properties patternProperties dependentSchemas dependencies $defs definitions')

/** A copy of the node, with each direct subschema changed. Values such as `default` are not schemas, and stay. */
export function mapSubschemas(node: SchemaNode, change: (schema: unknown, keyword: string) => unknown): SchemaNode {
  return mapValues(node, (value, keyword) => {
    if (HOLDS_NAMED.has(keyword) && isRecord(value)) {
      // A list in `dependencies` holds names.
      return mapValues(value, (inner) => (Array.isArray(inner) ? inner : change(inner, keyword)))
    }
    if (value === null || !(HOLDS_ONE.has(keyword) || HOLDS_LIST.has(keyword))) return value
    return Array.isArray(value) ? value.map((inner) => change(inner, keyword)) : change(value, keyword)
  })
}

export function mapValues(record: SchemaNode, change: (value: unknown, key: string) => unknown): SchemaNode {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]))
}

export function keep(record: SchemaNode, test: (key: string, value: unknown) => boolean): SchemaNode {
  return Object.fromEntries(Object.entries(record).filter(([key, value]) => test(key, value)))
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : []
}

export function kindOf(value: unknown): string {
  if (value === null) return 'null'
  return Array.isArray(value) ? 'array' : typeof value
}

/** Draft 4 and OpenAPI 3.0 mark a bound as exclusive with a flag. This changes the node to the later form. */
export function normaliseBounds(node: SchemaNode): void {
  for (const [flag, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (typeof node[flag] !== 'boolean') continue
    if (node[flag] && node[bound] !== undefined) {
      node[flag] = node[bound]
      delete node[bound]
    } else delete node[flag]
  }
}

/** What a keyword asks of a value, in words. */
export const EXPECTED: Record<string, (rule: string) => string> = {
  minimum: (rule) => `at least ${rule}`,
  maximum: (rule) => `at most ${rule}`,
  exclusiveMinimum: (rule) => `more than ${rule}`,
  exclusiveMaximum: (rule) => `less than ${rule}`,
  multipleOf: (rule) => `a multiple of ${rule}`,
  minLength: (rule) => `at least ${rule} characters`,
  maxLength: (rule) => `at most ${rule} characters`,
  minItems: (rule) => `at least ${rule} items`,
  maxItems: (rule) => `at most ${rule} items`,
  minProperties: (rule) => `at least ${rule} fields`,
  maxProperties: (rule) => `at most ${rule} fields`,
  pattern: (rule) => `text that matches /${rule}/`,
  format: (rule) => `the format ${rule}`,
}
