import { isRecord } from '../../core/json.js'
import type { AssistantMessage, Message, MessageCall, Part, ToolMessage } from '../../core/messages.js'
import type { WireNames } from '../names.js'
import { attachmentsOf, resultText, WireIds, wireJson } from '../wire.js'
import type { Preset } from './presets.js'
import type { Protocol, WireCall } from './protocol.js'

/** Whether the model with this id shares its provider with the one being asked. */
export type IsOwn = (model: string | undefined) => boolean

/** Caches each thread's serialised history by its last message, so that a step serialises only the new messages. */
export class Transcripts {
  readonly #protocol: Protocol
  readonly #preset: Preset
  readonly #isOwn: IsOwn
  readonly #byLastMessage = new WeakMap<Message, Transcript>()

  constructor(protocol: Protocol, preset: Preset, isOwn: IsOwn) {
    this.#protocol = protocol
    this.#preset = preset
    this.#isOwn = isOwn
  }

  /** The messages as JSON, each with a comma before it. */
  bytesOf(messages: readonly Message[], names: WireNames): Buffer {
    const transcript = this.#take(messages, names) ?? new Transcript(this.#protocol, this.#preset, this.#isOwn, names)
    const bytes = transcript.extendTo(messages)
    const last = messages.at(-1)
    if (last) this.#byLastMessage.set(last, transcript)
    return bytes
  }

  #take(messages: readonly Message[], names: WireNames): Transcript | undefined {
    const last = messages.findLast((message) => this.#byLastMessage.has(message))
    if (!last) return undefined
    const transcript = this.#byLastMessage.get(last)
    this.#byLastMessage.delete(last)
    return transcript?.leadsTo(messages, names) ? transcript : undefined
  }
}

class Transcript {
  readonly #protocol: Protocol
  readonly #preset: Preset
  readonly #isOwn: IsOwn
  readonly #names: WireNames
  readonly #messages: Message[] = []
  readonly #ids: WireIds
  /** A tool turn holds only text, so its files wait for a user turn after the step's last result. */
  #attachments: Part[] = []
  #afterTool = false
  #buffer = Buffer.alloc(0)
  #length = 0

  constructor(protocol: Protocol, preset: Preset, isOwn: IsOwn, names: WireNames) {
    this.#protocol = protocol
    this.#preset = preset
    this.#isOwn = isOwn
    this.#names = names
    this.#ids = new WireIds(preset.callId)
  }

  leadsTo(messages: readonly Message[], names: WireNames): boolean {
    return names === this.#names && this.#messages.every((message, at) => message === messages[at])
  }

  extendTo(messages: readonly Message[]): Buffer {
    for (const message of messages.slice(this.#messages.length)) {
      if (message.role !== 'tool') this.#writeAttachments()
      if (message.role === 'tool') this.#writeResult(message)
      else if (message.role === 'assistant') this.#writeReply(message)
      else if (message.role === 'user' || !this.#preset.oneSystemTurn) this.#writeTurn(message.role, message.content)
      this.#messages.push(message)
    }
    this.#writeAttachments()
    return this.#buffer.subarray(0, this.#length)
  }

  #writeTurn(role: 'system' | 'user', content: string | readonly Part[]): void {
    if (this.#afterTool && !this.#preset.userAfterTool) this.#write({ role: 'assistant', content: 'Noted.' })
    this.#write({ role, content: this.#protocol.content(content) })
  }

  #writeReply(message: AssistantMessage): void {
    const { content, calls = [] } = message
    // Providers refuse a turn with nothing in it.
    if (!content && !calls.length) return
    const own = this.#isOwn(message.model)
    const sent = calls.map((call) => this.#wireCall(call, own))
    for (const turn of this.#protocol.reply(message, sent, own)) this.#write(turn)
  }

  #wireCall(call: MessageCall, own: boolean): WireCall {
    const { name, input, echo } = call
    // Chat templates fail on arguments that are not an object.
    const called = { name: this.#names.toWire(name), arguments: isRecord(input) ? wireJson(input) : '{}' }
    return { id: this.#ids.ofCall(call, own), ...called, echo: own ? echo : undefined }
  }

  #writeResult(result: ToolMessage): void {
    const id = this.#ids.ofResult(result)
    this.#attachments.push(...attachmentsOf(result, this.#names.toWire(result.name), id))
    this.#write(this.#protocol.result(id, resultText(result)))
    this.#afterTool = true
  }

  #writeAttachments(): void {
    if (!this.#attachments.length) return
    this.#writeTurn('user', this.#attachments)
    this.#attachments = []
  }

  #write(turn: object): void {
    const json = `,${wireJson(turn)}`
    const needed = this.#length + Buffer.byteLength(json)
    if (needed > this.#buffer.length) {
      const larger = Buffer.allocUnsafe(Math.max(needed, 2 * this.#buffer.length))
      this.#buffer.copy(larger, 0, 0, this.#length)
      this.#buffer = larger
    }
    this.#length += this.#buffer.write(json, this.#length)
    this.#afterTool = false
  }
}
