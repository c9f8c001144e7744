import { isRecord } from '../../core/json.js'
import type { ModelRequest, ToolSpec } from '../../core/model.js'
import { simplifySchema } from '../../schema/simplify.js'
import { badRequest } from '../failures.js'
import { WireNames } from '../names.js'
import { invalidOption, type ModelSettings } from '../settings.js'
import { checkToolChoice, checkToolCount } from '../tool-checks.js'
import { wireJson } from '../wire.js'
import type { Preset } from './presets.js'
import type { Fields, Protocol } from './protocol.js'
import { type IsOwn, Transcripts } from './transcript.js'

interface Offer {
  readonly names: WireNames
  /** `,"tools":[…]`, or nothing. */
  readonly bytes: Buffer
}

const MAX_TOOLS = 128
const OUR_FIELDS = ['model', 'tools', 'stream']
const NO_TOOLS: readonly ToolSpec[] = []
const NOTHING = Buffer.alloc(0)
const END_OF_MESSAGES = Buffer.from(']')
const END_OF_BODY = Buffer.from('}')

/** Writes request bodies. The parts that an earlier request also had are reused as bytes, not serialised again. */
export class RequestWriter {
  readonly #protocol: Protocol
  readonly #preset: Preset
  readonly #settings: ModelSettings
  readonly #fields: Fields
  /** Written with the last fields, since an output schema may add to it. */
  readonly #text: unknown
  readonly #transcripts: Transcripts
  readonly #offers = new WeakMap<readonly ToolSpec[], Offer>()
  #opening: { readonly instructions: string; readonly bytes: Buffer } | undefined

  constructor(protocol: Protocol, preset: Preset, settings: ModelSettings, isOwn: IsOwn) {
    this.#protocol = protocol
    this.#preset = preset
    this.#settings = settings
    const { text, ...fields } = fixedFields(protocol, settings)
    this.#fields = fields
    this.#text = text
    this.#transcripts = new Transcripts(protocol, preset, isOwn)
  }

  write(request: ModelRequest): { body: Buffer; names: WireNames } {
    checkToolChoice(request)
    const { messages, tools, toolChoice } = request
    const instructions = this.#systemText(request)
    const { names, bytes } = this.#offer(tools.length ? tools : NO_TOOLS)
    // Where `none` is not honoured, offering nothing has the same effect.
    const offered = toolChoice === 'none' && this.#preset.toolChoice === 'auto' ? NOTHING : bytes
    const choices = wireJson({
      tool_choice: this.#toolChoice(request, names),
      text: this.#text,
      ...this.#outputFields(request),
    })
    // Each message is written with a comma before it, which the first must lose.
    const history = this.#transcripts.bytesOf(messages, names).subarray(instructions ? 0 : 1)
    const closing = choices === '{}' ? END_OF_BODY : Buffer.from(`,${choices.slice(1)}`)
    return { body: Buffer.concat([this.#openingFor(instructions), history, END_OF_MESSAGES, offered, closing]), names }
  }

  #systemText({ instructions = '', messages }: ModelRequest): string {
    if (!this.#preset.oneSystemTurn) return instructions
    const later = messages.filter((message) => message.role === 'system').map(({ content }) => content)
    return [instructions, ...later].filter(Boolean).join('\n\n')
  }

  #openingFor(instructions: string): Buffer {
    if (this.#opening?.instructions !== instructions) {
      const messages = instructions ? [{ role: 'system', content: instructions }] : []
      const unclosed = wireJson({ ...this.#fields, [this.#protocol.historyField]: messages }).slice(0, -']}'.length)
      this.#opening = { instructions, bytes: Buffer.from(unclosed) }
    }
    return this.#opening.bytes
  }

  #offer(tools: readonly ToolSpec[]): Offer {
    const known = this.#offers.get(tools)
    if (known) return known
    const native = tools.find((tool) => tool.native)
    if (native) {
      throw badRequest(
        `tools.${native.name} is a provider's own tool (${native.native?.id}), which chat completions cannot carry. Remove it, or use the provider that defines it ('openai-responses' for OpenAI's).`,
      )
    }
    checkToolCount(tools, this.#settings.maxTools ?? MAX_TOOLS)
    const { toolName, maxDescription, schemas } = this.#preset
    const names = new WireNames(
      tools.map(({ name }) => name),
      toolName,
    )
    const declared = tools.map(({ name, description, inputSchema }) =>
      this.#protocol.tool({
        name: names.toWire(name),
        description: (description || name).slice(0, maxDescription),
        parameters: simplifySchema(inputSchema, schemas),
      }),
    )
    const offer = { names, bytes: tools.length ? Buffer.from(`,"tools":${wireJson(declared)}`) : NOTHING }
    this.#offers.set(tools, offer)
    return offer
  }

  #toolChoice({ toolChoice = 'auto', tools }: ModelRequest, names: WireNames): unknown {
    const support = this.#preset.toolChoice
    if (toolChoice === 'auto' || 'tool_choice' in this.#fields) return undefined
    if (toolChoice === 'none') return support === 'auto' || !tools.length ? undefined : 'none'
    if (support === 'auto') throw badRequest("This provider cannot be made to call a tool. Use toolChoice 'auto'.")
    if (support === 'all-unless-thinking' && isThinking(this.#settings)) {
      throw badRequest(
        "This model cannot be made to call a tool while it thinks. Use toolChoice 'auto', or set model.providerOptions to { thinking: { type: 'disabled' } }.",
      )
    }
    return toolChoice === 'required' ? toolChoice : this.#protocol.tool({ name: names.toWire(toolChoice.name) })
  }

  #outputFields({ outputSchema }: ModelRequest): Fields | undefined {
    const overridden = this.#settings.providerOptions?.response_format !== undefined
    if (overridden || !this.#preset.responseFormat || outputSchema?.type !== 'object') return undefined
    return this.#protocol.output(simplifySchema(outputSchema, 'full'))
  }
}

function fixedFields({ fields, historyField }: Protocol, { providerOptions = {} }: ModelSettings): Fields {
  const taken = [...OUR_FIELDS, historyField].find((field) => field in providerOptions)
  if (taken) throw invalidOption(`model.providerOptions.${taken}`, 'cannot be set: Toolyard writes that field')
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value !== undefined))
}

/** DeepSeek thinks unless told not to, except under the retired name of its plain mode, which gateways keep. */
function isThinking({ name, providerOptions }: ModelSettings): boolean {
  const thinking = providerOptions?.thinking
  if (isRecord(thinking)) return thinking.type !== 'disabled'
  return providerOptions?.reasoning_effort !== 'none' && name !== 'deepseek-chat'
}
