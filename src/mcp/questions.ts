import type { ElicitRequestParams, ElicitResult } from '@modelcontextprotocol/client'
import type { Answer } from '../core/events/call.js'
import { isRecord, type JsonObject } from '../core/json.js'
import type { SuspendOptions } from '../core/tool.js'

/** An elicitation as the question of a pending call. A field with a default need not be answered. */
export function questionOf(server: string, params: ElicitRequestParams): SuspendOptions['question'] {
  const { message } = params
  if (params.mode === 'url') return { prompt: { server, message, url: params.url } }
  const { properties, required = [] } = params.requestedSchema
  const schema = {
    ...params.requestedSchema,
    required: required.filter((key) => properties[key]?.default === undefined),
  }
  return { prompt: { server, message }, schema: schema as JsonObject }
}

/** The server gets only the fields that it asked for. */
export function replyOf(params: ElicitRequestParams, answer: Answer | undefined): ElicitResult {
  if (!answer || answer.isError) return { action: 'decline' }
  if (params.mode === 'url') return { action: 'accept' }
  const given = new Map(isRecord(answer.output) ? Object.entries(answer.output) : [])
  const fields = Object.entries(params.requestedSchema.properties)
    .map(([key, field]) => [key, given.get(key) ?? field.default])
    .filter(([, value]) => value !== undefined)
  return { action: 'accept', content: Object.fromEntries(fields) }
}
