import { isRecord } from '../../core/json.js'
import { wireContent } from '../chat/content.js'
import type { Preset } from '../chat/presets.js'
import { type Fields, type Protocol, withMediaDescribed } from '../chat/protocol.js'
import type { ModelSettings } from '../settings.js'
import { replyItems } from './echo.js'
import { OutputReader } from './reply.js'

/** Options of chat completions that this API would refuse, and that do not change what the answer may say. */
const CHAT_ONLY = ['stream_options', 'n', 'seed', 'logprobs']

/** `id` is the model's: only the model that wrote encrypted reasoning can read it. */
export function responsesProtocol(id: string, preset: Preset, settings: ModelSettings, summaries: boolean): Protocol {
  const fields = fieldsOf(settings, summaries)
  const text = record(fields.text)
  return {
    fields,
    historyField: 'input',
    // Tools are strict by default here, which would make every optional field required.
    tool: (described) => ({ type: 'function', ...described, ...('parameters' in described && { strict: false }) }),
    output: (schema) => ({ text: { format: { type: 'json_schema', name: 'answer', schema, strict: false }, ...text } }),
    content(content) {
      const readable = withMediaDescribed(content, preset, (type) => type !== 'image_url' && type !== 'file')
      const parts = wireContent(readable, preset)
      return typeof parts === 'string' ? parts : parts.map((part) => inputPart(record(part)))
    },
    reply: (message, calls) => replyItems(message, calls, message.model === id),
    result: (callId, output) => ({ type: 'function_call_output', call_id: callId, output }),
    reader: (names, onDelta) => new OutputReader(names, onDelta),
  }
}

function inputPart({ type, text, image_url: image, file }: Fields): object {
  if (type === 'image_url') return { type: 'input_image', image_url: record(image).url, detail: 'auto' }
  return type === 'file' ? { type: 'input_file', ...record(file) } : { type: 'input_text', text }
}

/** `providerOptions` are written for chat completions, so those that have another name here are moved. */
function fieldsOf(settings: ModelSettings, summaries: boolean): Fields {
  const { name, stream = true, temperature, topP, maxOutputTokens, providerOptions = {} } = settings
  const {
    reasoning_effort: effort,
    max_tokens: olderLimit,
    max_completion_tokens: limit = maxOutputTokens,
    response_format: format,
    tool_choice: choice,
    verbosity,
    ...others
  } = providerOptions
  const summary = summaries && effort !== 'none' ? 'auto' : undefined
  return {
    model: name,
    stream,
    store: false,
    include: ['reasoning.encrypted_content'],
    temperature,
    top_p: topP,
    max_output_tokens: olderLimit ?? limit,
    tool_choice: flattened(choice, 'function'),
    ...Object.fromEntries(Object.entries(others).filter(([key]) => !CHAT_ONLY.includes(key))),
    reasoning: merged({ effort, summary }, others.reasoning),
    text: merged({ verbosity, format: flattened(format, 'json_schema') }, others.text),
  }
}

/** Chat completions nests under `key` what this API writes beside the `type`. */
function flattened(value: unknown, key: string): unknown {
  return isRecord(value) && isRecord(value[key]) ? { type: value.type, ...value[key] } : value
}

function merged(ours: Fields, given: unknown): Fields | undefined {
  const entries = Object.entries({ ...ours, ...record(given) }).filter(([, value]) => value != null)
  return given === null || entries.length === 0 ? undefined : Object.fromEntries(entries)
}

function record(value: unknown): Fields {
  return isRecord(value) ? value : {}
}
