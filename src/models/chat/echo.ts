import { isRecord, type Json, type JsonObject } from '../../core/json.js'
import type { AssistantMessage } from '../../core/messages.js'
import type { SizeLimit } from '../size-limit.js'

/**
 * A reply's `echo`: what is needed to send the reply back exactly as its provider wrote it, with its reasoning and
 * signatures. To save space, it refers to the message's own text wherever it can.
 */
export type Echo = {
  /** Where the reasoning came: a field's name, or `content` for a list of parts. */
  field?: string
  /** What stood before and after the reasoning within the text. */
  tags?: readonly [string, string]
  /** The text as it came, when `tags` cannot describe it. */
  content?: string
  /** `reasoning_details`. A `text` or `summary` that is `true` stands for the message's reasoning. */
  details?: readonly JsonObject[]
  signatures?: JsonObject
}

export const DETAIL_TEXTS = ['text', 'summary'] as const

/** Gemini's signatures, which gateways put on a message or on a call. */
export function signaturesOn(
  { extra_content, thought_signature }: Record<string, unknown>,
  size: SizeLimit,
): JsonObject | undefined {
  if (!extra_content && !thought_signature) return undefined
  return size.countJson(Object.fromEntries(Object.entries({ extra_content, thought_signature }).filter(([, on]) => on)))
}

/** What Google documents for a call that Gemini did not make. */
export const PLACEHOLDER_SIGNATURE = {
  extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } },
}

/** Whether a reply came with a signature, in any of the places where gateways put one. */
export function isSigned({ echo, calls = [] }: AssistantMessage): boolean {
  return calls.some((call) => call.echo) || (isRecord(echo) && Boolean(echo.signatures ?? echo.details))
}

export function tagsEcho(content: string, reasoning: string, text: string): Echo {
  const head = content.slice(0, content.length - text.length)
  const at = content.endsWith(text) ? head.indexOf(reasoning) : -1
  return at < 0 ? { content } : { tags: [head.slice(0, at), head.slice(at + reasoning.length)] }
}

export function replaceDetailText(details: readonly JsonObject[], from: Json, to: Json): JsonObject[] {
  return details.map((detail) => {
    const key = DETAIL_TEXTS.find((name) => detail[name] === from)
    return key ? { ...detail, [key]: to } : detail
  })
}

/** The fields that restore an assistant turn for the provider that wrote it. */
export function echoedFields(message: AssistantMessage, takesExtraFields: boolean): object | undefined {
  if (!isRecord(message.echo)) return undefined
  const { content: text, reasoning = '' } = message
  const { field, tags, content, details, signatures } = message.echo as Echo
  const fields: Record<string, unknown> = {}
  if (takesExtraFields) {
    Object.assign(fields, signatures)
    if (field && field !== 'content') fields[field] = reasoning
    if (details) fields.reasoning_details = replaceDetailText(details, true, reasoning)
  }
  if (tags) fields.content = tags[0] + reasoning + tags[1] + text
  else if (content) fields.content = content
  else if (field === 'content') {
    const thinking = { type: 'thinking', thinking: [{ type: 'text', text: reasoning }] }
    fields.content = text ? [thinking, { type: 'text', text }] : [thinking]
  }
  return fields
}
