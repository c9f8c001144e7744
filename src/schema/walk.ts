import { isRecord } from '../core/json.js'
import { kindOf, listOf, type SchemaNode } from './keywords.js'
import { isPlainObject } from './native.js'
import { referredTo } from './pointer.js'

/** The result of matching a value against a subschema. `value` is the same object if nothing in it was changed. */
export interface Match {
  readonly value: unknown
  /** `exact`: types, constants and fields agree. `partial`: it is this kind of value, with faults. */
  readonly fit: 'exact' | 'partial' | 'none'
}

/** The hooks with which a walk changes the value. */
export interface Visitor {
  /** Called for each node, before the value's parts are read. */
  before(value: unknown, node: SchemaNode): unknown
  /** Called once the value's parts are read. */
  after?(match: Match, node: SchemaNode): Match
  /** Picks from the branches of a union that fit exactly, if each of them changed the value. */
  choose(results: readonly Match[]): Match | undefined
  /** Whether to leave out an optional field that is null and must not be. */
  readonly dropsNull?: boolean
}

/**
 * Walks a value beside its schema, whose references must be plain. The given value is never changed. This looks only
 * at the structure, so the real schema must still check the result.
 */
export function walkValue(root: SchemaNode, input: unknown, visitor: Visitor): unknown {
  // Without this, a recursive union would take exponential time.
  const referred = new Map<unknown, Map<unknown, Match>>()

  function read(given: unknown, node: unknown): Match {
    if (!isRecord(node)) return { value: given, fit: node === false ? 'none' : 'exact' }
    if (given === null && node.nullable === true) return { value: given, fit: 'exact' }
    const value = visitor.before(given, node)
    if (!allowsValue(node, value)) return { value: given, fit: 'none' }
    let match: Match = { value, fit: 'exact' }
    if (Array.isArray(value)) match = readItems(value, node)
    else if (isPlainObject(value)) match = readFields(value, node)
    if (node.$ref) match = both(match, readReferred(match.value, node.$ref))
    for (const part of listOf(node.allOf)) match = both(match, read(match.value, part))
    for (const union of [node.anyOf, node.oneOf]) {
      if (Array.isArray(union)) match = both(match, readUnion(match.value, union))
    }
    return visitor.after?.(match, node) ?? match
  }

  function readReferred(value: unknown, reference: unknown): Match {
    const known = referred.get(reference) ?? new Map<unknown, Match>()
    referred.set(reference, known)
    if (!known.has(value)) {
      // A reference that leads back to itself finds this entry, and ends.
      known.set(value, { value, fit: 'none' })
      known.set(value, read(value, referredTo(reference, root)))
    }
    return known.get(value) as Match
  }

  function readUnion(value: unknown, branches: readonly unknown[]): Match {
    const results = branches
      .filter((branch) => !hasWrongTag(branch, value))
      .map((branch) => read(value, branch))
      .filter(({ fit }) => fit !== 'none')
    const exact = results.filter(({ fit }) => fit === 'exact')
    if (exact.some((match) => match.value === value)) return { value, fit: 'exact' }
    // With one possible branch, its changes are kept, so that an error names only the faults that remain.
    const chosen = results.length === 1 ? results[0] : exact.length > 0 ? visitor.choose(exact) : undefined
    return chosen ?? { value, fit: results.length > 0 ? 'partial' : 'none' }
  }

  /** A field with one allowed text, such as `kind`, tells the branches of a union apart. */
  function hasWrongTag(branch: unknown, value: unknown): boolean {
    const node = isRecord(branch) && branch.$ref ? referredTo(branch.$ref, root) : branch
    if (!isRecord(node) || !isRecord(node.properties) || !isRecord(value)) return false
    return Object.entries(node.properties).some(([name, field]) => {
      const [tag, other] = isRecord(field) ? listOf(field.enum ?? [field.const]) : []
      return typeof tag === 'string' && other === undefined && typeof value[name] === 'string' && value[name] !== tag
    })
  }

  function readItems(items: readonly unknown[], node: SchemaNode): Match {
    const [tuple, rest] = Array.isArray(node.items)
      ? [node.items, node.additionalItems]
      : [listOf(node.prefixItems), node.items]
    const results = items.map((item, index) => read(item, tuple[index] ?? rest))
    const changed = results.some(({ value }, index) => value !== items[index])
    return {
      value: changed ? results.map(({ value }) => value) : items,
      fit: results.every(({ fit }) => fit === 'exact') ? 'exact' : 'partial',
    }
  }

  function readFields(fields: Record<string, unknown>, node: SchemaNode): Match {
    const properties = isRecord(node.properties) ? node.properties : {}
    const required = listOf(node.required)
    // The patterns may be untrusted and slow, so they are not run here.
    const others = node.patternProperties ? true : node.additionalProperties
    const changes = new Map<string, unknown>()
    let exact = required.every((name) => Object.hasOwn(fields, String(name)))
    // Fields that no schema describes cannot change, and wrong input may have a huge number of them.
    const names = isRecord(others)
      ? Object.keys(fields)
      : Object.keys(properties).filter((name) => Object.hasOwn(fields, name))
    for (const name of names) {
      const given = fields[name]
      const declared = Object.hasOwn(properties, name)
      const { value, fit } = read(given, declared ? properties[name] : others)
      const isDropped = visitor.dropsNull && given === null && fit !== 'exact' && declared && !required.includes(name)
      if (isDropped || value !== given) changes.set(name, isDropped ? undefined : value)
      exact &&= isDropped || fit === 'exact'
    }
    exact &&= others !== false || names.length === Object.keys(fields).length
    return { value: changes.size > 0 ? withChanges(fields, changes) : fields, fit: exact ? 'exact' : 'partial' }
  }

  return read(input, root).value
}

/** A copy in which each changed field has its new value, or is left out if it has none. */
function withChanges(fields: Record<string, unknown>, changes: ReadonlyMap<string, unknown>): Record<string, unknown> {
  const copy = { ...fields }
  for (const [name, value] of changes) {
    if (value === undefined) delete copy[name]
    else copy[name] = value
  }
  return copy
}

function both(first: Match, second: Match): Match {
  return first.fit === 'exact' || second.fit === 'none' ? second : { value: second.value, fit: first.fit }
}

/** Whether the node's own `type`, `const` and `enum` allow the value. */
export function allowsValue(node: SchemaNode, value: unknown): boolean {
  const kind = kindOf(value)
  const isType = (type: unknown) => type === kind || (type === 'integer' && Number.isInteger(value))
  if (node.type && ![node.type].flat().some(isType)) return false
  // Zod 3 writes "nothing" in this way, in the union of an optional value.
  if (isRecord(node.not) && Object.keys(node.not).length === 0) return false
  const allowed = 'const' in node ? [node.const] : node.enum
  if (!Array.isArray(allowed)) return true
  return kind === 'object' || kind === 'array' ? allowed.some((one) => kindOf(one) === kind) : allowed.includes(value)
}
