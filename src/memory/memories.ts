import { LRUCache } from 'lru-cache'
import { ToolyardError } from '../core/errors.js'
import type { JsonObject } from '../core/json.js'
import type { DataScope } from '../core/store/artifacts.js'
import type { Memory, MemoryEntry, MemoryRepository, MemorySearch } from '../core/store/memory.js'
import { checkOptions, is } from '../support/options.js'
import { toJson } from '../support/to-json.js'
import { embedMissing } from './embed-missing.js'
import type { Embedder } from './embedder.js'
import { ScopeIndex, type Space } from './scope-index.js'

/** In characters, of a text, its metadata, or a query. */
const LONGEST = 32_768
const DEFAULT_LIMIT = 10
const MOST_RESULTS = 100
const INDEXES = { max: 1000, maxSize: 512 * 1024 * 1024 }
/** The usual constant of reciprocal rank fusion. */
const FUSION_OFFSET = 60
const INPUT = { code: 'invalid-input' } as const

type Embedded = { readonly space: Space; readonly vector: Float32Array }

/** The memory of every scope that one agent serves. */
export class Memories {
  readonly #indexes = new LRUCache<string, ScopeIndex>(INDEXES)

  constructor(
    readonly repository: MemoryRepository,
    readonly embedder: Embedder | undefined,
    readonly onError: (error: unknown) => void,
  ) {}

  of(scope: DataScope): Memory {
    return {
      remember: (text, options = {}) => this.#remember(scope, text, options),
      search: (query, options = {}) => this.#search(scope, query, options),
      forget: (id) => this.repository.forget(scope, checked(id, 'The id')),
    }
  }

  async #remember(scope: DataScope, given: string, options: { metadata?: JsonObject }): Promise<MemoryEntry> {
    checkOptions(options, { metadata: is.record }, INPUT)
    const text = checked(given, 'The text to remember')
    if (!text) throw new ToolyardError('invalid-input', 'The text to remember is blank.')
    const metadata = toJson(options.metadata, 'The metadata') as JsonObject | undefined
    if (metadata) checked(JSON.stringify(metadata), 'The metadata')
    // The text is stored first. If embedding fails now, a later search embeds it.
    const entry = await this.repository.add(scope, { text, metadata })
    const embedded = await this.#embed(text)
    if (embedded) await this.repository.addVectors(scope, embedded.space.id, [{ id: entry.id, ...embedded }])
    return entry
  }

  async #search(scope: DataScope, given: string, options: { limit?: number }): Promise<MemorySearch> {
    checkOptions(options, { limit: is.positive }, INPUT)
    const query = checked(given, 'The query')
    const embedded = query ? await this.#embed(query) : undefined
    const index = await this.#indexOf(scope, embedded?.space)
    const rankings = [index.keywords.search(query, MOST_RESULTS)]
    if (embedded) rankings.push(index.vectors.search(embedded.vector, MOST_RESULTS))
    const best = fuse(rankings).slice(0, Math.min(options.limit ?? DEFAULT_LIMIT, MOST_RESULTS))
    const ids = best.map(([id]) => id)
    const kept = await this.repository.find(scope, ids)
    return {
      mode: embedded ? 'semantic' : 'keyword',
      entries: best.flatMap(([id, score]) =>
        kept.filter((entry) => entry.id === id).map((entry) => ({ ...entry, score })),
      ),
    }
  }

  async #embed(text: string): Promise<Embedded | undefined> {
    const [vector] = (await this.embedder?.embed([text]).catch(this.onError)) ?? []
    return vector && { vector, space: { id: `${this.embedder?.id}:${vector.length}`, dimensions: vector.length } }
  }

  async #indexOf(scope: DataScope, space: Space | undefined): Promise<ScopeIndex> {
    const key = JSON.stringify(scope)
    const known = this.#indexes.get(key)
    const index =
      known && (!space || space.id === known.space?.id) ? known : new ScopeIndex(this.repository, scope, space)
    this.#keep(key, index)
    await index.catchUp()
    if (space && this.embedder && index.unembedded.size > 0) {
      await embedMissing(index, space, this.embedder, this.onError)
      await index.catchUp()
    }
    this.#keep(key, index)
    return index
  }

  /** An index larger than the whole cache evicts all others, and stays. */
  #keep(key: string, index: ScopeIndex): void {
    // The cache ignores a new size for a value that it already holds.
    this.#indexes.delete(key)
    this.#indexes.set(key, index, { size: Math.min(index.bytes + 1, INDEXES.maxSize) })
  }
}

function fuse(rankings: readonly (readonly string[])[]): [id: string, score: number][] {
  const scores = new Map<string, number>()
  for (const ids of rankings) {
    for (const [rank, id] of ids.entries()) scores.set(id, (scores.get(id) ?? 0) + 1 / (FUSION_OFFSET + rank + 1))
  }
  return [...scores].sort((a, b) => b[1] - a[1])
}

function checked(text: unknown, what: string): string {
  if (typeof text !== 'string') throw new ToolyardError('invalid-input', `${what} must be a string.`)
  if (text.length <= LONGEST) return text.trim()
  throw new ToolyardError('too-large', `${what} has ${text.length} characters; the limit is ${LONGEST}.`)
}
