import { isRecord } from '../../core/json.js'
import type { AssistantMessage, Message, MessageCall, Part, ToolMessage } from '../../core/messages.js'
import type { WireNames } from '../names.js'
import { attachmentsOf, resultText, WireIds, wireJson } from '../wire.js'
import { type Dialect, mergeMetadata } from './dialects.js'
import { echoedParts } from './echo.js'
import { type FileSupport, promptFile } from './files.js'
import type { Metadata, PromptMessage, PromptPart } from './spec.js'

export interface Target {
  readonly dialect: Dialect
  readonly files: FileSupport
  readonly cacheMark: Metadata | undefined
  /** Whether the model being asked can read the signatures and call ids of the model with this id. */
  isOwn(model: string | undefined): boolean
}

const text = (content: string): PromptPart => ({ type: 'text', text: content })
const wellFormedMessages = new WeakMap<Message, Message>()

export function writePrompt(
  instructions: string,
  messages: readonly Message[],
  names: WireNames,
  target: Target,
): PromptMessage[] {
  const writer = new PromptWriter(names, target)
  writer.add({ role: 'system', content: instructions })
  for (const message of messages) writer.add(message)
  return writer.finish()
}

class PromptWriter {
  readonly #names: WireNames
  readonly #target: Target
  readonly #system: PromptMessage[] = []
  readonly #turns: Exclude<PromptMessage, { role: 'system' }>[] = []
  readonly #ids: WireIds
  /** Few models take files inside a result, so they wait for a user turn after the step's last one. */
  #attachments: Part[] = []

  constructor(names: WireNames, target: Target) {
    this.#names = names
    this.#target = target
    this.#ids = new WireIds(target.dialect.callId)
  }

  add(given: Message): void {
    const message = wellFormed(given)
    if (message.role !== 'tool') this.#writeAttachments()
    if (message.role === 'tool') this.#writeResult(message)
    else if (message.role === 'assistant') this.#writeReply(message)
    else if (message.role === 'user') this.#writeUser(message.content)
    else if (message.content.trim()) this.#writeSystem(message.content)
  }

  finish(): PromptMessage[] {
    this.#writeAttachments()
    // Providers want the user to speak first, and would take a last assistant turn as the start of their reply.
    if (this.#turns[0]?.role !== 'user') this.#turns.unshift({ role: 'user', content: [text('Begin.')] })
    if (this.#turns.at(-1)?.role === 'assistant') this.#writeUser('Continue.')
    const { cacheMark, dialect } = this.#target
    if (dialect.needsSignatures) for (const { content } of this.#turns) signFirstCall(content, dialect)
    for (const end of [this.#system.at(-1), this.#turns.at(-1)]) if (end && cacheMark) end.providerOptions = cacheMark
    return [...this.#system, ...this.#turns]
  }

  /**
   * Most providers take system text only before the first turn. Moving later text there would break the prompt cache.
   */
  #writeSystem(content: string): void {
    if (this.#turns.length) this.#writeUser(`<system>\n${content}\n</system>`)
    else this.#system.push({ role: 'system', content })
  }

  #writeUser(content: string | readonly Part[]): void {
    const given: readonly Part[] = typeof content === 'string' ? [{ type: 'text', text: content }] : content
    const parts = given
      .filter((part) => part.type === 'file' || part.text.trim())
      .map((part) => (part.type === 'text' ? text(part.text) : promptFile(part, this.#target.files)))
    if (this.#turns.at(-1)?.role === 'tool' && !this.#target.dialect.userAfterTool)
      this.#write('assistant', [text('Noted.')])
    this.#write('user', parts.length ? parts : [text('(empty)')])
  }

  #writeReply(message: AssistantMessage): void {
    const { dialect, files, isOwn } = this.#target
    const own = isOwn(message.model)
    const calls = (message.calls ?? []).map((call) => this.#wireCall(call, own))
    const echoed = own ? echoedParts(message, calls, dialect, files.version) : undefined
    const parts = echoed ?? [...(message.content.trim() ? [text(message.content)] : []), ...calls]
    // Providers refuse a turn with nothing in it, or with reasoning that led to nothing.
    if (parts.some(({ type }) => type !== 'reasoning')) this.#write('assistant', parts)
  }

  #wireCall(call: MessageCall, own: boolean): PromptPart {
    const { name, input } = call
    return {
      type: 'tool-call',
      toolCallId: this.#ids.ofCall(call, own),
      toolName: this.#names.toWire(name),
      input: isRecord(input) ? input : {},
    }
  }

  #writeResult(result: ToolMessage): void {
    const toolCallId = this.#ids.ofResult(result)
    const toolName = this.#names.toWire(result.name)
    this.#attachments.push(...attachmentsOf(result, toolName, toolCallId))
    const output = { type: result.isError ? 'error-text' : 'text', value: resultText(result) }
    this.#write('tool', [{ type: 'tool-result', toolCallId, toolName, output }])
  }

  #writeAttachments(): void {
    if (this.#attachments.length) this.#writeUser(this.#attachments)
    this.#attachments = []
  }

  /** Consecutive messages of one role are merged into one turn, which also keeps a step's results together. */
  #write(role: 'user' | 'assistant' | 'tool', content: PromptPart[]): void {
    const last = this.#turns.at(-1)
    if (last?.role === role) for (const part of content) last.content.push(part)
    else this.#turns.push({ role, content })
  }
}

/** Gemini documents this placeholder for a call that it did not make, such as another model's or a planned one. */
function signFirstCall(parts: PromptPart[], { namespaces }: Dialect): void {
  const at = parts.findIndex(({ type, providerExecuted }) => type === 'tool-call' && !providerExecuted)
  const call = parts[at]
  const options = call?.providerOptions as Metadata | undefined
  if (!call || namespaces.some((name) => options?.[name]?.thoughtSignature)) return
  const placeholder = namespaces.map((name) => [name, { thoughtSignature: 'skip_thought_signature_validator' }])
  parts[at] = { ...call, providerOptions: mergeMetadata(options, Object.fromEntries(placeholder)) }
}

/** A copy without half surrogate pairs, which providers refuse. */
function wellFormed(message: Message): Message {
  const copy: Message = wellFormedMessages.get(message) ?? JSON.parse(wireJson(message))
  wellFormedMessages.set(message, copy)
  return copy
}
