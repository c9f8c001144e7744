import { isRecord, sameJson } from '../../core/json.js'
import type { ModelDelta, ModelReply, ProviderCall, Source } from '../../core/model.js'
import { addUsage, NO_USAGE, type Usage } from '../../core/usage.js'
import { parseJson } from '../arguments.js'
import { badRequest, checkFinish, withFinish } from '../failures.js'
import type { WireNames } from '../names.js'
import { SizeLimit } from '../size-limit.js'
import { type TextKind, ThinkTags } from '../think-tags.js'
import { Calls } from './calls.js'
import { mergeMetadata } from './dialects.js'
import { type Block, echoOf } from './echo.js'
import { replyFile } from './files.js'
import { checkWarnings, sdkFailure } from './sdk-failures.js'
import type { Finish, Metadata, PartOf, ReplyPart } from './spec.js'

type TextBlock = Block & { readonly type: TextKind }

const PAUSED = 'pause_turn'
/** This part only reports usage. If it were kept, an empty reply would look like a turn that can be sent back. */
const USAGE_PART = 'anthropic.message_start'

/** Builds a reply from a model's parts, streamed or not. */
export class ReplyBuilder {
  readonly #names: WireNames
  readonly #onDelta: (delta: ModelDelta) => void
  readonly #thinkingMetadata: Metadata | undefined
  readonly #size = new SizeLimit()
  readonly #calls: Calls
  readonly #tags: ThinkTags
  readonly #blocks: Block[] = []
  readonly #openTexts = new Map<string, TextBlock>()
  readonly #sources = new Map<string, Source>()
  #reasoning = ''
  #usage: Usage | undefined

  constructor(names: WireNames, onDelta: (delta: ModelDelta) => void, thinkingMetadata?: Metadata) {
    this.#names = names
    this.#thinkingMetadata = thinkingMetadata
    this.#onDelta = onDelta
    this.#calls = new Calls(names, onDelta)
    this.#tags = new ThinkTags((type, text) => onDelta({ type, text }))
  }

  add(part: ReplyPart): void {
    const { type, providerMetadata } = part
    if (type === 'error') throw sdkFailure(part.error)
    if (type === 'tool-approval-request') {
      throw badRequest(
        'The provider asks for approval of a tool that it runs itself. Turn that off in the arguments of the tool.',
      )
    }
    if (type === 'stream-start') checkWarnings(part.warnings)
    else if (type === 'text' || type === 'reasoning')
      this.#write(this.#push({ type, text: '' }), part.text, providerMetadata)
    else if (type === 'tool-input-start' || type === 'tool-input-delta' || type === 'tool-call') this.#addCall(part)
    else if (type === 'tool-result') this.#addResult(part)
    else if (type === 'source') this.#addSource(part)
    else if (type === 'custom' && part.kind !== USAGE_PART) this.#keep({ type, kind: part.kind }, providerMetadata)
    else if (type === 'file' || type === 'reasoning-file')
      this.#keep({ type, file: replyFile(part.mediaType, part.data) }, providerMetadata)
    else if (/^(text|reasoning)-/.test(type)) this.#addText(part as PartOf<'text-delta'>)
  }

  /** Ends one response. If the provider only paused, gives the reply so far, which it needs in order to go on. */
  end({ finishReason: { unified, raw = '' } = {}, usage }: Finish): readonly Block[] | undefined {
    if (usage) this.#usage = addUsage(this.#usage ?? NO_USAGE, usageOf(usage))
    checkFinish(raw, unified, this.#usage)
    // If the reply has calls for us to run, sending their results continues it.
    return raw === PAUSED && !this.#blocks.some(({ type }) => type === 'call') ? this.#blocks : undefined
  }

  build(finish: Finish): ModelReply {
    this.#tags.end()
    const { text } = this.#tags
    const reasoning = this.#reasoning || this.#tags.reasoning
    const truncated = finish.finishReason?.unified === 'length'
    const last = this.#blocks.findLast((block) => !('text' in block) || block.text)
    const files = this.#blocks.flatMap((block) => (block.type === 'file' ? [block.file] : []))
    const providerCalls = this.#providerCalls(finish)
    const echo = echoOf(this.#blocks, { text, reasoning })
    const reply = {
      text,
      calls: this.#calls.finish(truncated, truncated && last?.type === 'call' ? last.index : undefined),
      ...(reasoning && { reasoning }),
      ...(providerCalls.length > 0 && { providerCalls }),
      ...(this.#sources.size > 0 && { sources: [...this.#sources.values()] }),
      ...(files.length > 0 && { files }),
      ...(truncated && { truncated }),
      ...(this.#usage && { usage: this.#usage }),
      ...(echo !== undefined && { echo }),
    }
    return withFinish(reply, finish.finishReason?.raw ?? '', finish.finishReason?.unified)
  }

  #addText({ type, id, delta = '', providerMetadata }: PartOf<'text-delta'>): void {
    const [kind, step] = type.split('-') as [TextKind, string]
    const key = `${kind} ${id}`
    const open = step === 'start' ? undefined : this.#openTexts.get(key)
    const block = open ?? this.#push<TextBlock>({ type: kind, text: '' })
    this.#openTexts.set(key, block)
    this.#write(block, delta, providerMetadata)
  }

  #write(block: TextBlock, text: string, metadata: Metadata | undefined): void {
    this.#annotate(block, metadata)
    if (!text) return
    this.#size.count(text.length)
    block.text += text
    if (block.type === 'text') this.#tags.push(text)
    else {
      this.#reasoning += text
      this.#onDelta({ type: 'reasoning', text })
    }
  }

  #addCall(part: PartOf<'tool-input-start' | 'tool-input-delta' | 'tool-call'>): void {
    if (part.type === 'tool-input-delta') {
      this.#size.count(part.delta.length)
      this.#calls.extend(part.id, part.delta)
    } else if (part.type === 'tool-input-start') {
      if (!part.providerExecuted) this.#begin(part.id, part.toolName, part.providerMetadata)
    } else if (part.providerExecuted) {
      const { type, toolCallId, toolName, input } = part
      this.#keep({ type, toolCallId, toolName, input: parseJson(input || '{}') ?? input }, part.providerMetadata)
    } else {
      const { toolCallId, toolName, input } = part
      const index = this.#calls.indexOf(toolCallId)
      const begun = this.#blocks.find((block) => block.type === 'call' && block.index === index)
      if (!begun) this.#size.count(input.length)
      this.#annotate(begun ?? this.#begin(toolCallId, toolName), part.providerMetadata)
      this.#calls.confirm(toolCallId, input)
    }
  }

  #begin(id: string, name: string, metadata?: Metadata): Block {
    return this.#keep({ type: 'call', index: this.#calls.begin(id, name) }, metadata)
  }

  #addResult({
    type,
    toolCallId,
    toolName,
    result,
    isError,
    preliminary,
    providerMetadata,
  }: PartOf<'tool-result'>): void {
    if (!preliminary) this.#keep({ type, toolCallId, toolName, result, isError }, providerMetadata)
  }

  #addSource({ url, title }: PartOf<'source'>): void {
    const key = url ?? title
    if (!key || this.#sources.has(key)) return
    this.#sources.set(key, this.#size.countJson({ ...(url && { url }), ...(title && { title }) }))
  }

  #push<Kind extends Block>(block: Kind): Kind {
    // Empty blocks count too, so that their number is limited.
    this.#size.countJson(block)
    if (block.type === 'reasoning') this.#annotate(block, this.#thinkingMetadata)
    this.#blocks.push(block)
    return block
  }

  #keep(block: Block, metadata: Metadata | undefined): Block {
    this.#annotate(this.#push(block), metadata)
    return block
  }

  #annotate(block: Block, metadata: Metadata | undefined): void {
    if (!metadata) return
    // Some packages repeat a block's metadata with every delta.
    if (!sameJson(metadata, block.providerOptions)) this.#size.countJson(metadata)
    block.providerOptions = mergeMetadata(block.providerOptions, metadata)
  }

  #providerCalls(finish: Finish): ProviderCall[] {
    const calls = new Map<string, ProviderCall>()
    for (const block of this.#blocks) {
      if (block.type !== 'tool-call' && block.type !== 'tool-result') continue
      const known = calls.get(block.toolCallId) ?? { name: this.#names.toReal(block.toolName), input: {} }
      const news =
        block.type === 'tool-call'
          ? { input: block.input }
          : { output: block.result, ...(block.isError && { isError: true }) }
      calls.set(block.toolCallId, { ...known, ...news })
    }
    const ran = [...calls.values()]
    return ran.some(({ name }) => /search/i.test(name)) ? ran : [...searchesIn(finish), ...ran]
  }
}

/** Gemini tells of a Google search only in its closing metadata. */
function searchesIn({ providerMetadata = {} }: Finish): ProviderCall[] {
  const grounding = Object.values(providerMetadata).find((fields) => fields?.groundingMetadata)?.groundingMetadata
  const queries = isRecord(grounding) ? grounding.webSearchQueries : undefined
  return Array.isArray(queries) && queries.length ? [{ name: 'google_search', input: { queries } }] : []
}

function usageOf({ inputTokens, outputTokens }: NonNullable<Finish['usage']>): Usage {
  const count = (value = 0): number => (Number.isSafeInteger(value) && value > 0 ? value : 0)
  const cachedTokens = count(inputTokens?.cacheRead)
  const cacheWriteTokens = count(inputTokens?.cacheWrite)
  const reasoningTokens = count(outputTokens?.reasoning)
  return {
    inputTokens: count(inputTokens?.total),
    outputTokens: count(outputTokens?.total),
    ...(cachedTokens > 0 && { cachedTokens }),
    ...(cacheWriteTokens > 0 && { cacheWriteTokens }),
    ...(reasoningTokens > 0 && { reasoningTokens }),
  }
}
