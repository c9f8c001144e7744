import { dereference, type Schema as Node } from '@cfworker/json-schema'
import { isRecord } from '../core/json.js'
import { quote } from './faults.js'
import { FORMATS } from './formats.js'
import { HOLDS_LIST, HOLDS_NAMED, HOLDS_ONE, normaliseBounds, words } from './keywords.js'
import { unicodePattern } from './pattern.js'
import { withPlainReferences } from './references.js'

/** A private copy of a JSON Schema, in the one dialect that the validator reads. */
export interface Prepared {
  readonly root: Node
  /** So it is before draft 2019. The drafts' other differences are normalised. */
  readonly ignoresRefSiblings: boolean
  /** Whether it has `unevaluatedProperties` or `unevaluatedItems`. */
  readonly tracksEvaluated: boolean
  readonly lookup: Record<string, Node | boolean>
  /** The messages of the `not` rules that were added to the copy. */
  readonly messages: ReadonlyMap<unknown, string>
  readonly patterns: ReadonlyMap<unknown, RegExp>
  readonly choices: ReadonlyMap<Node, readonly Choices[]>
}

/** What a `const` or an `enum` allows. */
interface Choices {
  readonly expected: string
  readonly values: ReadonlySet<unknown>
  readonly hasObjects: boolean
}

/** More choices than fit in any message. */
const MOST_QUOTED = 300
const TYPES = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null']
const NUMBERS = words(
  'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties',
)

/** Throws at the first keyword that makes no sense, and names its place. */
export function prepare(text: string): Prepared {
  // The validator knows only `$ref`.
  const isDynamic = /"\$(dynamicRef|dynamicAnchor|recursiveRef)":"/.test(text)
  const root: Node = isDynamic ? withPlainReferences(JSON.parse(text)) : JSON.parse(text)
  // Indexing every subschema by URL is most of the cost, and only references need it.
  const lookup = isDynamic || text.includes('"$ref"') ? dereference(root) : {}
  const ignoresRefSiblings = !isDynamic && /draft-0[467]/.test(String(root.$schema))
  const seen = new Set<unknown>()
  const messages = new Map<unknown, string>()
  const patterns = new Map<unknown, RegExp>()
  const choices = new Map<Node, Choices[]>()

  function visit(value: unknown, at: string): void {
    if (typeof value === 'boolean' || seen.has(value)) return
    if (!isRecord(value)) throw new Error(`${at} must be a schema, not ${JSON.stringify(value)}`)
    seen.add(value)
    const node: Node = value
    normaliseBounds(node)
    for (const keyword of Object.keys(node)) visitKeyword(node, keyword, at ? `${at}.${keyword}` : keyword)
    // A dynamic reference that is still here points to nothing, so no value can be shown to fit it.
    for (const keyword of ['$dynamicRef', '$recursiveRef']) {
      if (typeof node[keyword] !== 'string') continue
      const anything = {}
      messages.set(anything, `could not be checked: the schema's ${keyword} "${node[keyword]}" points to nothing`)
      replace(node, keyword, { not: anything })
    }
    const own = node.nullable === true ? allowNull(node) : node
    if ('const' in own || own.enum) choices.set(own, choicesOf(own))
  }

  function compile(source: string, at: string): string {
    const pattern = unicodePattern(source, at)
    patterns.set(pattern, new RegExp(pattern, 'u'))
    return pattern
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
        node[keyword] = Object.fromEntries(entries.map(([name, inner]) => [compile(name, at), inner as Node]))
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
      node.pattern = compile(value, at)
    } else if (keyword === 'format') {
      if (!Object.hasOwn(FORMATS, String(value))) delete node.format
    } else if (keyword === '$ref') {
      const target = (lookup as Prepared['lookup'])[node.__absolute_ref__ ?? '']
      if (target === undefined) throw wrong('a reference to a part of this schema')
      visit(target, String(value))
    }
  }

  visit(root, '')
  const tracksEvaluated = /"unevaluated(Properties|Items)":/.test(text)
  return { root, ignoresRefSiblings, tracksEvaluated, lookup, messages, patterns, choices }
}

function choicesOf(node: Node): Choices[] {
  const of = (values: readonly unknown[], prefix: string): Choices => ({
    expected: prefix + values.slice(0, MOST_QUOTED).map(quote).join(', '),
    values: new Set(values),
    hasObjects: values.some((value) => typeof value === 'object' && value !== null),
  })
  return [...('const' in node ? [of([node.const], '')] : []), ...(node.enum ? [of(node.enum, 'one of ')] : [])]
}

function replace(node: Node, keyword: string, rule: Node): void {
  delete node[keyword]
  node.allOf = [...(node.allOf ?? []), rule]
}

/** OpenAPI's `nullable`. It changes the node in place, because references already point at it, and returns its old keywords. */
function allowNull(node: Node): Node {
  const otherwise = Object.defineProperties({}, Object.getOwnPropertyDescriptors(node))
  for (const keyword of Object.keys(node)) delete node[keyword]
  Object.assign(node, { if: { type: 'null' }, else: otherwise })
  return otherwise
}
