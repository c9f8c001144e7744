import type { StandardSchemaV1 } from '@standard-schema/spec'
import { messageOf } from '../core/errors.js'
import type { Json, JsonObject } from '../core/json.js'
import { isStandard } from './describe.js'
import type { CompiledSchema, Issue } from './issues.js'
import { compilePlain } from './plain.js'
import { withPlainReferences } from './references.js'
import { repairInput } from './repair.js'
import { compileStandard } from './standard.js'

export { type Checked, type CompiledSchema, describeIssues, type Issue } from './issues.js'

/** The second form accepts other packages' interfaces, which have no index signature. */
export type JsonSchema = { readonly '~standard'?: never } & (
  | { readonly [keyword: string]: unknown }
  | { readonly type?: unknown; readonly properties?: unknown; readonly $ref?: unknown; readonly anyOf?: unknown }
)

export type Schema<Value = unknown> = StandardSchemaV1<unknown, Value> | JsonSchema

/** What a schema gives once it has accepted a value. */
export type Infer<S> = S extends StandardSchemaV1 ? StandardSchemaV1.InferOutput<S> : Record<string, unknown>

/** What a schema accepts. */
export type InferInput<S> = S extends StandardSchemaV1 ? StandardSchemaV1.InferInput<S> : Record<string, unknown>

const standardSchemas = new WeakMap<object, CompiledSchema>()

/** Cached by identity. Throws `invalid-option` for what is no schema; `check` never throws. */
export function compileSchema(schema: Schema): CompiledSchema {
  if (!isStandard(schema)) return compilePlain(schema)
  const compiled = standardSchemas.get(schema) ?? compileStandard(schema)
  standardSchemas.set(schema, compiled)
  return compiled
}

/**
 * Repairs an invalid value if only one meaning is possible, and otherwise returns it. The result must be validated
 * again.
 */
export function repairNearMiss(schema: Schema, value: Json): Json {
  const { json, marked = json } = compileSchema(schema)
  return repairInput(withPlainReferences(marked), value)
}

/** For schemas that were read back from the journal. One that is broken accepts nothing. */
export function checkJson(schema: JsonObject, value: unknown): readonly Issue[] {
  try {
    const checked = compilePlain(schema).check(value)
    return checked.ok ? [] : checked.issues
  } catch (error) {
    return [{ path: '', message: messageOf(error) }]
  }
}
