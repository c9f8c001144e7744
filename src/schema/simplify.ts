import { isRecord, type JsonObject, sameJson } from '../core/json.js'
import { referredTo } from './pointer.js'

/** `subset` is for providers that read only an OpenAPI-like part of JSON Schema, and no references. */
export type SchemaDialect = 'full' | 'subset'

type Schema = Record<string, unknown>

const words = (text: string): ReadonlySet<string> => new Set(text.split(' '))
const HOLDS_NAMED_SCHEMAS = words('properties patternProperties dependentSchemas $defs definitions')
const HOLDS_SCHEMAS = words('items prefixItems additionalProperties anyOf oneOf allOf not if then else contains')
const SUBSET = words(
  'type title description enum default properties required items anyOf minimum maximum minItems maxItems minLength maxLength pattern',
)
/** References can multiply, so only this many are written out. */
const MOST_INLINED = 1000

/** The schema as a provider accepts it. It may allow more than the original, which alone validates the input. */
export function simplifySchema(schema: JsonObject, dialect: SchemaDialect): JsonObject {
  let inlined = 0
  const merging = { referencesLeft: MOST_INLINED }

  const visit = (node: unknown, within: readonly unknown[]): unknown => {
    if (Array.isArray(node)) return node.map((item) => visit(item, within))
    if (!isRecord(node)) return dialect === 'subset' ? {} : node
    const { $schema: _, ...own } = node
    if (dialect === 'subset' && own.$ref) {
      const { $ref, ...siblings } = own
      const target = within.includes($ref) || inlined++ > MOST_INLINED ? { type: 'object' } : lookUp(schema, $ref)
      return visit({ ...target, ...siblings }, [...within, $ref])
    }
    if (dialect === 'subset' && Array.isArray(own.allOf) && inlined++ < MOST_INLINED) {
      return visit(mergeBranches(own, schema, merging), within)
    }
    const result = mapValues(dialect === 'subset' ? narrow(own) : own, (value, keyword) => {
      if (HOLDS_NAMED_SCHEMAS.has(keyword) && isRecord(value)) return mapValues(value, (inner) => visit(inner, within))
      return HOLDS_SCHEMAS.has(keyword) ? visit(value, within) : value
    })
    if ([result.type].flat().includes('array') && !isRecord(result.items)) {
      const tuple = result.items ?? result.prefixItems
      result.items = Array.isArray(tuple) && tuple.length ? { anyOf: tuple } : {}
    }
    return result
  }

  // Providers want a plain object at the root: no union, reference or negation.
  const { not: _not, enum: _enum, const: _const, ...root } = mergeBranches(schema, schema, merging)
  return visit({ ...root, type: 'object', properties: root.properties ?? {} }, ['#']) as JsonObject
}

function narrow(schema: Schema): Schema {
  const { oneOf, prefixItems, const: only } = schema
  const renamed = {
    ...schema,
    ...(oneOf !== undefined && { anyOf: oneOf }),
    ...(prefixItems !== undefined && { items: prefixItems }),
    ...(only !== undefined && { enum: [only] }),
  }
  const kept = (keyword: string): boolean => SUBSET.has(keyword) && (keyword !== 'enum' || hasPlainEnum(renamed))
  return Object.fromEntries(Object.entries(renamed).filter(([keyword]) => kept(keyword)))
}

/** Whether the values, null aside, are all of one primitive type, which is the schema's own. */
function hasPlainEnum({ enum: values, type }: Schema): boolean {
  if (!Array.isArray(values)) return false
  const [kind, ...others] = new Set(values.filter((value) => value !== null).map((value) => typeof value))
  if (!kind || kind === 'object' || others.length) return false
  const types = [type ?? kind].flat().map((name) => (name === 'integer' ? 'number' : name))
  return types.includes(kind) && (!type || !values.includes(null) || types.includes('null'))
}

/** One schema with the properties of every branch. It requires only what holds in all cases. */
function mergeBranches(
  schema: Schema,
  root: Schema,
  budget: { referencesLeft: number },
  within: readonly unknown[] = [],
): Schema {
  const { $ref, allOf, anyOf, oneOf, ...own } = schema
  if (!($ref || allOf || anyOf || oneOf)) return schema
  const merged = (branches: unknown[]): Schema[] =>
    branches.filter(isRecord).map((branch) => mergeBranches(branch, root, budget, [...within, $ref]))
  const target = $ref && !within.includes($ref) && budget.referencesLeft-- > 0 ? lookUp(root, $ref) : undefined
  const parts = [...merged([target, allOf].flat()), own]
  const choices = merged([anyOf, oneOf].flat())
  const properties = new Map<string, unknown>()
  for (const part of [...parts, ...choices]) {
    for (const [name, property] of Object.entries(part.properties ?? {})) {
      const known = properties.get(name)
      properties.set(name, known && !sameJson(known, property) ? { anyOf: [known, property] } : property)
    }
  }
  const always = requiredBy(choices[0]).filter((name) => choices.every((choice) => requiredBy(choice).includes(name)))
  const required = [...new Set([...parts.flatMap(requiredBy), ...always])]
  return {
    ...Object.fromEntries(parts.flatMap((part) => Object.entries(part))),
    ...(properties.size > 0 && { properties: Object.fromEntries(properties) }),
    ...(required.length > 0 && { required }),
  }
}

function requiredBy(schema: Schema | undefined): unknown[] {
  return Array.isArray(schema?.required) ? schema.required : []
}

function lookUp(root: Schema, reference: unknown): Schema {
  const node = referredTo(reference, root)
  return isRecord(node) ? node : {}
}

function mapValues(record: Schema, change: (value: unknown, key: string) => unknown): Schema {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]))
}
