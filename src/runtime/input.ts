import type { Json } from '../core/json.js'
import type { Tool } from '../core/tool.js'
import type { Checked } from '../schema/issues.js'
import { repairNearMiss } from '../schema/schema.js'
import { copyOf } from '../support/to-json.js'
import type { Desk } from './job.js'
import { checkInTime } from './timed.js'

/** What a schema made of an input at admission, until the call's first attempt takes it. */
const admitted = new WeakMap<object, { readonly schema: object; readonly checked: Checked }>()

/**
 * Checks a call's input, and repairs a near miss. The `input` that is returned is the one that was checked last.
 * The journal holds JSON, so the schema's defaults and transforms are applied to a copy.
 */
export async function admitInput(
  desk: Desk,
  { inputSchema: schema }: Tool,
  sent: Json,
): Promise<Checked & { readonly input: Json }> {
  let checked = await checkInTime(desk, schema, copyOf(sent))
  const input = checked.ok ? sent : repairNearMiss(schema, sent)
  if (input !== sent) checked = await checkInTime(desk, schema, copyOf(input))
  if (checked.ok && typeof input === 'object' && input) admitted.set(input, { schema, checked })
  return { ...checked, input }
}

/** The input for a call's first attempt. After an edit, a restart or an earlier attempt, it must be checked afresh. */
export function admittedInput({ inputSchema: schema }: Tool, input: Json): { readonly value: unknown } | undefined {
  const known = admitted.get(input as object)
  admitted.delete(input as object)
  return known?.schema === schema && known.checked.ok ? known.checked : undefined
}
