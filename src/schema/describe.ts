import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec'
import { messageOf } from '../core/errors.js'
import type { JsonObject } from '../core/json.js'
import type { CompiledSchema } from './issues.js'
import type { SchemaNode } from './keywords.js'
import { NATIVE, nativeType } from './native.js'
import { outlineOf } from './outline.js'

interface ZodSite {
  readonly zodSchema: { readonly _zod: { readonly def: { readonly type: string } } }
  readonly jsonSchema: SchemaNode
}

interface ValibotSite {
  readonly valibotSchema: { readonly type: string }
  readonly jsonSchema: SchemaNode
}

/**
 * Converter options for each library: write native types in their JSON form, and allow any value for other such types.
 */
const OPTIONS: Record<string, Record<string, unknown>> = {
  zod: {
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }: ZodSite) {
      const { type } = zodSchema._zod.def
      if (nativeType(type)) Object.assign(jsonSchema, outlineOf(zodSchema))
      // `z.preprocess` does its own conversion, from any value.
      else if (type === 'pipe' && jsonSchema[NATIVE] && !outlineOf(zodSchema)[NATIVE]) {
        for (const keyword of Object.keys(jsonSchema)) if (keyword !== 'description') delete jsonSchema[keyword]
      }
    },
  },
  valibot: {
    errorMode: 'ignore',
    overrideSchema: ({ valibotSchema, jsonSchema }: ValibotSite) =>
      nativeType(valibotSchema.type) && { ...jsonSchema, ...outlineOf(valibotSchema) },
  },
  arktype: { fallback: ({ base }: { base: unknown }) => base },
}

/** Stands for a schema that has no JSON form. */
export const UNDESCRIBED: JsonObject = { type: 'object', properties: {}, additionalProperties: true }

const TARGETS = ['draft-2020-12', 'draft-07']

let warned = false

export function isStandard(schema: unknown): schema is StandardSchemaV1 {
  return typeof (schema as Partial<StandardSchemaV1> | null | undefined)?.['~standard']?.validate === 'function'
}

/** The JSON Schema of what a Standard Schema takes. */
export function describeStandard(schema: StandardSchemaV1): Pick<CompiledSchema, 'json' | 'marked'> {
  const { vendor, jsonSchema }: StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props> = schema['~standard']
  const isKnownLibrary = vendor === 'zod' || vendor === 'valibot'
  let cause = 'it does not implement Standard JSON Schema'
  for (const target of TARGETS) {
    if (!jsonSchema) break
    try {
      const { $schema: _, ...json } = jsonSchema.input({ target, libraryOptions: OPTIONS[vendor] })
      const forms = formsOf(json)
      // Only these libraries' converters add the `NATIVE` keyword. In a client's schema, it must be ignored.
      return isKnownLibrary ? forms : { json: forms.json }
    } catch (error) {
      cause = messageOf(error)
    }
  }
  const outline = isKnownLibrary ? outlineOf(schema) : {}
  const outlined = Object.keys(outline).length > 0
  if (!warned) {
    warned = true
    const told = outlined ? 'is told only the names and types of its fields' : 'cannot be told its fields'
    process.emitWarning(
      `A ${vendor} schema is enforced, but the model ${told}: ${cause}. Use Zod 4 ("zod", not "zod/mini"), wrap a ` +
        'Valibot schema in toStandardJsonSchema() from @valibot/to-json-schema, or give a plain JSON Schema.',
      { code: 'TOOLYARD_NO_JSON_SCHEMA' },
    )
  }
  return outlined ? formsOf(outline) : { json: UNDESCRIBED }
}

/** The JSON Schema of what a Standard Schema gives, if its library can say. */
export function describeOutput(schema: StandardSchemaV1): JsonObject | undefined {
  const { vendor, jsonSchema }: StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props> = schema['~standard']
  for (const target of TARGETS) {
    try {
      const { $schema: _, ...json } = jsonSchema?.output({ target, libraryOptions: OPTIONS[vendor] }) ?? {}
      return jsonSchema && formsOf(json).json
    } catch {
      // The library may know the next draft.
    }
  }
  return undefined
}

function formsOf(schema: SchemaNode): Pick<CompiledSchema, 'json' | 'marked'> {
  // Converters leave native values in bounds and defaults.
  const text = JSON.stringify(schema, (keyword, value: unknown) => {
    if (typeof value === 'bigint') return /imum$|^multipleOf$/.test(keyword) ? Number(value) : String(value)
    return value instanceof Set || value instanceof Map ? undefined : value
  })
  if (!text.includes(NATIVE)) return { json: JSON.parse(text) }
  return {
    json: JSON.parse(text, (keyword, value) => (keyword === NATIVE ? undefined : value)),
    marked: JSON.parse(text),
  }
}
