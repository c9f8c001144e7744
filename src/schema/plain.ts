import { validate } from '@cfworker/json-schema'
import { messageOf, ToolyardError } from '../core/errors.js'
import { isRecord, nestsDeeperThan } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { explain } from './explain.js'
import { type Checked, type CompiledSchema, refuse, refuseUnchecked } from './issues.js'
import { type Prepared, prepare } from './prepare.js'
import { isStandard } from './standard.js'

interface PlainSchema extends CompiledSchema {
  check(value: unknown): Checked
}

/** More faults than any message shows. */
const MANY = 1000

const plainSchemas = new WeakMap<object, PlainSchema>()

export function compilePlain(schema: object): PlainSchema {
  const known = plainSchemas.get(schema)
  if (known) return known
  try {
    const text = textOf(schema)
    const prepared = prepare(text)
    const compiled: PlainSchema = { json: JSON.parse(text), check: (value) => check(prepared, value) }
    plainSchemas.set(schema, compiled)
    return compiled
  } catch (cause) {
    throw new ToolyardError('invalid-option', `not a valid schema: ${messageOf(cause).split('\n')[0]}`, { cause })
  }
}

function textOf(schema: unknown): string {
  if (!isRecord(schema) || Object.prototype.toString.call(schema) !== '[object Object]') {
    throw new Error('expected a JSON Schema object, or a Standard Schema such as a Zod one')
  }
  const fields = [...Object.values(schema), ...Object.values(schema.properties ?? {})]
  if (fields.some(isStandard)) throw new Error('its fields are schemas of a library: wrap them, as in z.object({ … })')
  if (nestsDeeperThan(schema, LIMITS.payloadNesting)) {
    throw new Error(`it is circular, or nests deeper than ${LIMITS.payloadNesting} levels`)
  }
  return JSON.stringify(schema)
}

function check(prepared: Prepared, value: unknown): Checked {
  try {
    return validateJson(prepared, value, value)
  } catch (fault) {
    try {
      // The validator throws at what JSON leaves out, such as a field that is undefined.
      if (!(fault instanceof RangeError))
        return validateJson(prepared, JSON.parse(JSON.stringify(value) ?? 'null'), value)
      // It also overflows the stack with a huge number of faults. A part of the value shows the first ones.
      const checked = validateJson(prepared, partOf(value, prepared.names), value)
      return checked.ok ? refuseUnchecked(fault) : checked
    } catch (error) {
      return refuseUnchecked(error)
    }
  }
}

function validateJson(prepared: Prepared, json: unknown, value: unknown): Checked {
  const { root, draft, lookup, unique } = prepared
  try {
    unique?.findIn(json)
    const first = validate(json, root, draft, lookup, true)
    if (first.valid) return { ok: true, value }
    try {
      const errors = first.errors.length > MANY ? first.errors : validate(json, root, draft, lookup, false).errors
      return refuse(explain(errors, prepared, json))
    } catch {
      // A list of every fault of a huge value overflows the stack.
      return refuse(explain(first.errors, prepared, json))
    }
  } finally {
    unique?.forget()
  }
}

/** The value with only the first fields of each object, and those that the schema names. */
function partOf(value: unknown, names: ReadonlySet<string>): unknown {
  if (Array.isArray(value)) return value.map((item) => partOf(item, names))
  if (!isRecord(value)) return value
  const kept = Object.keys(value).filter((name, index) => index < MANY || names.has(name))
  return Object.fromEntries(kept.map((name) => [name, partOf(value[name], names)]))
}
