import { ToolyardError } from '../core/errors.js'
import { checkOptions, is, type Rules } from '../support/options.js'

/** An endpoint that answers `POST {baseURL}/embeddings` as OpenAI's does. */
export interface EmbeddingSettings {
  readonly name: string
  readonly baseURL: string
  readonly apiKey?: string | undefined
  readonly headers?: Readonly<Record<string, string>>
  /** For a model that can shorten its vectors. */
  readonly dimensions?: number
  /** For one request: 10 seconds by default. */
  readonly timeoutMs?: number
}

/** An AI SDK embedding model, described without importing it. */
export interface EmbeddingModel {
  readonly specificationVersion: 'v3' | 'v4'
  readonly provider: string
  readonly modelId: string
  readonly maxEmbeddingsPerCall?: number | PromiseLike<number | undefined> | undefined
  doEmbed(options: { values: string[]; abortSignal?: AbortSignal }): PromiseLike<{ embeddings: number[][] }>
}

export interface MemoryOptions {
  /** Left out, memory is searched by keyword alone. */
  readonly embeddings?: EmbeddingSettings | EmbeddingModel
}

const PATH = 'memory.embeddings'
const RULES: Rules<EmbeddingSettings> = {
  name: is.id,
  baseURL: {
    expected: 'an http(s) URL',
    test: (value) => typeof value === 'string' && /^https?:\/\//i.test(value) && URL.canParse(value),
  },
  apiKey: is.text,
  headers: is.record,
  dimensions: is.positive,
  timeoutMs: is.duration,
}

export function checkMemoryOptions(options: MemoryOptions): void {
  checkOptions(options, { embeddings: is.record }, { prefix: 'memory.' })
  const { embeddings } = options
  if (!embeddings) return
  if ('doEmbed' in embeddings) {
    if (['v3', 'v4'].includes(embeddings.specificationVersion)) return
    throw new ToolyardError('invalid-option', `${PATH} must be an AI SDK embedding model of specification v3 or v4.`)
  }
  checkOptions(embeddings, RULES, { prefix: `${PATH}.` })
  const missing = (['name', 'baseURL'] as const).find((field) => embeddings[field] === undefined)
  if (missing) throw new ToolyardError('invalid-option', `${PATH}.${missing} is missing.`)
}
