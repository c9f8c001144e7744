import type { Awaitable } from '../core/context.js'
import type { Settlement } from '../core/events/call.js'
import { failureAfterRunning } from '../core/next/endings.js'
import { ToolResult } from '../core/tool.js'
import { describeIssues } from '../schema/schema.js'
import { readOutput, type StoredOutput, unusableOutput } from '../support/output.js'
import type { Workspace } from './context.js'
import { checkInTime } from './timed.js'

/**
 * What a tool returned, as the journal will hold it. The tool has run, so a fault here never causes a retry.
 * A Response or a stream in the output has `limitMs` to end.
 */
export async function settlementOf(work: Workspace, returned: unknown, limitMs: number): Promise<Settlement> {
  const { job, tool, call } = work
  const { output, error, mayHaveRun, ...rest }: ToolResult<unknown>['parts'] =
    returned instanceof ToolResult ? returned.parts : { output: returned }
  let wasCutOff = false

  function store(value: unknown): Awaitable<StoredOutput> {
    const stored = readOutput({ ...rest, output: value }, 'It', () => job.signal)
    if (!(stored instanceof Promise)) return stored
    // An abort may come before `within` listens to it.
    stored.catch(() => {})
    return job.within(limitMs, 'Reading the output', () => stored).finally(() => (wasCutOff = job.aborted))
  }

  async function check(schema: object): Promise<StoredOutput> {
    // A JSON Schema describes the JSON, in which a bigint is a string and a Set is a list.
    const stored = '~standard' in schema ? undefined : await store(output)
    const ofJson = stored && (await checkInTime(job.desk, schema, stored.output))
    if (stored && ofJson?.ok) return stored
    const checked = await checkInTime(job.desk, schema, output)
    if (!checked.ok) throw new Error(describeIssues(ofJson?.ok === false ? ofJson.issues : checked.issues))
    return stored ?? store(checked.value)
  }

  function failed(error: string): Settlement {
    if (mayHaveRun && tool.effect !== 'read') return { outcome: 'unknown', error }
    return work.tookEffect ? failureAfterRunning(call, error) : { outcome: 'error', error }
  }

  try {
    if (error !== undefined) return { ...failed(error), ...rest, ...(await store(output)) }
    return { outcome: 'ok', ...rest, ...(await (tool.outputSchema ? check(tool.outputSchema) : store(output))) }
  } catch (fault) {
    if (wasCutOff) throw fault
    return failureAfterRunning(call, unusableOutput(fault))
  }
}
