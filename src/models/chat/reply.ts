import { isRecord, type Json, type JsonObject } from '../../core/json.js'
import type { ModelDelta, ModelReply } from '../../core/model.js'
import type { Usage } from '../../core/usage.js'
import {
  checkFinish,
  isNormalFinish,
  providerFailure,
  reportsFailure,
  TRUNCATING_FINISH,
  withFinish,
} from '../failures.js'
import type { WireNames } from '../names.js'
import { SizeLimit } from '../size-limit.js'
import { ThinkTags } from '../think-tags.js'
import { CallAssembler } from './calls.js'
import { DETAIL_TEXTS, type Echo, replaceDetailText, signaturesOn, tagsEcho } from './echo.js'

/** Builds a reply from parsed chunks. A reply that is not streamed is one chunk. */
export class ReplyBuilder {
  /** Whether any chunk had a choice in it. */
  started = false
  readonly #onDelta: (delta: ModelDelta) => void
  readonly #size = new SizeLimit()
  readonly #calls: CallAssembler
  readonly #tags: ThinkTags
  readonly #echo: Echo = {}
  readonly #details: Map<string, Json>[] = []
  #truncated = false
  #unusualFinish = ''
  #fragmentsAtFinish: number | undefined
  #content = ''
  #reasoning = ''
  #usage: Record<string, unknown> | undefined

  constructor(names: WireNames, onDelta: (delta: ModelDelta) => void) {
    this.#onDelta = onDelta
    this.#calls = new CallAssembler(names, this.#size, onDelta)
    this.#tags = new ThinkTags((type, text) => onDelta({ type, text }))
  }

  /** Some servers send a finish reason after each call. It does not count if more call fragments follow it. */
  get finished(): boolean {
    return this.#fragmentsAtFinish === this.#calls.fragments
  }

  add(chunk: Record<string, unknown>, source: string): void {
    if (reportsFailure(chunk)) throw providerFailure(chunk)
    const usage = chunk.usage ?? (chunk.x_groq as JsonObject | undefined)?.usage
    if (isRecord(usage)) this.#usage = usage
    const choice: unknown = Array.isArray(chunk.choices) ? chunk.choices[0] : undefined
    if (!isRecord(choice)) return
    // Moonshot streams the usage inside the last choice.
    if (!isRecord(usage) && isRecord(choice.usage)) this.#usage = choice.usage
    if (choice.error && reportsFailure(choice)) throw providerFailure(choice)
    const { delta, message, finish_reason: reason } = choice
    // Some servers close a stream with the whole message, which would say everything twice.
    if (isRecord(message) && !this.#content && !this.#calls.started && !hasContent(delta))
      this.#read(message, true, source)
    else if (isRecord(delta)) this.#read(delta, false, source)
    if (reason && typeof reason === 'string') this.#finishWith(reason)
    this.started ||= Boolean(delta || message || reason)
  }

  build(): ModelReply {
    this.#tags.end()
    const { text, found } = this.#tags
    const reasoning = this.#reasoning || this.#tags.reasoning
    const truncated = this.#truncated
    const echo = found ? { ...this.#echo, ...tagsEcho(this.#content, reasoning, text) } : this.#echo
    if (this.#details.length) {
      const details = this.#details.map((detail) => Object.fromEntries(detail))
      echo.details = replaceDetailText(details, reasoning, true)
    }
    const reply = {
      text,
      calls: this.#calls.finish(truncated),
      ...(reasoning && { reasoning }),
      ...(truncated && { truncated }),
      ...(this.#usage && { usage: usageOf(this.#usage) }),
      ...(Object.keys(echo).length > 0 && { echo }),
    }
    return withFinish(reply, this.#unusualFinish)
  }

  #read(part: Record<string, unknown>, whole: boolean, source: string): void {
    const { content, refusal, reasoning, reasoning_content, reasoning_details, tool_calls, function_call } = part
    // Gateways send the same reasoning under several names.
    const thought = this.#think(reasoning_content, 'reasoning_content') || this.#think(reasoning, 'reasoning')
    if (Array.isArray(reasoning_details))
      for (const detail of reasoning_details) this.#addDetail(detail, thought, whole)
    if (Array.isArray(content)) for (const piece of content) this.#addPart(piece)
    else this.#appendText(content || refusal)
    if (Array.isArray(tool_calls) && tool_calls.length) this.#calls.add(tool_calls, whole, source)
    else if (function_call) this.#calls.add([function_call], whole, source)
    const signatures = signaturesOn(part, this.#size)
    if (signatures) this.#echo.signatures = { ...this.#echo.signatures, ...signatures }
  }

  #appendText(text: unknown): void {
    if (!text || typeof text !== 'string') return
    this.#size.count(text.length)
    this.#content += text
    this.#tags.push(text)
  }

  #think(text: unknown, field?: string): boolean {
    if (!text || typeof text !== 'string') return false
    this.#size.count(text.length)
    this.#reasoning += text
    if (field) this.#echo.field ??= field
    this.#onDelta({ type: 'reasoning', text })
    return true
  }

  #addPart(part: unknown): void {
    if (!isRecord(part)) this.#appendText(part)
    else if (part.type !== 'thinking' && part.type !== 'reasoning') this.#appendText(part.text ?? part.refusal)
    else {
      const pieces = [part.thinking ?? part.text].flat()
      for (const piece of pieces) this.#think(isRecord(piece) ? piece.text : piece, 'content')
    }
  }

  /** A signature covers its whole block, so a block's fragments go back joined. */
  #addDetail(detail: unknown, alreadyThought: boolean, whole: boolean): void {
    if (!isRecord(detail)) return
    const fragment = this.#size.countJson(detail)
    if (!alreadyThought) this.#think(fragment.text ?? fragment.summary)
    const last = this.#details.at(-1)
    if (whole || !last || last.get('type') !== fragment.type || last.get('index') !== fragment.index || fragment.data) {
      this.#details.push(new Map(Object.entries(fragment)))
      return
    }
    for (const [key, value] of Object.entries(fragment)) {
      const before = DETAIL_TEXTS.some((name) => name === key) && last.get(key)
      if (value) last.set(key, typeof before === 'string' && typeof value === 'string' ? before + value : value)
    }
  }

  #finishWith(reason: string): void {
    checkFinish(reason, '', this.#usage && usageOf(this.#usage))
    // A later "stop" clears neither the truncation nor the unusual reason.
    this.#truncated ||= TRUNCATING_FINISH.test(reason)
    if (!isNormalFinish(reason)) this.#unusualFinish = reason
    this.#fragmentsAtFinish = this.#calls.fragments
  }
}

function hasContent(delta: unknown): boolean {
  return isRecord(delta) && Boolean(delta.content || delta.tool_calls || delta.reasoning_content || delta.reasoning)
}

/** Reads the usage of either protocol. */
export function usageOf(usage: Record<string, unknown>): Usage {
  const count = (from: unknown, key: string): number => {
    const value = isRecord(from) ? from[key] : 0
    return typeof value === 'number' && Number.isSafeInteger(value) && value > 0 ? value : 0
  }
  const details = usage.prompt_tokens_details ?? usage.input_tokens_details
  const cachedTokens =
    count(details, 'cached_tokens') ||
    count(usage, 'cache_read_input_tokens') || // Gateways to Claude
    count(usage, 'prompt_cache_hit_tokens') || // DeepSeek
    count(usage, 'num_cached_tokens') || // Mistral
    count(usage, 'cached_tokens') // Moonshot
  const cacheWriteTokens =
    count(details, 'cache_write_tokens') ||
    count(details, 'cache_creation_input_tokens') || // Qwen
    count(usage, 'cache_creation_input_tokens') // Gateways to Claude
  const reasoningTokens =
    count(usage.completion_tokens_details ?? usage.output_tokens_details, 'reasoning_tokens') ||
    count(usage, 'reasoning_tokens')
  return {
    inputTokens: count(usage, 'prompt_tokens') || count(usage, 'input_tokens'),
    outputTokens: count(usage, 'completion_tokens') || count(usage, 'output_tokens'),
    ...(cachedTokens > 0 && { cachedTokens }),
    ...(cacheWriteTokens > 0 && { cacheWriteTokens }),
    ...(reasoningTokens > 0 && { reasoningTokens }),
  }
}
