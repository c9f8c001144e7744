import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec'
import type { ApprovalContext, Awaitable, RunContext } from '../core/context.js'
import { messageOf, ToolyardError } from '../core/errors.js'
import { asText, isRecord, type Json, type JsonObject } from '../core/json.js'
import { Suspension, type Tool, type ToolContext, ToolResult } from '../core/tool.js'
import type { AiSdkTool, ModelOutput } from '../core/toolset.js'
import { compileSchema, describeIssues } from '../schema/schema.js'
import { drain } from '../support/drain.js'
import { type FileInput, toFileParts } from '../support/files.js'

/** In AI SDK 6 these are fields of the part. In 7 they are inside its `data`. */
interface FileSource {
  readonly data?: string | Uint8Array | ArrayBuffer
  readonly url?: string | URL
  readonly text?: string
}

interface OutputPart {
  readonly type: string
  readonly text?: string
  readonly data?: unknown
  readonly mediaType?: string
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
  return foreign || type === 'provider' || typeof toModelOutput === 'function' || takesContext(fields)
}

function takesContext({ description, contextSchema, context }: Partial<Record<keyof AiSdkTool, unknown>>): boolean {
  return typeof description === 'function' || contextSchema !== undefined || context !== undefined
}

function adopt(given: AiSdkTool): Tool {
  const tool = takesContext(given) ? withContext(given) : given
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

/** Gives the functions of an AI SDK 7 tool their `context`. */
function withContext({ contextSchema, context: source, description, ...tool }: AiSdkTool): AiSdkTool {
  const { execute, needsApproval } = tool
  const schema = contextSchema && compileSchema(schemaOf(contextSchema))

  async function contextOf(run: RunContext): Promise<unknown> {
    const given = typeof source === 'function' ? await source(run) : (source ?? run.metadata)
    const checked = await schema?.check(given)
    if (!checked) return given
    if (checked.ok) return checked.value
    const origin = source ? "The tool's context" : "The run's metadata, which is the tool's context,"
    throw new ToolyardError(
      'invalid-option',
      `${origin} does not fit its contextSchema. ${describeIssues(checked.issues)}`,
    )
  }

  /** A spread would run the getters, one of which copies the history. */
  const extended = async (options: RunContext): Promise<object> =>
    Object.create(Object.getPrototypeOf(options), {
      ...Object.getOwnPropertyDescriptors(options),
      context: { value: await contextOf(options), enumerable: true },
    })

  return {
    ...tool,
    ...(typeof description === 'function'
      ? { describe: async (run: RunContext) => description({ context: await contextOf(run) }) }
      : { description }),
    ...(execute && {
      execute: async (input: unknown, options: ToolContext) => execute(input, await extended(options)),
    }),
    ...(typeof needsApproval === 'function' && {
      needsApproval: async (input: unknown, options: ApprovalContext) => needsApproval(input, await extended(options)),
    }),
  }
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
      context.tookEffect?.()
      // Rethrowing would cause a retry, which would run the tool again.
      return new ToolResult({ error: `The tool ran, but its toModelOutput failed. ${messageOf(fault)}` })
    }
  }
}

function resultOf(output: unknown, { type, value = '', reason }: ModelOutput): ToolResult<unknown> {
  if (type === 'execution-denied') return new ToolResult({ error: reason ?? 'The call was denied.' })
  if (type === 'error-text' || type === 'error-json') return new ToolResult({ error: asText(value as Json) })
  if (type === 'text' || type === 'json') return new ToolResult({ output, content: asText(value as Json) })
  if (type !== 'content' || !Array.isArray(value)) throw new Error(`It returned the unknown type "${type}".`)
  const parts = (value as readonly OutputPart[]).map(readPart)
  const content = parts.filter((part) => typeof part === 'string').join('\n')
  const files = toFileParts(
    parts.filter((part) => typeof part !== 'string'),
    'Its files',
  )
  return new ToolResult({ output, content, ...(files.length > 0 && { files }) })
}

/** Gives text or a file. */
function readPart(part: OutputPart): string | FileInput {
  const { type, filename: name, mediaType: stated } = part
  if (type === 'text') return part.text ?? ''
  const { data, url, text } =
    isRecord(part.data) && 'type' in part.data ? (part.data as FileSource) : (part as FileSource)
  if (text !== undefined) return `File ${name ?? stated}:\n${text}`
  if (data === undefined && url === undefined) {
    const what =
      type === 'custom'
        ? "A part in one provider's own format"
        : `A file${name ? `, ${name},` : ''} that a provider stores`
    return `(${what} cannot be shown.)`
  }
  // AI SDK 7 lets a media type be its first half alone, such as `image`.
  const isImage = type.startsWith('image') || stated === 'image'
  const fallback = isImage ? undefined : stated ? `${stated}/*` : 'application/octet-stream'
  return {
    type: isImage ? 'image' : 'file',
    data: data instanceof ArrayBuffer ? new Uint8Array(data) : data,
    url,
    mediaType: stated?.includes('/') ? stated : fallback,
    name,
  }
}
