import { failureOf } from '../core/errors.js'
import type { Embedder } from './embedder.js'
import type { ScopeIndex, Space } from './scope-index.js'

/** How many batches of entries without a vector one search embeds. */
const BATCHES_PER_SEARCH = 8

/** Entries lack a vector after an outage or a change of model. Until they have one, keywords still find them. */
export async function embedMissing(
  index: ScopeIndex,
  space: Space,
  embedder: Embedder,
  onError: (error: unknown) => void,
): Promise<void> {
  async function embed(ids: readonly string[]): Promise<void> {
    try {
      const made = await embedder.embed(ids.map((id) => index.keywords.textOf(id) ?? id))
      const vectors = made.map((vector, at) => ({ id: ids[at] as string, vector }))
      const alike = vectors.filter(({ vector }) => vector.length === space.dimensions)
      await index.repository.addVectors(index.scope, space.id, alike)
    } catch (error) {
      if (failureOf(error).code !== 'bad-request') throw error
      // Split the batch, to find the text that is rejected or a batch size that is accepted.
      if (ids.length > 1) await Promise.all([embed(ids.slice(0, ids.length >> 1)), embed(ids.slice(ids.length >> 1))])
      else if (index.unembedded.delete(ids[0] as string)) onError(error)
    }
  }

  const size = await embedder.batchSize()
  const ids = [...index.unembedded].slice(-size * BATCHES_PER_SEARCH)
  const batches = Array.from({ length: Math.ceil(ids.length / size) }, (_, at) => ids.slice(at * size, (at + 1) * size))
  await Promise.all(batches.map((batch) => embed(batch).catch(onError)))
}
