import type { Message } from '../../core/messages.js'
import type { ModelReply, ModelRequest, ToolSpec } from '../../core/model.js'
import { simplifySchema } from '../../schema/simplify.js'
import { badReply, badRequest } from '../failures.js'
import { WireNames } from '../names.js'
import type { RequestSettings } from '../settings.js'
import { checkToolChoice, checkToolCount } from '../tool-checks.js'
import { cacheMarkOf, type Dialect, mergeMetadata, providerOptionsOf, thinksWithBudget } from './dialects.js'
import type { Metadata, SdkTool, SdkToolChoice } from './spec.js'

/** The tools of one request, as the provider is told of them. */
export interface Offer {
  readonly names: WireNames
  readonly tools?: readonly SdkTool[]
  readonly toolChoice?: SdkToolChoice
  /** A choice that the provider cannot enforce. The model is asked in words, and its reply is checked. */
  readonly promptedChoice?: SdkToolChoice
}

export class Offers {
  readonly #dialect: Dialect
  readonly #settings: RequestSettings
  readonly #known = new WeakMap<readonly ToolSpec[], Offer>()

  constructor(dialect: Dialect, settings: RequestSettings) {
    this.#dialect = dialect
    this.#settings = settings
  }

  for(request: ModelRequest): Offer {
    checkToolChoice(request)
    const { tools, messages, toolChoice = 'auto' } = request
    const offer = this.#known.get(tools) ?? this.#declare(tools)
    this.#known.set(tools, offer)
    if (toolChoice !== 'auto' && toolChoice !== 'none') {
      this.#checkForcing()
      const forced = toolChoice === 'required' ? undefined : offer.names.toWire(toolChoice.name)
      const choice: SdkToolChoice = forced ? { type: 'tool', toolName: forced } : { type: 'required' }
      return this.#dialect.lacksForcedChoice ? { ...offer, promptedChoice: choice } : { ...offer, toolChoice: choice }
    }
    if (toolChoice === 'auto' && tools.length) return offer
    const { historyNeedsTools, lacksChoiceNone } = this.#dialect
    const past = historyNeedsTools ? toolsCalledIn(messages) : []
    if (!past.length && (lacksChoiceNone || !tools.length)) return { names: offer.names }
    const kept = tools.length ? offer : this.#declare(past, past.length)
    return lacksChoiceNone ? { ...kept, promptedChoice: { type: 'none' } } : { ...kept, toolChoice: { type: 'none' } }
  }

  #checkForcing(): void {
    if (thinksWithBudget(this.#dialect, providerOptionsOf(this.#dialect, this.#settings))) {
      throw badRequest(
        `This model cannot be made to call a tool while it thinks. Use toolChoice 'auto', or take ${this.#dialect.thinkingOption} out of model.providerOptions.`,
      )
    }
  }

  #declare(specs: readonly ToolSpec[], most = this.#settings.maxTools ?? this.#dialect.maxTools): Offer {
    checkToolCount(specs, most)
    const names = new WireNames(
      specs.map(({ name }) => name),
      this.#dialect.toolName,
    )
    const last = specs.findLast(({ native }) => !native)
    const mark = cacheMarkOf(this.#dialect, this.#settings)
    return {
      names,
      tools: specs.map((spec) => this.#tool(spec, names.toWire(spec.name), spec === last ? mark : undefined)),
    }
  }

  #tool(spec: ToolSpec, name: string, cacheMark: Metadata | undefined): SdkTool {
    const { nativePrefix = '', schemas, toolFields } = this.#dialect
    const { native } = spec
    if (native?.id.startsWith(nativePrefix)) return { type: 'provider', id: native.id, name, args: native.args ?? {} }
    if (native) {
      throw badRequest(
        `The tool ${spec.name} is ${native.id}, which another provider defines. Remove it, or use that provider.`,
      )
    }
    return {
      type: 'function',
      name,
      description: spec.description.trim() || spec.name,
      inputSchema: simplifySchema(spec.inputSchema, schemas),
      providerOptions: mergeMetadata(cacheMark, spec.providerOptions as Metadata | undefined),
      ...toolFields,
    }
  }
}

/** The request's messages, followed by the tool choice if that has to be put in words. */
export function messagesFor({ messages }: ModelRequest, { promptedChoice: choice }: Offer): readonly Message[] {
  if (!choice) return messages
  const content =
    choice.type === 'none'
      ? 'Do not call any tool in this reply. Answer in text.'
      : `You must call ${choice.toolName ? `the tool ${choice.toolName}, and no other,` : 'a tool'} in this reply.`
  return [...messages, { role: 'system', content }]
}

export function checkPromptedChoice({ calls }: ModelReply, { promptedChoice: choice, names }: Offer): void {
  if (!choice) return
  if (choice.type === 'none') {
    if (!calls.length) return
    throw badReply("The model called a tool when told not to. This provider cannot enforce toolChoice 'none'.")
  }
  const { toolName } = choice
  if (calls.length && calls.every(({ name }) => !toolName || name === names.toReal(toolName))) return
  throw badReply('The model did not make the call that toolChoice asks for. This model cannot be forced to.')
}

function toolsCalledIn(messages: readonly Message[]): ToolSpec[] {
  const names = new Set(messages.flatMap((message) => (message.role === 'tool' ? [message.name] : [])))
  return [...names].map((name) => ({ name, description: 'No longer available.', inputSchema: { type: 'object' } }))
}
