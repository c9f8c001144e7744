import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec'
import type { AiSdkTool, ModelOutput } from '../core/ai-sdk-tool.js'
import { messageOf, ToolyardError } from '../core/errors.js'
import { asText, isRecord, type Json, type JsonObject } from '../core/json.js'
import { type Awaitable, Suspension, type Tool, type ToolContext, ToolResult } from '../core/tool.js'
import { drain } from '../support/drain.js'
import { type FileInput, toFileParts } from '../support/files.js'

interface OutputPart extends Omit<FileInput, 'type'> {
  readonly type: string
  readonly text?: string
  readonly filename?: string
}

interface SdkSchema {
  readonly jsonSchema: Record<string, unknown>
  validate?(value: unknown): Awaitable<{ success: true; value: unknown } | { success: false; error: unknown }>
}

const SDK_SCHEMA = Symbol.for('vercel.ai.schema')
const adopted = new WeakMap<object, Tool>()

/** A tool of the AI SDK as one of ours. Any other is returned as it is. */
export function adoptAiSdkTool(tool: Tool | AiSdkTool): Tool {
  if (!needsAdopting(tool)) return tool
  const ours = adopted.get(tool) ?? adopt(tool)
  adopted.set(tool, ours)
  return ours
}

/** With a Zod schema and nothing special, the SDK's tool is one of ours already. */
function needsAdopting(tool: Tool | AiSdkTool): tool is AiSdkTool {
  const fields: unknown = tool
  if (!isRecord(fields)) return false
  const { type, toModelOutput, inputSchema, outputSchema } = fields
  const foreign = [inputSchema, outputSchema].some((schema) => isLazy(schema) || isSdkSchema(schema))
  return foreign || type === 'provider' || typeof toModelOutput === 'function'
}

function adopt(tool: AiSdkTool): Tool {
  const { type, id, args, toModelOutput, inputSchema, outputSchema, ...rest } = tool
  const native = type === 'provider' ? { id, args: JSON.parse(JSON.stringify(args ?? {})) as JsonObject } : undefined
  return {
    ...rest,
    inputSchema: schemaOf(native ? (inputSchema ?? { type: 'object' }) : inputSchema),
    // What a provider's tool returns is the provider's to check.
    ...(outputSchema && !native && { outputSchema: schemaOf(outputSchema) }),
    ...(native && { native }),
    ...(toModelOutput && tool.execute && { execute: executeAndShow(tool) }),
  } as Tool
}

function isLazy(schema: unknown): schema is () => object {
  return typeof schema === 'function' && !('~standard' in schema)
}

function isSdkSchema(schema: unknown): schema is SdkSchema {
  return isRecord(schema) && SDK_SCHEMA in schema
}

function schemaOf(given: object): object {
  const schema = isLazy(given) ? given() : given
  // A function that makes anything else is a mistake, which the check of the tool will name.
  if (!isSdkSchema(schema)) return given
  const { jsonSchema: json, validate } = schema
  if (typeof json.then === 'function') {
    throw new ToolyardError('invalid-option', "A tool's jsonSchema() holds a promise. Await it before making the tool.")
  }
  if (!validate) return json
  const standard: StandardSchemaV1.Props & StandardJSONSchemaV1.Props = {
    version: 1,
    vendor: 'ai-sdk',
    jsonSchema: { input: () => json, output: () => json },
    async validate(value) {
      const result = await validate(value)
      return result.success ? { value: result.value } : { issues: issuesOf(result.error) }
    },
  }
  return { '~standard': standard }
}

function issuesOf(error: unknown): readonly StandardSchemaV1.Issue[] {
  const issues = isRecord(error) ? (error.issues ?? error.cause) : undefined
  return Array.isArray(issues) && issues.length ? issues : [{ message: messageOf(error) }]
}

function executeAndShow(tool: AiSdkTool): Tool['execute'] {
  return async (input: unknown, context: ToolContext) => {
    const output = await drain((tool as Tool).execute?.(input, context), context)
    if (output instanceof ToolResult || output instanceof Suspension) return output
    try {
      const shown = await tool.toModelOutput?.({ toolCallId: context.toolCallId, input, output })
      return shown ? resultOf(output, shown) : output
    } catch (fault) {
      // Thrown on, this would run the tool again.
      return new ToolResult({ error: `The tool ran, but its toModelOutput failed. ${messageOf(fault)}` })
    }
  }
}

function resultOf(output: unknown, { type, value = '', reason }: ModelOutput): ToolResult<unknown> {
  if (type === 'execution-denied') return new ToolResult({ error: reason ?? 'The call was denied.' })
  if (type === 'error-text' || type === 'error-json') return new ToolResult({ error: asText(value as Json) })
  if (type === 'text' || type === 'json') return new ToolResult({ output, content: asText(value as Json) })
  if (type !== 'content' || !Array.isArray(value)) throw new Error(`It returned the unknown type "${type}".`)
  const parts: readonly OutputPart[] = value
  const content = parts.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n')
  const files = toFileParts(parts.filter((part) => part.type !== 'text').map(fileOf), 'Its files')
  return new ToolResult({ output, content, ...(files.length > 0 && { files }) })
}

function fileOf({ type, data, url, mediaType, filename }: OutputPart): FileInput {
  if (data === undefined && url === undefined) throw new Error(`A part of type "${type}" cannot be sent.`)
  const fallback = type === 'file-url' ? 'application/octet-stream' : undefined
  return {
    type: type.startsWith('image') ? 'image' : 'file',
    data,
    url,
    mediaType: mediaType ?? fallback,
    name: filename,
  }
}
