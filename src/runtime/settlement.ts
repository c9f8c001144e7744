import { messageOf } from '../core/errors.js'
import type { Settlement } from '../core/events-call.js'
import { type Tool, ToolResult } from '../core/tool.js'
import { describeIssues } from '../schema/schema.js'
import { toJson } from '../support/to-json.js'
import type { Desk } from './job.js'
import { checkInTime } from './timed.js'

/** What a tool returned, as the journal will hold it. The tool has run, so a fault here never causes a retry. */
export async function settlementOf(desk: Desk, tool: Tool, returned: unknown): Promise<Settlement> {
  const { output, error, mayHaveRun, ...rest }: ToolResult<unknown>['parts'] =
    returned instanceof ToolResult ? returned.parts : { output: returned }
  const failed = mayHaveRun && tool.effect !== 'read' ? 'unknown' : 'error'
  try {
    if (error !== undefined) return { outcome: failed, error, output: toJson(output, 'It'), ...rest }
    const checked = tool.outputSchema && (await checkInTime(desk, tool.outputSchema, output))
    if (checked && !checked.ok) throw new Error(describeIssues(checked.issues))
    return { outcome: 'ok', output: toJson(checked ? checked.value : output, 'It'), ...rest }
  } catch (fault) {
    return { outcome: 'error', error: `The tool ran, but its output cannot be used. ${messageOf(fault)}` }
  }
}
