import type { Attributes } from '@opentelemetry/api'
import type { FilePart, Message, Part } from '../core/messages.js'
import type { ModelReply } from '../core/model.js'
import type { Call } from '../core/state.js'
import type { Usage } from '../core/usage.js'

/** The well-known values of `gen_ai.provider.name` that differ from our names and the AI SDK's. The first match wins. */
const PROVIDERS: readonly (readonly [RegExp, string])[] = [
  [/^(google[.-]?)?vertex\b/i, 'gcp.vertex_ai'],
  [/^(google|gemini)(\.|$)/, 'gcp.gemini'],
  [/^(amazon-)?bedrock\b/, 'aws.bedrock'],
  [/^azure(\.|$)/, 'azure.ai.openai'],
  [/^openai-responses$/, 'openai'],
  [/^mistral(\.|$)/, 'mistral_ai'],
  [/^xai(\.|$)/, 'x_ai'],
]

/** An AI SDK model adds its API to its provider's name, as in `openai.responses`. */
const API_SUFFIX = /\.(chat|completion|messages|responses)$/

export function modelOf(id: string): { readonly provider: string; readonly name: string } {
  const [, provider = 'custom', name = id] = /^([^:]+):(.+)$/.exec(id) ?? []
  return {
    provider: PROVIDERS.find(([pattern]) => pattern.test(provider))?.[1] ?? provider.replace(API_SUFFIX, ''),
    name,
  }
}

export function usageOf(usage: Usage | undefined): Attributes {
  return {
    'gen_ai.usage.input_tokens': usage?.inputTokens,
    'gen_ai.usage.output_tokens': usage?.outputTokens,
    'gen_ai.usage.cache_read.input_tokens': usage?.cachedTokens,
    'gen_ai.usage.cache_creation.input_tokens': usage?.cacheWriteTokens,
    'gen_ai.usage.reasoning.output_tokens': usage?.reasoningTokens,
    'toolyard.usage.cost': usage?.cost,
  }
}

/** A call that was never placed may bear any name that the model made up, so that name is left out. */
export function labelsOf({ name, placement }: Call): Attributes {
  return placement ? { 'gen_ai.tool.name': name, 'toolyard.call.side': placement.side } : {}
}

export function finishReasonOf({ truncated, calls }: ModelReply): string {
  if (truncated) return 'length'
  return calls.length > 0 ? 'tool_call' : 'stop'
}

export function messagesOf(messages: readonly Message[]): object[] {
  return messages.map((message) => ({ role: message.role, parts: partsOf(message) }))
}

export function outputOf(reply: ModelReply): object[] {
  const calls = reply.calls.map(({ wireId, name, input }) => ({ id: wireId, name, input }))
  return [
    { role: 'assistant', parts: spokenParts(reply.reasoning, reply.text, calls), finish_reason: finishReasonOf(reply) },
  ]
}

function partsOf(message: Message): object[] {
  if (message.role === 'assistant') return spokenParts(message.reasoning, message.content, message.calls ?? [])
  if (message.role === 'tool') {
    const { callId: id, content: response, files = [] } = message
    return [{ type: 'tool_call_response', id, response }, ...files.map(fileOf)]
  }
  const { content } = message
  const parts: readonly Part[] = typeof content === 'string' ? [{ type: 'text', text: content }] : content
  return parts.map((part) => (part.type === 'text' ? { type: 'text', content: part.text } : fileOf(part)))
}

function spokenParts(
  reasoning: string | undefined,
  text: string,
  calls: readonly { readonly id?: string; readonly name: string; readonly input: unknown }[],
): object[] {
  return [
    ...(reasoning ? [{ type: 'reasoning', content: reasoning }] : []),
    ...(text ? [{ type: 'text', content: text }] : []),
    ...calls.map(({ id, name, input }) => ({ type: 'tool_call', id, name, arguments: input })),
  ]
}

/** A file's bytes are too large for a span, and its URL may be signed. */
function fileOf({ mediaType, name }: FilePart): object {
  return { type: 'attachment', mime_type: mediaType, name }
}
