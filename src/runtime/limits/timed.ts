import type { Awaitable } from '../../core/context.js'
import { ToolyardError } from '../../core/errors.js'
import { LIMITS } from '../../core/limits.js'
import { type Checked, refuseUnchecked } from '../../schema/issues.js'
import { compileSchema } from '../../schema/schema.js'
import type { Dependencies } from '../dependencies.js'

export class TimeLimit extends ToolyardError {
  constructor(what: string, ms: number) {
    super('timeout', `${what} took longer than ${ms} ms.`)
  }
}

/** Bounds the time that a user's rule takes. Most answer at once, and need no timer. */
export function timed<Value>(
  { clock }: Dependencies,
  what: string,
  work: () => Awaitable<Value>,
  ms: number = LIMITS.decisionMs,
): Value | Promise<Value> {
  const answer = work()
  if (typeof (answer as PromiseLike<Value> | undefined)?.then !== 'function') return answer as Value
  return new Promise((resolve, reject) => {
    const cancel = clock.after(ms, () => reject(new TimeLimit(what, ms)))
    Promise.resolve(answer).then(resolve, reject).finally(cancel)
  })
}

/** A schema that never answers refuses the value. */
export async function checkInTime(deps: Dependencies, schema: object, value: unknown): Promise<Checked> {
  try {
    return await timed(deps, 'The schema', () => compileSchema(schema).check(value))
  } catch (error) {
    return refuseUnchecked(error)
  }
}
