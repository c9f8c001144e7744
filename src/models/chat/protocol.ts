import { isRecord, type JsonObject } from '../../core/json.js'
import type { AssistantMessage, Part } from '../../core/messages.js'
import type { ModelDelta, ModelReply } from '../../core/model.js'
import type { WireNames } from '../names.js'
import type { ModelSettings } from '../settings.js'
import { wireContent } from './content.js'
import { echoedFields, isSigned, PLACEHOLDER_SIGNATURE } from './echo.js'
import type { Preset } from './presets.js'
import { ReplyBuilder } from './reply.js'

export type Fields = Readonly<Record<string, unknown>>

/** A call of the history, with the id and the name that the provider is told. */
export interface WireCall {
  readonly id: string
  readonly name: string
  readonly arguments: string
  /** Only for the provider that made it. */
  readonly echo?: unknown
}

/** Builds a reply from parsed chunks. A reply that is not streamed is one chunk. */
export interface ChunkReader {
  /** Whether any chunk was part of a reply. */
  readonly started: boolean
  /** Whether the reply is whole, should the stream end here. */
  readonly finished: boolean
  /** Whether the closing event has arrived. Undefined for a protocol that has no such event. */
  readonly closed?: boolean
  /** `source` is the JSON that the chunk was parsed from. */
  add(chunk: Record<string, unknown>, source: string): void
  build(): ModelReply
}

/** All that differs between chat completions and the Responses API. They share the rest of the client. */
export interface Protocol {
  /** What every request holds. A field that is `null` or `undefined` is left out. */
  readonly fields: Fields
  /** The field that lists the history. */
  readonly historyField: string
  /** A tool's declaration, or the choice of it when only its name is given. */
  tool(described: Fields): object
  /** The fields that ask for an answer with this schema. */
  output(schema: JsonObject): Fields | undefined
  content(content: string | readonly Part[]): unknown
  /** `own` says that the provider being asked wrote the message. */
  reply(message: AssistantMessage, calls: readonly WireCall[], own: boolean): object[]
  result(callId: string, text: string): object
  reader(names: WireNames, onDelta: (delta: ModelDelta) => void): ChunkReader
}

export function chatProtocol(preset: Preset, settings: ModelSettings): Protocol {
  const { name, stream = true, temperature, topP, maxOutputTokens, providerOptions } = settings

  function reply(message: AssistantMessage, calls: readonly WireCall[], own: boolean): object[] {
    const { reasoning, signedCalls } = preset
    const unsigned = signedCalls && !(own && isSigned(message))
    const toolCalls = calls.map(({ id, echo, ...called }, at) => ({
      id,
      type: 'function',
      function: called,
      // Gemini signs only the first call of a step.
      ...(unsigned && at === 0 && PLACEHOLDER_SIGNATURE),
      ...(isRecord(echo) && echo),
    }))
    const turn = {
      role: 'assistant',
      content: message.content || null,
      ...(reasoning === 'required' && { reasoning_content: '' }),
      ...(own && echoedFields(message, reasoning !== 'dropped')),
      tool_calls: calls.length ? toolCalls : undefined,
    }
    return [turn]
  }

  return {
    fields: {
      model: name,
      stream,
      ...(stream && preset.streamFields),
      temperature,
      top_p: topP,
      [preset.maxTokensField]: maxOutputTokens,
      ...providerOptions,
    },
    historyField: 'messages',
    tool: (described) => ({ type: 'function', function: described }),
    output: (schema) => ({ response_format: { type: 'json_schema', json_schema: { name: 'answer', schema } } }),
    content: (content) =>
      wireContent(preset.textOnly ? withMediaDescribed(content, preset, () => true) : content, preset),
    reply,
    result: (id, content) => ({ role: 'tool', tool_call_id: id, content }),
    reader: (names, onDelta) => new ReplyBuilder(names, onDelta),
  }
}

/** Describes the files that would go as a part whose type the model is known to refuse. */
export function withMediaDescribed(
  content: string | readonly Part[],
  preset: Preset,
  isRefused: (partType: string) => boolean,
): string | readonly Part[] {
  if (typeof content === 'string') return content
  return content.map((part) => {
    if (part.type === 'text') return part
    const [sent] = [wireContent([part], preset)].flat()
    if (!isRecord(sent) || !isRefused(String(sent.type))) return part
    const label = `File ${part.name ? `${part.name} ` : ''}(${part.mediaType})`
    return { type: 'text', text: `[${label} is left out, because this model cannot read that kind of file.]` }
  })
}
