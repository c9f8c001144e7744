// Turns a document's schemas into one compact JSON Schema that stands by itself.

import { isRecord, type JsonObject } from '../core/json.js'
import { listOf, mapSubschemas, normaliseBounds, words } from '../schema/keywords.js'
import { keysOf } from '../schema/pointer.js'
import { compileSchema } from '../schema/schema.js'
import { is } from '../support/options.js'
import { type Document, type Fields, fieldsOf, shortened, textOf } from './document.js'
import { FILE_SCHEMA, isFileSchema } from './files.js'

/** In some APIs everything refers to everything. Past these limits, a subschema keeps only its own keywords. */
const MOST_SUBSCHEMAS = 2000
const MOST_LEVELS = 48
const DESCRIPTION_LENGTH = 600
/** A schema this short is cheaper to repeat than to refer to. */
const REPEATED_LENGTH = 80

const TYPES = words('object array string number integer boolean null')
const NUMERIC_FORMAT = /^(u?int\d*|float|double)$/
const BOUNDS = words(
  'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties',
)

/** The keywords that are kept, if their values make sense. The rest is left for the API to check. */
const KEYWORDS = new Map<string, (value: unknown) => boolean>([
  ['type', (value) => [value].flat().every((type) => TYPES.has(type as string))],
  ['enum', (value) => listOf(value).length > 0],
  ['const', is.anything.test],
  ['default', (value) => value !== null],
  ['format', (value) => typeof value === 'string' && !NUMERIC_FORMAT.test(value)],
  ['pattern', (pattern) => typeof pattern === 'string' && compiles({ pattern })],
  ['required', (value) => listOf(value).length > 0 && is.listOf(is.text).test(value)],
  ['uniqueItems', (value) => value === true],
  ...[...BOUNDS].map((bound) => [bound, is.number.test] as const),
])

export interface Property {
  readonly key: string
  readonly schema: unknown
  readonly description?: string
  readonly required: boolean
  /** Whether binary strings in it stand for files. */
  readonly takesFiles?: boolean
}

export class Schemas {
  /** Schemas from which every reference is known to lead somewhere. */
  readonly #sound = new Set<unknown>()

  constructor(private readonly document: Document) {}

  /** Throws if a reference is broken. Checking all of a document's operations visits each schema once. */
  check(schema: unknown): void {
    const reached = new Set([schema])
    for (const node of reached) {
      if (!isRecord(node) || this.#sound.has(node)) continue
      for (const child of this.#childrenOf(node)) reached.add(child)
    }
    for (const node of reached) this.#sound.add(node)
  }

  /** The schema of an object with these properties, which have been checked. */
  objectOf(properties: readonly Property[]): JsonObject {
    const { uses, expanded } = this.#survey(properties.map(({ schema }) => schema))
    const names = new Map<unknown, string>()
    const $defs = new Map<string, Fields>()

    const write = (node: unknown, takesFiles: boolean, hint = 'schema'): Fields => {
      if (!isRecord(node)) return node === false ? { not: {} } : {}
      if (takesFiles && isFileSchema(node)) return { ...FILE_SCHEMA, ...descriptionIn(node) }
      const own = ownKeywords(node)
      const isLeaf = !expanded.has(node) || this.#childrenOf(node).length === 0
      if (uses.get(node) === 1 || (isLeaf && JSON.stringify(own).length <= REPEATED_LENGTH))
        return inline(node, own, takesFiles)
      let name = names.get(node)
      if (name === undefined) {
        const wanted = hint.replace(/[^\w.-]/g, '_')
        name = $defs.has(wanted) ? `${wanted}_${$defs.size}` : wanted
        names.set(node, name)
        // The name is taken first, as the schema may refer to itself.
        $defs.set(name, {}).set(name, inline(node, own, takesFiles))
      }
      return { $ref: `#/$defs/${name}` }
    }

    const inline = (node: Fields, own: Fields, takesFiles: boolean): Fields => {
      if (!expanded.has(node)) return withNull(own, node)
      const { oneOf, ...inner } = mapSubschemas(this.#subschemasOf(node), (child) =>
        typeof child === 'boolean' ? child : write(child, takesFiles),
      )
      const schema = { ...own, ...inner }
      // The branches of a `oneOf` often overlap in real documents, and the API tells them apart.
      if (oneOf && schema.anyOf) schema.allOf = [...listOf(schema.allOf), { anyOf: oneOf }]
      else if (oneOf) schema.anyOf = oneOf
      if (own.required) {
        const isWritable = (name: unknown): boolean => !this.#isReadOnly(fieldsOf(node.properties)[name as string])
        schema.required = listOf(own.required).filter(isWritable)
      }
      if (typeof node.$ref !== 'string') return withNull(schema, node)
      const target = write(this.document.target(node.$ref), takesFiles, keysOf(node.$ref).at(-1))
      // Before 3.1, the keywords beside a reference do not count.
      const { description, ...rules } = this.document.version === '3.1' ? schema : descriptionIn(node)
      const overlaps = Object.keys(rules).some((keyword) => keyword in target)
      const joined = overlaps ? { allOf: [target, rules] } : { ...target, ...rules }
      return withNull({ ...joined, ...(description !== undefined && { description }) }, node)
    }

    const written = properties.map(({ key, schema, description, takesFiles = false }) => [
      key,
      { ...write(schema, takesFiles), ...descriptionIn({ description }) },
    ])
    const required = properties.flatMap((property) => (property.required ? property.key : []))
    return {
      type: 'object',
      properties: Object.fromEntries(written),
      ...(required.length > 0 && { required }),
      additionalProperties: false,
      ...($defs.size > 0 && { $defs: Object.fromEntries($defs) as JsonObject }),
    }
  }

  /** Breadth first, so that the limits leave out what is deepest. */
  #survey(roots: readonly unknown[]): { uses: Map<unknown, number>; expanded: Set<unknown> } {
    const uses = new Map<unknown, number>()
    const expanded = new Set<unknown>()
    const queue = roots.map((node) => ({ node, level: 0 }))
    for (const { node, level } of queue) {
      const count = (uses.get(node) ?? 0) + 1
      uses.set(node, count)
      if (count > 1 || !isRecord(node) || level >= MOST_LEVELS || queue.length > MOST_SUBSCHEMAS) continue
      expanded.add(node)
      for (const child of this.#childrenOf(node)) queue.push({ node: child, level: level + 1 })
    }
    return { uses, expanded }
  }

  #childrenOf(node: Fields): unknown[] {
    const children = typeof node.$ref === 'string' ? [this.document.target(node.$ref)] : []
    mapSubschemas(this.#subschemasOf(node), (child) => children.push(child))
    return children
  }

  /** The keywords that hold subschemas, without the properties that only a reply has. */
  #subschemasOf(node: Fields): Fields {
    const found: Fields = {}
    if (isRecord(node.properties)) {
      const writable = Object.entries(node.properties).filter(
        ([, one]) => !Array.isArray(one) && !this.#isReadOnly(one),
      )
      found.properties = Object.fromEntries(writable)
    }
    const { additionalProperties: others, patternProperties, items } = node
    if (!patternProperties && (isRecord(others) || others === false)) found.additionalProperties = others
    if (isRecord(items)) found.items = items
    for (const keyword of ['allOf', 'anyOf', 'oneOf', 'prefixItems'])
      if (listOf(node[keyword]).length > 0) found[keyword] = node[keyword]
    return found
  }

  #isReadOnly(schema: unknown): boolean {
    return this.document.resolve(schema).readOnly === true
  }
}

function ownKeywords(node: Fields): Fields {
  const copy = { ...node }
  for (const bound of BOUNDS) if (textOf(copy[bound])) copy[bound] = Number(copy[bound])
  normaliseBounds(copy)
  const own = Object.fromEntries(Object.entries(copy).filter(([keyword, value]) => KEYWORDS.get(keyword)?.(value)))
  // YAML reads `enum: [1, true]` as a number and a flag, even where the type is string.
  if (own.type === 'string' && own.enum) own.enum = listOf(own.enum).map((one) => (one === null ? one : `${one}`))
  return { ...own, ...descriptionIn(node) }
}

/** A constant's title is its name. */
function descriptionIn(node: Fields): Fields {
  const text = textOf(node.description) ?? ('const' in node ? textOf(node.title) : undefined)
  return text ? { description: shortened(text, DESCRIPTION_LENGTH) } : {}
}

function withNull(schema: Fields, node: Fields): Fields {
  if (node.nullable !== true && node['x-nullable'] !== true) return schema
  const { description, ...rules } = schema
  if (!schema.type || schema.allOf || schema.anyOf || schema.$ref)
    return { anyOf: [rules, { type: 'null' }], ...(description !== undefined && { description }) }
  const adding = (values: unknown, value: unknown): unknown[] => [...new Set([values, value].flat())]
  return { ...schema, type: adding(schema.type, 'null'), ...('enum' in schema && { enum: adding(schema.enum, null) }) }
}

function compiles(schema: Fields): boolean {
  try {
    compileSchema(schema)
    return true
  } catch {
    return false
  }
}
