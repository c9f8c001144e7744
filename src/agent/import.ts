// Reads a history from elsewhere: chat-completions messages, the AI SDK's model messages, or our own.
import { invalidInput } from '../core/errors.js'
import { asText, isRecord, type Json } from '../core/json.js'
import type { FilePart, Message, MessageCall, ToolMessage } from '../core/messages.js'
import { toFilePart } from '../support/files.js'
import { mintId } from '../support/ids.js'
import { toJson } from '../support/to-json.js'
import { toMessage, toMessages } from './input.js'
import type { HistoryMessage, Input } from './types.js'

type Fields = Readonly<Record<string, unknown>>

/** A result that has yet to be paired. Its `callId` is the provider's. */
type Result = Omit<ToolMessage, 'name'>

interface Entry {
  readonly path: string
  readonly message: Exclude<Message, ToolMessage> | Result
}

/** Reasoning is signed for the model that wrote it, and approvals were settled where the history comes from. */
const LEFT_OUT: readonly unknown[] = [
  'reasoning',
  'redacted-reasoning',
  'reasoning-file',
  'tool-approval-request',
  'tool-approval-response',
]

export function importMessages(input: Input | readonly HistoryMessage[]): readonly Message[] {
  if (!Array.isArray(input)) return toMessages(input as Input)
  const messages = paired(input.flatMap((message, at) => entriesOf(message, `messages[${at}]`)))
  if (messages.length === 0) throw invalidInput('The input has no message.')
  return toJson(messages, 'The input') as unknown as readonly Message[]
}

/** Results follow their step, in the order of its calls, and under our ids. */
function paired(entries: readonly Entry[]): Message[] {
  const messages: Message[] = []
  let unanswered = new Map<string | undefined, { call: MessageCall; path: string; at: number }[]>()
  function endStep(where: string): void {
    const [first] = [...unanswered.values()].flat()
    if (first) {
      throw invalidInput(
        `The call "${first.call.wireId}" (${first.call.name}) in ${first.path} has no result ${where}.`,
      )
    }
    unanswered = new Map()
  }
  for (const { path, message } of entries) {
    if (message.role === 'tool') {
      const { call, at = 0 } = unanswered.get(message.callId)?.shift() ?? {}
      if (!call) throw invalidInput(`${path} is a result for "${message.callId}", but no call with that id awaits one.`)
      messages[at] = { ...message, callId: call.id, name: call.name }
      continue
    }
    endStep(`before ${path}`)
    messages.push(message)
    for (const call of (message.role === 'assistant' && message.calls) || []) {
      // Some providers give every call the same id.
      const alike = unanswered.get(call.wireId) ?? []
      alike.push({ call, path, at: messages.length++ })
      unanswered.set(call.wireId, alike)
    }
  }
  endStep('by the end of the history')
  return messages
}

function entriesOf(message: unknown, path: string): Entry[] {
  if (!isRecord(message)) return [{ path, message: toMessage(message, path) }]
  const { role, content } = message
  if (content === undefined && Array.isArray(message.parts)) {
    throw invalidInput(`${path} is a UIMessage. Pass the history through the AI SDK's convertToModelMessages.`)
  }
  if (role === 'assistant') return replyEntries(message, path)
  if (role === 'tool' || role === 'function') return resultEntries(message, path)
  const isSystem = role === 'system' || role === 'developer'
  const parts = Array.isArray(content) ? partsOf(content, `${path}.content`) : undefined
  const plain = isSystem
    ? { role: 'system', content: parts?.map(([part, at]) => textIn(part, at)).join('\n') ?? content }
    : { role, content: parts?.map(([part]) => (part.type === 'text' ? part : fileIn(part))) ?? content }
  return [{ path, message: toMessage(plain, path) }]
}

/** A tool that the provider ran has its result inside the reply, which is cut in two there. */
function replyEntries(message: Fields, path: string): Entry[] {
  const content = message.content ?? message.refusal ?? ''
  const listed = listedCalls(message, path)
  if (!Array.isArray(content) && (listed.length === 0 || typeof content !== 'string')) {
    return [{ path, message: toMessage({ role: 'assistant', content }, path) }]
  }
  const entries: Entry[] = []
  let text = typeof content === 'string' ? content : ''
  let calls: MessageCall[] = []
  function endReply(): void {
    if (calls.length > 0) entries.push({ path, message: { role: 'assistant', content: text, calls } })
    else if (text.trim()) entries.push({ path, message: { role: 'assistant', content: text } })
    text = ''
    calls = []
  }
  for (const [part, at] of Array.isArray(content) ? partsOf(content, `${path}.content`) : []) {
    if (part.type === 'tool-call') calls.push(callOf(part.toolCallId, part.toolName, part.input ?? part.args, at))
    else if (part.type === 'tool-result') {
      endReply()
      entries.push(sdkResult(part, at))
    } else text += part.type === 'file' ? `[A file of the type ${part.mediaType}]` : textIn(part, at)
  }
  calls = calls.concat(listed)
  endReply()
  return entries
}

function listedCalls({ tool_calls, calls, function_call: legacy }: Fields, path: string): MessageCall[] {
  if (isRecord(legacy)) return [callOf(legacy.name, legacy.name, legacy.arguments, `${path}.function_call`)]
  const listPath = `${path}.${tool_calls ? 'tool_calls' : 'calls'}`
  const list = tool_calls ?? calls ?? []
  if (!Array.isArray(list)) throw invalidInput(`${listPath} must be a list.`)
  return partsOf(list, listPath).map(([call, at]) => {
    const { name, input, arguments: text } = [call.function, call.custom].find(isRecord) ?? call
    return callOf(call.id, name, text ?? input, at)
  })
}

function callOf(wireId: unknown, name: unknown, input: unknown, path: string): MessageCall {
  if (typeof wireId !== 'string') throw invalidInput(`${path} needs the call's id.`)
  if (typeof name !== 'string' || !name) throw invalidInput(`${path} needs the name of a tool.`)
  return { id: mintId('call'), wireId, name, input: objectOf(input, path) }
}

/** Providers take only an object. Anything else that a model once wrote is kept inside one. */
function objectOf(given: unknown, path: string): Json {
  let input: Json = toJson(given, path) ?? ''
  if (input === '') return {}
  try {
    if (typeof input === 'string') input = JSON.parse(input) as Json
  } catch {
    // It stays text.
  }
  return isRecord(input) ? input : { input }
}

function resultEntries(message: Fields, path: string): Entry[] {
  const { role, content, isError, files } = message
  const callId = role === 'function' ? message.name : (message.tool_call_id ?? message.callId)
  if (typeof callId === 'string') {
    const read = Array.isArray(content) ? contentOf(content, `${path}.content`) : { content: outputText(content, path) }
    const own = Array.isArray(files) && { files: files.map((file, at) => toFilePart(file, `${path}.files[${at}]`)) }
    return [{ path, message: { role: 'tool', callId, ...read, ...own, isError: isError === true || undefined } }]
  }
  if (!Array.isArray(content)) throw invalidInput(`${path} needs a tool_call_id, or a list of tool-result parts.`)
  return partsOf(content, `${path}.content`).map(([part, at]) => sdkResult(part, at))
}

/** Before version 5, the AI SDK had `result` in place of `output`. */
function sdkResult({ toolCallId: callId, output, result, isError }: Fields, path: string): Entry {
  if (typeof callId !== 'string') throw invalidInput(`${path} needs a toolCallId.`)
  const isTagged = isRecord(output) && ('value' in output || output.type === 'execution-denied')
  const { type, value, reason }: Fields = isTagged ? output : { value: output ?? result }
  const denial = `The call was denied and did not run.${reason ? ` Reason: ${reason}` : ''}`
  const read =
    type === 'content' && Array.isArray(value)
      ? contentOf(value, `${path}.output.value`)
      : { content: type === 'execution-denied' ? denial : outputText(value, path) }
  const failed = isError === true || type === 'error-text' || type === 'error-json' || type === 'execution-denied'
  return { path, message: { role: 'tool', callId, ...read, isError: failed || undefined } }
}

function outputText(output: unknown, path: string): string {
  return asText(toJson(output, path) ?? '')
}

function contentOf(parts: readonly unknown[], path: string): Pick<Result, 'content' | 'files'> {
  const texts: string[] = []
  const files: FilePart[] = []
  for (const [part, at] of partsOf(parts, path)) {
    if (part.type === 'text') texts.push(textIn(part, at))
    else files.push(toFilePart(fileIn(part), at))
  }
  return { content: texts.join('\n'), ...(files.length > 0 && { files }) }
}

/** Each with its path. */
function partsOf(parts: readonly unknown[], path: string): [part: Fields, path: string][] {
  return parts.flatMap((part, at): [Fields, string][] => {
    if (!isRecord(part)) throw invalidInput(`${path}[${at}] must be an object.`)
    return LEFT_OUT.includes(part.type) ? [] : [[part, `${path}[${at}]`]]
  })
}

function textIn({ type, text, refusal }: Fields, path: string): string {
  const said = type === 'refusal' ? refusal : text
  if (typeof said === 'string') return said
  throw invalidInput(type === 'text' ? `${path}.text must be a string.` : `${path} has the unknown type "${type}".`)
}

/** The fields of a `FileInput`, from any format's file part. */
function fileIn(part: Fields): Fields {
  const { image_url: image, input_audio: audio, file } = part
  if (image) return { type: 'image', url: isRecord(image) ? image.url : image }
  if (isRecord(audio)) return { data: audio.data, mediaType: audio.format === 'mp3' ? 'audio/mpeg' : 'audio/wav' }
  if (isRecord(file)) return { data: file.file_data, name: file.filename }
  const given = part.image ?? part.data
  // The AI SDK may wrap the bytes or the address in an object with a `type`.
  const source = isRecord(given) && typeof given.type === 'string' ? (given.data ?? given.url ?? given.text) : given
  const isText = part.image === undefined && typeof part.data === 'string' && String(part.mediaType).startsWith('text/')
  const isAddress = source instanceof URL || (!isText && typeof source === 'string' && /^https?:\/\/\S+$/.test(source))
  return {
    type: String(part.type).startsWith('image') ? 'image' : 'file',
    ...(isAddress ? { url: source } : { data: source, url: part.url }),
    mediaType: part.mediaType ?? part.mimeType,
    name: part.name ?? part.filename,
  }
}
