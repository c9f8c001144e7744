import {
  type AGUIEvent,
  type AssistantMessage,
  type ContentPart,
  EventType,
  type Message,
  type RunAgentInput,
  type ToolCall,
} from '@ag-ui/core'
import { asText, type Json, sameJson } from '../../core/json.js'
import type { FilePart } from '../../core/messages.js'
import type { TurnUpdate } from '../updates.js'
import { endingOf, type RunIds } from './outcome.js'

type Events = Generator<AGUIEvent>

/**
 * Turns updates into AG-UI events. It keeps a copy of the client's messages, because only a full snapshot can remove
 * one.
 */
export class AgUiWriter {
  readonly #input: RunIds
  #messages: Message[]
  #step: string | undefined
  #open: { readonly role: 'assistant' | 'reasoning'; readonly id: string; content?: string } | undefined
  readonly #openCalls = new Map<string, ToolCall>()
  #hasRepairs = false
  /** How many messages there were when the step began. */
  #mark = 0

  constructor(input: RunIds & Pick<RunAgentInput, 'messages'>) {
    this.#input = input
    this.#messages = [...input.messages]
  }

  /** As the client now has them. */
  get messages(): Message[] {
    return this.#messages
  }

  *write(update: TurnUpdate): Events {
    switch (update.type) {
      case 'step':
        yield* this.#endStep()
        this.#step = update.id
        this.#mark = this.#messages.length
        return yield { type: EventType.STEP_STARTED, stepName: update.id }
      case 'text':
        return yield* this.#say('assistant', update.text)
      case 'reasoning':
        return yield* this.#say('reasoning', update.text)
      case 'arguments':
        return yield* this.#addArguments(update.callId, update.name, update.text)
      case 'retry':
        return yield* this.#takeBack()
      case 'replied':
        yield* this.#endMessage()
        if (update.files?.length) yield { type: EventType.CUSTOM, name: 'files', value: update.files }
        if (update.sources?.length) yield { type: EventType.CUSTOM, name: 'sources', value: update.sources }
        return
      case 'call':
        return yield* this.#endCall(update.callId, update.name, update.input)
      case 'progress':
        if (!this.#hasCall(update.callId)) return
        return yield { type: EventType.CUSTOM, name: 'progress', value: { callId: update.callId, data: update.data } }
      case 'result':
        return yield* this.#result(update)
      case 'end':
        yield* this.#endStep()
        for (const { callId, name, input } of update.waits) {
          if (!this.#hasCall(callId)) yield* this.#endCall(callId, name, input as Json)
        }
        return yield* endingOf(update, this.#input)
    }
  }

  *#say(role: 'assistant' | 'reasoning', delta: string): Events {
    if (this.#open?.role !== role) {
      yield* this.#endMessage()
      const id = `${this.#step}-reasoning-${this.#messages.length}`
      if (role === 'assistant') {
        this.#open = this.#reply(this.#step ?? id)
        yield { type: EventType.TEXT_MESSAGE_START, messageId: this.#open.id, role }
      } else {
        const message = { role, id, content: '' }
        this.#messages.push(message)
        this.#open = message
        yield { type: EventType.REASONING_START, messageId: id }
        yield { type: EventType.REASONING_MESSAGE_START, messageId: id, role }
      }
    }
    this.#open.content = (this.#open.content ?? '') + delta
    const type = role === 'assistant' ? EventType.TEXT_MESSAGE_CONTENT : EventType.REASONING_MESSAGE_CONTENT
    yield { type, messageId: this.#open.id, delta }
  }

  *#endMessage(): Events {
    if (!this.#open) return
    const { role, id: messageId } = this.#open
    this.#open = undefined
    if (role === 'assistant') return yield { type: EventType.TEXT_MESSAGE_END, messageId }
    yield { type: EventType.REASONING_MESSAGE_END, messageId }
    yield { type: EventType.REASONING_END, messageId }
  }

  *#addArguments(toolCallId: string, name: string, delta: string): Events {
    let call = this.#openCalls.get(toolCallId)
    if (!call) {
      yield* this.#endMessage()
      const reply = this.#reply(this.#step ?? `${toolCallId}-request`)
      call = { id: toolCallId, type: 'function', function: { name, arguments: '' } }
      reply.toolCalls = [...(reply.toolCalls ?? []), call]
      this.#openCalls.set(toolCallId, call)
      yield { type: EventType.TOOL_CALL_START, toolCallId, toolCallName: name, parentMessageId: reply.id }
    }
    call.function.arguments += delta
    if (delta) yield { type: EventType.TOOL_CALL_ARGS, toolCallId, delta }
  }

  *#endCall(toolCallId: string, name: string, input: Json): Events {
    const streamed = this.#openCalls.get(toolCallId)?.function
    if (!streamed?.arguments) yield* this.#addArguments(toolCallId, name, JSON.stringify(input))
    else if (wasRepaired(streamed.arguments, input)) {
      streamed.arguments = JSON.stringify(input)
      this.#hasRepairs = true
    }
    this.#openCalls.delete(toolCallId)
    yield { type: EventType.TOOL_CALL_END, toolCallId }
    if (!this.#hasRepairs || this.#openCalls.size > 0) return
    // Only a snapshot can replace arguments that the client already has.
    this.#hasRepairs = false
    yield { type: EventType.MESSAGES_SNAPSHOT, messages: this.#messages }
  }

  *#result({
    callId: toolCallId,
    outcome,
    output = '',
    error,
    files = [],
  }: Extract<TurnUpdate, { type: 'result' }>): Events {
    const isAnswered = this.#messages.some((message) => message.role === 'tool' && message.toolCallId === toolCallId)
    if (isAnswered || !this.#hasCall(toolCallId)) return
    const text = error ?? asText(output)
    const content = files.length > 0 ? [{ type: 'text', text } as const, ...files.map(partOf)] : text
    const shown = { role: 'tool', toolCallId, content, metadata: { outcome } } as const
    const id = `${toolCallId}-result`
    this.#messages.push({ id, ...shown })
    yield { type: EventType.TOOL_CALL_RESULT, messageId: id, ...shown }
  }

  *#takeBack(): Events {
    yield* this.#endAll()
    const kept = this.#messages.filter(({ role }, at) => at < this.#mark || role === 'tool')
    if (kept.length === this.#messages.length) return
    this.#messages = kept
    yield { type: EventType.MESSAGES_SNAPSHOT, messages: kept }
  }

  *#endAll(): Events {
    yield* this.#endMessage()
    for (const toolCallId of this.#openCalls.keys()) yield { type: EventType.TOOL_CALL_END, toolCallId }
    this.#openCalls.clear()
  }

  *#endStep(): Events {
    yield* this.#endAll()
    if (this.#step) yield { type: EventType.STEP_FINISHED, stepName: this.#step }
    this.#step = undefined
  }

  #reply(id: string): AssistantMessage {
    const known = this.#messages.findLast((message) => message.id === id)
    if (known?.role === 'assistant') return known
    const reply = { id, role: 'assistant' } as const
    this.#messages.push(reply)
    return reply
  }

  #hasCall(callId: string): boolean {
    return this.#messages.some((one) => one.role === 'assistant' && one.toolCalls?.some(({ id }) => id === callId))
  }
}

export function partOf({ mediaType: mimeType, data, url = '' }: FilePart): ContentPart {
  const type = (['image', 'audio', 'video'] as const).find((kind) => mimeType.startsWith(`${kind}/`)) ?? 'document'
  return { type, source: { type: data === undefined ? 'url' : 'data', value: data ?? url, mimeType } }
}

function wasRepaired(streamed: string, input: Json): boolean {
  try {
    return !sameJson(JSON.parse(streamed), input)
  } catch {
    // Arguments that are not JSON stay as the model wrote them.
    return false
  }
}
