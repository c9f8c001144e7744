import { isRecord, type JsonObject, sameJson } from '../core/json.js'
import { EXPECTED, keep, kindOf, listOf, mapSubschemas, normaliseBounds, type SchemaNode, words } from './keywords.js'
import { MOST_REPEATS, portablePattern } from './pattern.js'
import { referredTo } from './pointer.js'
import { withPlainReferences } from './references.js'

/**
 * `full` leaves out only what some provider is known to refuse. `subset` is for providers that read an OpenAPI-like
 * part of JSON Schema, and no references. `minimal` is for any server or chat template: each node has one type.
 */
export type SchemaDialect = 'full' | 'subset' | 'minimal'

const KEYWORDS = {
  subset: words(
    'type title description enum default properties required items anyOf minimum maximum minItems maxItems minLength maxLength pattern',
  ),
  minimal: words('type description enum properties required items'),
}
const NEVER_SENT = words('$schema $dynamicRef $recursiveRef')
const TAKES_BOOLEAN = words('additionalProperties unevaluatedProperties additionalItems unevaluatedItems')
const REPEATS = words('minLength maxLength minItems maxItems')
/** References can multiply, so only this many are written out. */
const MOST_INLINED = 1000
/** A longer rule costs more tokens than it helps. */
const LONGEST_NOTE = 200

/** Stands for `{}`, which llama.cpp reads as "an object". Its grammar would then let the model write nothing else. */
const ANY_VALUE = { description: 'Any JSON value' }

const simplified = new WeakMap<JsonObject, Partial<Record<SchemaDialect, JsonObject>>>()

/** The schema as a provider accepts it. Only the original validates the input. Cached by identity. */
export function simplifySchema(schema: JsonObject, dialect: SchemaDialect): JsonObject {
  const known = simplified.get(schema) ?? {}
  simplified.set(schema, known)
  known[dialect] ??= simplify(withPlainReferences(schema), dialect)
  return known[dialect]
}

function simplify(schema: SchemaNode, dialect: SchemaDialect): JsonObject {
  let inlined = 0
  const merging = { referencesLeft: MOST_INLINED }

  const visit = (node: unknown, within: readonly unknown[]): SchemaNode => {
    const own = normalise(isRecord(node) ? node : {})
    if (own.$ref && (dialect !== 'full' || referredTo(own.$ref, schema) === undefined)) {
      const { $ref, ...siblings } = own
      const target = within.includes($ref) || inlined++ > MOST_INLINED ? { type: 'object' } : lookUp(schema, $ref)
      return visit({ ...target, ...siblings }, [...within, $ref])
    }
    if (dialect !== 'full' && Array.isArray(own.allOf) && inlined++ < MOST_INLINED) {
      return visit(mergeBranches(own, schema, merging), within)
    }
    if (dialect === 'minimal' && (own.anyOf || own.oneOf)) {
      const { anyOf, oneOf, ...siblings } = own
      const branches = listOf(anyOf ?? oneOf).map((branch) => visit(branch, within))
      return uniteBranches(branches, siblings, (united) => visit(united, within))
    }
    const reduced = reduce(own, dialect)
    if (Object.keys(reduced).length === 0) return ANY_VALUE
    return mapSubschemas(reduced, (inner, keyword) => {
      if (!TAKES_BOOLEAN.has(keyword)) return visit(inner, within)
      const rule = typeof inner === 'boolean' ? inner : visit(inner, within)
      return rule === ANY_VALUE || rule
    })
  }

  // Providers want a plain object at the root: no union, reference or negation.
  const { not: _not, enum: _enum, const: _const, ...root } = mergeBranches(schema, schema, merging)
  return visit(withProperties({ ...root, type: 'object' }), []) as JsonObject
}

/** llama.cpp lets the model write only the properties that are listed, unless the schema allows others explicitly. */
function withProperties(node: SchemaNode): SchemaNode {
  if (isRecord(node.properties)) return node
  return { ...node, properties: {}, additionalProperties: node.additionalProperties ?? true }
}

/** The node in the forms of today's JSON Schema that providers read. It comes before any keyword is dropped. */
function normalise(node: SchemaNode): SchemaNode {
  const own = keep(
    node,
    (key, value) => !NEVER_SENT.has(key) && (value !== null || key === 'const' || key === 'default'),
  )
  normaliseBounds(own)
  for (const union of ['anyOf', 'oneOf']) {
    const branches = listOf(own[union]).filter(allowsSomething)
    if (branches.length > 0) own[union] = branches
    else delete own[union]
  }
  if (isRecord(own.properties)) {
    const properties = keep(own.properties, (_, property) => allowsSomething(property))
    // Gemini refuses a required name that is not among the properties.
    const undeclared = requiredBy(own).filter((name) => !Object.hasOwn(properties, String(name)))
    const other = isRecord(own.additionalProperties) ? own.additionalProperties : {}
    own.properties = { ...properties, ...Object.fromEntries(undeclared.map((name) => [name, other])) }
  } else if (own.type === 'object' && requiredBy(own).length > 0) return normalise(withProperties(own))
  if (Array.isArray(own.items) || ([own.type].flat().includes('array') && !isRecord(own.items))) {
    const tuple = listOf(Array.isArray(own.items) ? own.items : own.prefixItems)
    own.items = tuple.length > 0 ? { anyOf: tuple } : {}
  }
  return own
}

function allowsSomething(schema: unknown): boolean {
  return schema !== false && !(isRecord(schema) && isRecord(schema.not) && Object.keys(schema.not).length === 0)
}

/** Drops the keywords that the dialect lacks, and tells the model in the description of those that it needs most. */
function reduce(node: SchemaNode, dialect: SchemaDialect): SchemaNode {
  const own = dialect === 'full' ? { ...node } : renamed(node)
  const pattern = typeof own.pattern === 'string' ? portablePattern(own.pattern) : undefined
  const result = keep(own, (keyword, value) => {
    if (dialect !== 'full' && !KEYWORDS[dialect].has(keyword)) return false
    if (keyword === 'pattern') return pattern !== undefined
    if (keyword === 'patternProperties') return Object.keys(value as object).every((key) => !/\(\?[^:]|\\p/i.test(key))
    if (REPEATS.has(keyword)) return Number(value) <= MOST_REPEATS
    if (dialect === 'full') return true
    if (keyword === 'required') return isRecord(own.properties)
    return keyword !== 'enum' || hasPlainEnum(own)
  })
  if (result.pattern) result.pattern = pattern
  // Without the patterns, this would forbid the fields that they allow.
  if (own.patternProperties && !result.patternProperties) delete result.additionalProperties
  const notes = Object.keys(own)
    .filter(
      (keyword) => !(keyword in result) && (dialect === 'minimal' || keyword === 'pattern' || REPEATS.has(keyword)),
    )
    .flatMap((keyword) => noteOn(keyword, own))
  if (dialect === 'minimal') notes.push(...giveOneType(result, own))
  return withNote(result, notes.length > 0 ? `Expected: ${notes.join('; ')}.` : '')
}

function renamed(node: SchemaNode): SchemaNode {
  const { oneOf, const: only } = node
  return { ...node, ...(oneOf !== undefined && { anyOf: oneOf }), ...(only !== undefined && { enum: [only] }) }
}

function noteOn(keyword: string, node: SchemaNode): string[] {
  const rule = node[keyword]
  // A format says what its pattern says, and Zod gives every integer these bounds.
  if ((keyword === 'pattern' && node.format) || Math.abs(rule as number) === Number.MAX_SAFE_INTEGER) return []
  let note = Object.hasOwn(EXPECTED, keyword) ? EXPECTED[keyword]?.(String(rule)) : undefined
  if (keyword === 'enum') note = `one of ${JSON.stringify(rule)}`
  if (keyword === 'default') note = `${JSON.stringify(rule)} by default`
  if (keyword === 'uniqueItems' && rule) note = 'no item twice'
  return note && note.length <= LONGEST_NOTE ? [note] : []
}

function withNote(node: SchemaNode, note: string): SchemaNode {
  return note ? { ...node, description: [node.description, note].filter(Boolean).join('\n') } : node
}

/** Changes the node to have exactly one type, and returns a note on the types that were lost. */
function giveOneType(node: SchemaNode, original: SchemaNode): string[] {
  const implied = node.properties ? ['object'] : node.items ? ['array'] : listOf(original.enum).map(kindOf)
  const types = [...new Set([node.type ?? implied].flat())]
  node.type = types.find((type) => type !== 'null') ?? (types.length > 0 ? 'null' : 'string')
  if (node.type === 'object') node.properties ??= {}
  else for (const keyword of ['properties', 'required']) delete node[keyword]
  if (node.type === 'array') node.items ??= {}
  else delete node.items
  if (node.enum) node.enum = listOf(node.enum).filter((value) => value !== null)
  if (types.length === 0) return ['any JSON value']
  return types.length > 1 ? [types.join(' or ')] : []
}

/** One minimal node for a union whose branches are minimal. It has the type of the first branch that is not null. */
function uniteBranches(branches: SchemaNode[], siblings: SchemaNode, finish: (node: SchemaNode) => SchemaNode) {
  // These branches only add rules to the node's own type.
  if (siblings.type && branches.every(({ type }) => type !== siblings.type)) return finish(siblings)
  const types = [...new Set(branches.map(({ type }) => type))]
  const type = siblings.type ?? types.find((name) => name !== 'null') ?? 'null'
  const alike = branches.filter((branch) => branch.type === type)
  const { properties, required } = mergeBranches({ ...siblings, anyOf: alike }, {}, { referencesLeft: 0 })
  const descriptions = new Set([siblings, ...alike].map(({ description }) => description).filter(Boolean))
  return finish({
    ...(type === 'array' && { items: { anyOf: alike.map(({ items }) => items) } }),
    ...(alike.every((branch) => branch.enum) && { enum: [...new Set(alike.flatMap((branch) => branch.enum))] }),
    ...siblings,
    ...(type === 'object' && { properties }),
    ...(required !== undefined && { required }),
    ...(descriptions.size > 0 && { description: [...descriptions].join('\n') }),
    type: siblings.type ?? types,
  })
}

/** Whether the values, null aside, are all of one primitive type, which is the schema's own. */
function hasPlainEnum({ enum: values, type }: SchemaNode): boolean {
  if (!Array.isArray(values)) return false
  const [kind, ...others] = new Set(values.filter((value) => value !== null).map((value) => typeof value))
  if (!kind || kind === 'object' || others.length) return false
  const types = [type ?? kind].flat().map((name) => (name === 'integer' ? 'number' : name))
  return types.includes(kind) && (!type || !values.includes(null) || types.includes('null'))
}

/** One schema with the properties of every branch. It requires only what holds in all cases. */
function mergeBranches(
  schema: SchemaNode,
  root: SchemaNode,
  budget: { referencesLeft: number },
  within: readonly unknown[] = [],
): SchemaNode {
  const { $ref, allOf, anyOf, oneOf, ...own } = schema
  if (!($ref || allOf || anyOf || oneOf)) return schema
  const merged = (branches: unknown[]): SchemaNode[] =>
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

function requiredBy(schema: SchemaNode | undefined): unknown[] {
  return listOf(schema?.required)
}

function lookUp(root: SchemaNode, reference: unknown): SchemaNode {
  const node = referredTo(reference, root)
  return isRecord(node) ? node : {}
}
