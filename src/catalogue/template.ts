import { ToolyardError } from '../core/errors.js'
import { asText, isRecord, type Json, type JsonObject } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { referredTo } from '../schema/pointer.js'

/** Braces around a quote, a colon or a line break are an example of JSON, and stay as they are. */
const PLACEHOLDER = /\{\{([^{}"':\r\n]+)\}\}/g
const INDEX = /^\d+$/

/**
 * Fills each `{{field}}` once, so a value that looks like a placeholder stays text. A missing field becomes empty text.
 */
export function fillTemplate(template: string, input: Json): string {
  let size = template.length
  return template.replace(PLACEHOLDER, (placeholder, inside: string) => {
    const path = inside.trim()
    if (!path) return placeholder
    const value = fieldOf(input, path) ?? path.split('.').reduce<Json | undefined>(fieldOf, input)
    const text = value === undefined ? '' : asText(value)
    size += text.length - placeholder.length
    if (size <= LIMITS.payloadSize) return text
    throw new ToolyardError('too-large', `The filled prompt is longer than ${LIMITS.payloadSize} characters.`)
  })
}

/** Throws `invalid-option` for the first placeholder that is not a field of the input's JSON Schema. */
export function checkTemplate(template: string, inputSchema: JsonObject): void {
  const paths = new Set(Array.from(template.matchAll(PLACEHOLDER), ([, inside = '']) => inside.trim()))
  const alternatives = alternativesOf([inputSchema], inputSchema)
  const fields = new Set(alternatives.flatMap(({ properties }) => Object.keys(properties ?? {})))
  for (const path of paths) {
    if (!path || fields.has(path) || allows(inputSchema, path.split('.'))) continue
    const known = fields.size > 0 ? `Its fields are: ${[...fields].join(', ')}.` : 'It has no fields.'
    const message = `The prompt names {{${path.slice(0, LIMITS.idLength)}}}, which is not in the tool's input. ${known}`
    throw new ToolyardError('invalid-option', message)
  }
}

function fieldOf(value: Json | undefined, key: string): Json | undefined {
  if (Array.isArray(value)) return INDEX.test(key) ? value[Number(key)] : undefined
  return isRecord(value) && Object.hasOwn(value, key) ? (value[key] as Json) : undefined
}

function allows(root: JsonObject, keys: readonly string[]): boolean {
  if (keys.length > LIMITS.nesting || keys.includes('')) return false
  const below = (schemas: readonly Json[], key: string): Json[] =>
    alternativesOf(schemas, root).flatMap((form) => schemasUnder(form, key))
  return keys.reduce(below, [root]).some((schema) => schema !== false)
}

/** The schemas, and those that they reach through `$ref`, `anyOf`, `oneOf` and `allOf`. */
function alternativesOf(schemas: readonly Json[], root: JsonObject): JsonObject[] {
  const found = new Set<Json | undefined>(schemas)
  const alternatives: JsonObject[] = []
  for (const schema of found) {
    if (schema === true) alternatives.push({})
    if (!isRecord(schema)) continue
    const { $ref, anyOf, oneOf, allOf, properties } = schema as JsonObject
    // A `$ref` that cannot be resolved allows any value.
    const target = typeof $ref === 'string' ? ((referredTo($ref, root) as Json | undefined) ?? true) : []
    const others = [target, anyOf ?? [], oneOf ?? [], allOf ?? []].flat()
    for (const other of others) found.add(other)
    if (others.length === 0 || properties) alternatives.push(schema as JsonObject)
  }
  return alternatives
}

/** An object that lists its fields is taken to have no others, unless it says so. */
function schemasUnder(form: JsonObject, key: string): Json[] {
  const { type, properties, additionalProperties, patternProperties, prefixItems, items } = form
  const mayBe = (wanted: string): boolean => type === undefined || [type].flat().includes(wanted)
  const listed = fieldOf(properties, key)
  if (listed !== undefined) return [listed]
  if (INDEX.test(key) && mayBe('array') && !properties)
    return [fieldOf(prefixItems ?? (Array.isArray(items) ? items : []), key) ?? items ?? true]
  if (!mayBe('object')) return []
  return [...Object.values(patternProperties ?? {}), additionalProperties ?? !properties]
}
