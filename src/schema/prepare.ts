import { dereference, format, type Schema as Node, type SchemaDraft } from '@cfworker/json-schema'
import { isRecord } from '../core/json.js'
import { HOLDS_LIST, HOLDS_NAMED, HOLDS_ONE, normaliseBounds, words } from './keywords.js'
import { unicodePattern } from './pattern.js'
import { withPlainReferences } from './references.js'
import { REPEATED, UniqueItems } from './unique.js'

/** A private copy of a JSON Schema, in the one dialect that the validator reads. */
export interface Prepared {
  readonly root: Node
  readonly draft: SchemaDraft
  readonly lookup: Record<string, Node | boolean>
  /** The messages of the `not` rules that were added to the copy. */
  readonly messages: ReadonlyMap<unknown, string>
  /** Every field name that the schema mentions. */
  readonly names: ReadonlySet<string>
  readonly unique?: UniqueItems
}

const TYPES = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null']
const NUMBERS = words(
  'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties',
)

/** Throws at the first keyword that makes no sense, and names its place. */
export function prepare(text: string): Prepared {
  // The validator ignores `$dynamicRef`, and loses the scope of a `$recursiveRef` inside a union.
  const isDynamic = /"\$(dynamicRef|dynamicAnchor|recursiveRef)":"/.test(text)
  const root: Node = isDynamic ? withPlainReferences(JSON.parse(text)) : JSON.parse(text)
  // Indexing every subschema by URL is most of the cost, and only references need it.
  const lookup = isDynamic || text.includes('"$ref"') ? dereference(root) : {}
  // Before draft 2019, keywords beside a `$ref` are ignored. The drafts' other differences are normalised below.
  const draft = !isDynamic && /draft-0[467]/.test(String(root.$schema)) ? '7' : '2019-09'
  const seen = new Set<unknown>()
  const messages = new Map<unknown, string>()
  const names = new Set<string>()
  let unique: UniqueItems | undefined

  function visit(value: unknown, at: string): void {
    if (typeof value === 'boolean' || seen.has(value)) return
    if (!isRecord(value)) throw new Error(`${at} must be a schema, not ${JSON.stringify(value)}`)
    seen.add(value)
    const node: Node = value
    normaliseBounds(node)
    for (const keyword of Object.keys(node)) visitKeyword(node, keyword, at ? `${at}.${keyword}` : keyword)
    for (const name of [...Object.keys(node.properties ?? {}), ...(node.required ?? [])]) names.add(name)
    if (node.uniqueItems) {
      unique ??= new UniqueItems()
      messages.set(unique.repeats, REPEATED)
      replace(node, 'uniqueItems', unique.rule)
    }
    // A dynamic reference that is still here points to nothing, so no value can be shown to fit it.
    for (const keyword of ['$dynamicRef', '$recursiveRef']) {
      if (typeof node[keyword] !== 'string') continue
      const anything = {}
      messages.set(anything, `could not be checked: the schema's ${keyword} "${node[keyword]}" points to nothing`)
      replace(node, keyword, { not: anything })
    }
    if (node.nullable === true) allowNull(node)
  }

  function visitKeyword(node: Node, keyword: string, at: string): void {
    const value: unknown = node[keyword]
    const wrong = (expected: string) => new Error(`${at} must be ${expected}, not ${JSON.stringify(value)}`)
    if (value === null && keyword !== 'const') {
      // Serialisers write null for a keyword that is not set.
      delete node[keyword]
    } else if (keyword === 'type') {
      if (![value].flat().every((type) => TYPES.includes(type as string))) throw wrong(`one of ${TYPES.join(', ')}`)
    } else if (HOLDS_NAMED.has(keyword)) {
      if (!isRecord(value)) throw wrong('an object')
      const entries = Object.entries(value)
      for (const [name, inner] of entries) {
        if (keyword !== 'dependencies' || !Array.isArray(inner)) visit(inner, `${at}.${name}`)
      }
      if (keyword === 'patternProperties') {
        node[keyword] = Object.fromEntries(entries.map(([name, inner]) => [unicodePattern(name, at), inner as Node]))
      }
    } else if (HOLDS_LIST.has(keyword) || (keyword === 'items' && Array.isArray(value))) {
      if (!Array.isArray(value)) throw wrong('a list of schemas')
      for (const [index, inner] of value.entries()) visit(inner, `${at}[${index}]`)
    } else if (HOLDS_ONE.has(keyword)) {
      visit(value, at)
    } else if (NUMBERS.has(keyword)) {
      if (typeof value !== 'number') throw wrong('a number')
    } else if (keyword === 'required') {
      if (!Array.isArray(value) || value.some((name) => typeof name !== 'string')) throw wrong('a list of names')
    } else if (keyword === 'enum') {
      if (!Array.isArray(value)) throw wrong('a list')
    } else if (keyword === 'pattern') {
      if (typeof value !== 'string') throw wrong('a string')
      node.pattern = unicodePattern(value, at)
    } else if (keyword === 'format') {
      if (!Object.hasOwn(format, String(value))) delete node.format
    } else if (keyword === '$ref') {
      const target = (lookup as Prepared['lookup'])[node.__absolute_ref__ ?? '']
      if (target === undefined) throw wrong('a reference to a part of this schema')
      visit(target, String(value))
    }
  }

  visit(root, '')
  return { root, draft, lookup, messages, names, unique }
}

function replace(node: Node, keyword: string, rule: Node): void {
  delete node[keyword]
  node.allOf = [...(node.allOf ?? []), rule]
}

/** OpenAPI's `nullable`. It changes the node in place, because references already point at it. */
function allowNull(node: Node): void {
  const otherwise = Object.defineProperties({}, Object.getOwnPropertyDescriptors(node))
  for (const keyword of Object.keys(node)) delete node[keyword]
  Object.assign(node, { if: { type: 'null' }, else: otherwise })
}
