import type { Definition, ParentTool } from '../core/definition.js'
import { CUT_SHORT } from '../core/fold/outcomes.js'
import type { Json } from '../core/json.js'
import { asText, isRecord } from '../core/json.js'
import type { RunResult } from '../core/result.js'
import { type Tool, ToolResult } from '../core/tool.js'
import { checkOptions, is } from '../support/options.js'
import { toJson } from '../support/to-json.js'
import { toMessages } from './input.js'
import type { AsToolOptions, Input } from './types.js'

const TASK_SCHEMA = {
  type: 'object',
  properties: { task: { type: 'string', pattern: '\\S', description: 'The whole task. The agent sees nothing else.' } },
  required: ['task'],
}

/** The agent runs as a child in the caller's thread, with a history of its own. */
export function agentAsTool(name: string, definition: Definition, options: AsToolOptions): ParentTool {
  checkOptions(options, { prompt: is.function, skipSummarization: is.flag }, { open: true })
  const { inputSchema, outputSchema = definition.outputSchema, prompt, skipSummarization, ...fields } = options
  const firstMessage = (input: unknown): Input =>
    prompt?.(input as never) ??
    (!inputSchema && isRecord(input) ? String(input.task) : asText(toJson(input, 'The input') as Json))
  return {
    description: definition.description ?? `Gives a task to the agent "${name}".`,
    ...(fields as Partial<Tool>),
    inputSchema: inputSchema ?? TASK_SCHEMA,
    outputSchema,
    // Starting a child changes nothing by itself. Its own calls have their own effects.
    effect: 'idempotent',
    maxRetries: 0,
    returnDirect: skipSummarization,
    agents: { [name]: { ...definition, outputSchema } },
    execute: (input, context) =>
      context.runChild({ agent: name, messages: toMessages(firstMessage(input)), timeoutMs: fields.timeoutMs }),
    resume: ({ child }) => answerOf(name, child),
  }
}

function answerOf(name: string, child: RunResult | undefined): unknown {
  if (child?.status !== 'done') {
    const error = `The agent "${name}" failed: ${child?.error?.message ?? 'it was cancelled'}`
    return new ToolResult({ error, meta: child?.error && { errorCode: child.error.code } })
  }
  // A direct result keeps its shape, which as text could never fit a schema.
  const whole = child.direct?.length === 1 ? child.direct[0]?.output : child.output
  const output = whole === undefined ? child.text : whole
  const files = child.direct?.flatMap((call) => call.files ?? [])
  const meta = { ...(child.exitedLoop && { exitedLoop: true }), ...(child.truncated && { truncated: true }) }
  const warnings = child.warnings?.flatMap(({ code, message }) => (code ? `[${message}]` : [])) ?? []
  if (child.truncated) warnings.push(CUT_SHORT)
  return new ToolResult({
    output,
    ...(files?.length && { files }),
    ...(Object.keys(meta).length > 0 && { meta }),
    ...(warnings.length > 0 && { content: [asText(output as Json), ...new Set(warnings)].join('\n') }),
  })
}
