import { isRecord } from '../core/json.js'
import { keep, listOf, mapSubschemas, type SchemaNode, words } from './keywords.js'
import { keysOf, referredTo } from './pointer.js'

const REFERENCES = ['$ref', '$dynamicRef', '$recursiveRef']
const REPLACED = words(
  '$ref $dynamicRef $recursiveRef $id id $anchor $dynamicAnchor $recursiveAnchor $defs definitions',
)
/** The base of a schema that has no `$id`. It is never fetched. */
const BASE = 'schema://root/'
/** Each dynamic scope needs its own copy of a definition, and scopes can multiply. */
const MOST_SCOPES = 64

/** For each dynamic anchor, the outermost schema that has declared it. `$recursiveAnchor` has the empty name. */
interface Scope {
  readonly anchors: ReadonlyMap<string, SchemaNode>
  /** The name in `$defs` of each schema that is referred to from this scope. */
  readonly names: Map<unknown, string>
  readonly inner: Map<string, Scope>
}

/**
 * An equivalent schema in which every reference is `#/$defs/name`. Anchors, `$id`, `$dynamicRef` and `$recursiveRef`
 * are resolved here, so no other code must know them. A reference to nothing is kept, and still points to nothing.
 */
export function withPlainReferences(root: SchemaNode): SchemaNode {
  const { bases, targets, dynamicAnchors } = indexOf(root)
  const definitions = new Map<string, { target: unknown; base: string; scope: Scope }>()
  let scopes = 0

  function enter(scope: Scope, base: string): Scope {
    const added = [...(dynamicAnchors.get(base) ?? [])].filter(([name]) => !scope.anchors.has(name))
    if (added.length === 0) return scope
    if (!scope.inner.has(base) && scopes++ < MOST_SCOPES) scope.inner.set(base, scopeOf([...scope.anchors, ...added]))
    return scope.inner.get(base) ?? scope
  }

  function refer(keyword: string, reference: string, from: string, scope: Scope): string | undefined {
    const [base, fragment] = split(reference, from)
    const resource = targets.get(base)
    let target = targets.get(`${base}#${fragment}`) ?? (resource && referredTo(`#${fragment}`, resource))
    // Generators often write a pointer from the root, even below an `$id`.
    target ??= reference.startsWith('#/') ? referredTo(reference, root) : undefined
    if (keyword !== '$ref' && dynamicAnchors.get(base)?.has(fragment)) target = scope.anchors.get(fragment) ?? target
    if (target === undefined) return undefined
    let name = scope.names.get(target)
    if (name === undefined) {
      name = (keysOf(`#${fragment}`).at(-1) ?? fragment).replace(/[^\w.-]/g, '_') || 'root'
      while (definitions.has(name)) name += `_${definitions.size}`
      scope.names.set(target, name)
      definitions.set(name, { target, base, scope })
    }
    return `#/$defs/${name}`
  }

  function copy(node: unknown, outerBase: string, outerScope: Scope): unknown {
    if (!isRecord(node)) return node
    const base = bases.get(node) ?? outerBase
    const scope = enter(outerScope, base)
    const own = keep(node, (keyword) => !REPLACED.has(keyword))
    const result = mapSubschemas(own, (inner) => copy(inner, base, scope))
    for (const keyword of REFERENCES) {
      const reference = node[keyword]
      if (typeof reference !== 'string') continue
      const $ref = refer(keyword, reference, base, scope)
      if ($ref === undefined) result[keyword] = reference
      else if (result.$ref) result.allOf = [...listOf(result.allOf), { $ref }]
      else result.$ref = $ref
    }
    return result
  }

  const result = copy(root, BASE, scopeOf([])) as SchemaNode
  const $defs: [string, unknown][] = []
  // Copying a definition can add more, which this loop then reaches.
  for (const [name, { target, base, scope }] of definitions) $defs.push([name, copy(target, base, scope)])
  return $defs.length > 0 ? { ...result, $defs: Object.fromEntries($defs) } : result
}

function scopeOf(anchors: [string, SchemaNode][]): Scope {
  return { anchors: new Map(anchors), names: new Map(), inner: new Map() }
}

function indexOf(root: SchemaNode) {
  const bases = new Map<SchemaNode, string>()
  const targets = new Map<string, SchemaNode>([[BASE, root]])
  const dynamicAnchors = new Map<string, Map<string, SchemaNode>>()

  function visit(node: unknown, outerBase: string): void {
    if (!isRecord(node)) return
    // Only in draft 4 does `id` change the base. Elsewhere it is just a name, which Zod writes.
    const id = node.$id ?? (/draft-04/.test(String(root.$schema)) ? node.id : undefined)
    if (id === undefined && typeof node.id === 'string') targets.set(split(node.id, outerBase).join('#'), node)
    const [base, idAnchor] = typeof id === 'string' ? split(id, outerBase) : [outerBase]
    bases.set(node, base)
    if (!targets.has(base)) targets.set(base, node)
    for (const anchor of [idAnchor, node.$anchor, node.$dynamicAnchor]) {
      if (anchor) targets.set(`${base}#${anchor}`, node)
    }
    const dynamic = node.$recursiveAnchor === true && targets.get(base) === node ? '' : node.$dynamicAnchor
    if (typeof dynamic === 'string')
      dynamicAnchors.set(base, (dynamicAnchors.get(base) ?? new Map()).set(dynamic, node))
    mapSubschemas(node, (inner) => visit(inner, base))
  }

  visit(root, BASE)
  return { bases, targets, dynamicAnchors }
}

/** A reference as an absolute address and a fragment. */
function split(reference: string, base: string): [string, string] {
  const [address = '', ...fragment] = reference.split('#')
  return [address ? (URL.parse(address, base)?.href ?? address) : base, fragment.join('#')]
}
