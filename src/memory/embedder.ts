import { messageOf, ToolyardError } from '../core/errors.js'
import type { EmbeddingModel, EmbeddingSettings } from './options.js'

const TIMEOUT_MS = 10_000
const BATCH = 32
/** Models refuse long input, so only the start of a text is embedded. */
const EMBEDDED_LENGTH = 4000
const LARGEST_REPLY = 32 * 1024 * 1024
/** HTTP statuses that mean the texts were rejected. A smaller batch or other texts may succeed. */
const BAD_INPUT_STATUSES = [400, 413, 422]

export interface Embedder {
  /** Vectors can be compared only if this and their length are the same. */
  readonly id: string
  batchSize(): Promise<number>
  /** Rejects with `bad-request` when the texts are at fault. */
  embed(texts: readonly string[]): Promise<Float32Array[]>
}

/** What embeddings share with language models: connections, proxies, and keeping keys out of errors. */
interface Network {
  request(
    request: {
      url: URL
      method: string
      headers: Record<string, string>
      body: string
    },
    signal: AbortSignal,
  ): Promise<{ statusCode: number; body: AsyncIterable<Buffer> }>
  publicError(error: ToolyardError, source: string, secrets: readonly string[]): ToolyardError
}

interface Source extends Pick<Embedder, 'id' | 'batchSize'> {
  readonly timeoutMs?: number
  readonly secrets: readonly string[]
  request(texts: string[], signal: AbortSignal): PromiseLike<unknown>
}

export function embedderOf(given: EmbeddingSettings | EmbeddingModel, network: Network): Embedder {
  const source = 'doEmbed' in given ? fromModel(given) : fromEndpoint(given, network)
  const { id, batchSize, timeoutMs = TIMEOUT_MS } = source
  return {
    id,
    batchSize,
    async embed(texts) {
      // Truncating may split a surrogate pair. Encoding as UTF-8 replaces the half that is left.
      const starts = texts.map((text) => Buffer.from(text.slice(0, EMBEDDED_LENGTH)).toString())
      try {
        return vectorsOf(await withTimeout(timeoutMs, (signal) => source.request(starts, signal)), texts.length)
      } catch (error) {
        const refused = BAD_INPUT_STATUSES.includes((error as { statusCode?: number } | undefined)?.statusCode ?? 0)
        const failure = new ToolyardError(refused ? 'bad-request' : 'unavailable', messageOf(error))
        throw network.publicError(failure, 'Embeddings failed', source.secrets)
      }
    },
  }
}

function fromModel(model: EmbeddingModel): Source {
  return {
    id: `${model.provider}:${model.modelId}`,
    secrets: [],
    batchSize: async () => Math.min((await model.maxEmbeddingsPerCall) || BATCH, BATCH),
    async request(values, abortSignal) {
      try {
        return (await model.doEmbed({ values, abortSignal })).embeddings
      } catch (error) {
        // We do not know this model's key, so we cannot take it out of a message that repeats it.
        const { statusCode, name = 'an error' } = (error ?? {}) as { statusCode?: number; name?: string }
        const reason = statusCode ? `HTTP ${statusCode}` : name
        throw Object.assign(new Error(`${model.modelId} ended with ${reason}`), { statusCode })
      }
    },
  }
}

function fromEndpoint(settings: EmbeddingSettings, network: Network): Source {
  const { name, dimensions, timeoutMs, headers = {} } = settings
  const apiKey = settings.apiKey?.trim()
  const { origin, pathname, search, searchParams } = new URL(settings.baseURL)
  const path = pathname.replace(/(\/embeddings)?\/*$/, '/embeddings')
  const sent = { 'content-type': 'application/json', ...(apiKey && { authorization: `Bearer ${apiKey}` }) }
  const own = Object.entries(headers).map(([header, value]) => [header.toLowerCase(), String(value)] as const)
  return {
    id: `${origin}${path}:${name}`,
    timeoutMs,
    secrets: [apiKey ?? '', ...own.map(([, value]) => value.replace(/^\w+ /, '')), ...searchParams.values()],
    batchSize: async () => BATCH,
    async request(input, signal) {
      const { statusCode, body } = await network.request(
        {
          url: new URL(origin + path + search),
          method: 'POST',
          headers: { ...sent, ...Object.fromEntries(own) },
          body: JSON.stringify({ model: name, input, dimensions }),
        },
        signal,
      )
      const text = await readAll(body)
      if (statusCode !== 200) throw Object.assign(new Error(`HTTP ${statusCode} ${text}`), { statusCode })
      return embeddingsIn(text)
    },
  }
}

async function readAll(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of body) {
    size += chunk.length
    if (size > LARGEST_REPLY) throw new Error(`the reply has more than ${LARGEST_REPLY} bytes`)
    chunks.push(chunk)
  }
  return new TextDecoder().decode(Buffer.concat(chunks))
}

function embeddingsIn(text: string): unknown[] {
  try {
    const { data } = JSON.parse(text) as { data: { index?: number; embedding: unknown }[] }
    return data.toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding)
  } catch {
    throw new Error(`the reply is not a list of embeddings: ${text}`)
  }
}

function vectorsOf(lists: unknown, count: number): Float32Array[] {
  const isVector = (list: unknown): boolean => Array.isArray(list) && list.length > 0 && list.every(Number.isFinite)
  if (!Array.isArray(lists) || lists.length !== count || !lists.every(isVector)) {
    throw new Error('the reply does not hold one list of numbers for each text')
  }
  return lists.map((list: number[]) => Float32Array.from(list))
}

/** Rejects after `ms`, even if `work` ignores its signal. */
function withTimeout<Result>(ms: number, work: (signal: AbortSignal) => PromiseLike<Result>): Promise<Result> {
  const controller = new AbortController()
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      reject(new Error(`no answer in ${ms} ms`))
      controller.abort()
    }, ms)
    Promise.resolve(work(controller.signal))
      .then(resolve, reject)
      .finally(() => clearTimeout(timer))
  })
}
