import { isRecord } from '../core/json.js'
import { kindOf, listOf, mapValues, type SchemaNode, words } from './keywords.js'
import { jsonFormOf, nativeType } from './native.js'

/** The parts of a Zod 3, Zod 4 or Valibot schema, under common names. */
interface Parts {
  /** In lower case, with no prefix and no underscore. */
  readonly type: string
  readonly description?: unknown
  /** What a wrapper, a list, a set or a map holds. */
  readonly inner?: unknown
  readonly key?: unknown
  readonly fields?: unknown
  /** The branches of a union or an intersection, or the items of a tuple. */
  readonly members?: unknown
  readonly values?: unknown
  /** It coerces or replaces what does not fit, so it takes any value. */
  readonly lenient?: unknown
}

const PRIMITIVES = words('string number boolean null')
const OBJECTS = words('object looseobject strictobject objectwithrest')
const TUPLES = words('tuple loosetuple stricttuple tuplewithrest')
const UNIONS = words('union discriminatedunion variant')
const WRAPPERS = words(
  'optional exactoptional undefinedable default prefault readonly branded effects pipe pipeline lazy nonoptional nonnullable nonnullish',
)

let outlines = 0

/**
 * The fields and types of a Zod or Valibot schema, for where the library gives no JSON Schema. It has no bounds or
 * formats, so it allows all that the schema allows. Of any other library's schema it is `{}`.
 */
export function outlineOf(root: unknown): SchemaNode {
  const open = new Map<unknown, string | undefined>()
  const $defs: SchemaNode = {}
  let recursions = 0

  function visit(schema: unknown): SchemaNode {
    // A lazy schema may build a new schema each time, so recursion is detected by its getter function.
    const identity = getterOf(schema) ?? schema
    if (open.has(identity)) {
      open.set(identity, open.get(identity) ?? `node${recursions++}`)
      return { $ref: `#/$defs/${open.get(identity)}` }
    }
    open.set(identity, undefined)
    const parts = partsOf(schema)
    const { description } = parts
    const node = {
      ...(!parts.lenient && nodeOf(parts, visit)),
      ...(typeof description === 'string' && { description }),
    }
    const name = open.get(identity)
    open.delete(identity)
    if (name) $defs[name] = node
    return node
  }

  let outline: SchemaNode
  try {
    outline = visit(root)
  } catch {
    // A lazy schema may not be ready yet, or may build new schemas without end.
    return {}
  }
  // With an `$id`, the references hold even when the outline is put inside another schema.
  return recursions > 0 ? { ...outline, $id: `outline-${outlines++}`, $defs } : outline
}

function nodeOf(parts: Parts, visit: (schema: unknown) => SchemaNode): SchemaNode {
  const { type, inner, key, fields, values } = parts
  const members = () => listOf(parts.members).map(visit)
  const native = nativeType(type)
  if (native) return jsonFormOf(native, visit(inner), visit(key))
  if (PRIMITIVES.has(type)) return { type }
  if (WRAPPERS.has(type)) return visit(inner)
  if (type === 'nullable' || type === 'nullish') return { anyOf: [visit(inner), { type: 'null' }] }
  if (type === 'array') return { type, items: visit(inner) }
  if (type === 'record') return { type: 'object', additionalProperties: visit(inner) }
  if (type === 'intersection' || type === 'intersect') return { allOf: members() }
  if (UNIONS.has(type)) return { anyOf: members() }
  if (TUPLES.has(type)) return { type: 'array', prefixItems: members() }
  if (OBJECTS.has(type) && isRecord(fields)) {
    const required = Object.keys(fields).filter((name) => isRequired(fields[name]))
    return { type: 'object', properties: mapValues(fields, visit), ...(required.length > 0 && { required }) }
  }
  const kinds = [...new Set(listOf(values).map(kindOf))]
  if (kinds.length === 0 || !kinds.every((kind) => PRIMITIVES.has(kind))) return {}
  return { type: kinds.length === 1 ? kinds[0] : kinds, enum: values }
}

function isRequired(schema: unknown): boolean {
  const { type, inner, members, values, lenient } = partsOf(schema)
  if (lenient || /^(optional|exactoptional|nullish|default|prefault|lazy)$/.test(type)) return false
  if (WRAPPERS.has(type) || type === 'nullable') return isRequired(inner)
  if (UNIONS.has(type)) return listOf(members).every(isRequired)
  if (values) return !listOf(values).includes(undefined)
  return /string|number|boolean|array|record|object|tuple/.test(type) || nativeType(type) !== undefined
}

function definitionOf(schema: unknown): SchemaNode {
  if (!isRecord(schema)) return {}
  const definition = isRecord(schema._zod) ? schema._zod.def : (schema._def ?? schema)
  return isRecord(definition) ? definition : {}
}

function getterOf(schema: unknown): ((input?: unknown) => unknown) | undefined {
  return definitionOf(schema).getter as ReturnType<typeof getterOf>
}

function partsOf(schema: unknown): Parts {
  if (!isRecord(schema)) return { type: '' }
  const def = definitionOf(schema)
  const type = String(def.typeName ?? def.type)
    .replace(/^Zod|_/g, '')
    .toLowerCase()
  const getter = getterOf(schema)
  // A Valibot getter that takes the input may return a different schema for each input.
  const lazy = getter?.length === 0 ? getter() : undefined
  if (schema.kind === 'schema') {
    return {
      type,
      description: listOf(def.pipe)
        .filter(isRecord)
        .findLast((step) => step.type === 'description')?.description,
      inner: def.wrapped ?? def.item ?? def.value ?? lazy,
      key: def.key,
      fields: def.entries,
      members: def.options ?? def.items,
      values: type === 'literal' ? [def.literal] : type === 'picklist' || type === 'enum' ? def.options : undefined,
      lenient: 'fallback' in def,
    }
  }
  return {
    type,
    description: schema.description,
    // In Zod 3, `type` is what an array or a brand holds.
    inner: def.innerType ?? def.element ?? def.valueType ?? def.schema ?? def.in ?? lazy ?? def.type,
    key: def.keyType,
    fields: typeof def.shape === 'function' ? def.shape() : def.shape,
    members: def.options ?? def.items ?? [def.left, def.right],
    values: type === 'literal' ? (def.values ?? [def.value]) : type === 'enum' ? enumValuesOf(def) : undefined,
    lenient: def.coerce || (isRecord(def.effect) && def.effect.type === 'preprocess'),
  }
}

function enumValuesOf({ values, entries }: SchemaNode): unknown {
  return isRecord(entries) ? Object.values(entries) : values
}
