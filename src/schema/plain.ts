import { messageOf, ToolyardError } from '../core/errors.js'
import { isRecord, nestsDeeperThan } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { isStandard } from './describe.js'
import { issueOf } from './faults.js'
import { type Checked, type CompiledSchema, MAX_KEPT, refuse, refuseUnchecked } from './issues.js'
import { type Prepared, prepare } from './prepare.js'
import { type TimeLimited, timeLimitFor } from './time-limit.js'
import { Validation } from './validate.js'

interface PlainSchema extends CompiledSchema {
  check(value: unknown): Checked
}

const plainSchemas = new WeakMap<object, PlainSchema>()

export function compilePlain(schema: object): PlainSchema {
  const known = plainSchemas.get(schema)
  if (known) return known
  try {
    const text = textOf(schema)
    const prepared = prepare(text)
    const json = JSON.parse(text)
    const limited = timeLimitFor(json, false)
    const compiled: PlainSchema = { json, check: (value) => check(prepared, limited, value) }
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

function check(prepared: Prepared, limited: TimeLimited, value: unknown): Checked {
  function checkAs(json: unknown): Checked {
    // To learn that a value fits, one fault is enough to rule out a branch.
    if (new Validation(prepared, 1).faultsOf(json).length === 0) return { ok: true, value }
    return refuse(new Validation(prepared, MAX_KEPT).faultsOf(json).map((fault) => issueOf(fault, json)))
  }
  try {
    return limited(value, () => {
      try {
        return checkAs(value)
      } catch (error) {
        if (!(error instanceof TypeError)) throw error
        // The value holds what JSON leaves out, such as a field that is undefined.
        return checkAs(JSON.parse(JSON.stringify(value) ?? 'null'))
      }
    })
  } catch (error) {
    return refuseUnchecked(error)
  }
}
