import type { JsonObject } from '../../core/json.js'
import type {
  MemoryChanges,
  MemoryEntry,
  MemoryPosition,
  MemoryRepository,
  MemoryVector,
} from '../../core/store/memory.js'
import { digest } from '../../support/digest.js'
import { type Database, SYNCED, UNSYNCED } from './database.js'
import type { Dialect } from './dialect.js'
import { execute, idParameter, idParameters, type Program, placeholders, select } from './program.js'
import { memories, memoryVectors } from './schema.js'
import { keyOf, originOf, positionOf, revise } from './scopes.js'

/** Few enough that indexing them does not hold up the event loop. */
const REVISIONS_AT_ONCE = 500

export function sqlMemories({ read, write }: Database): MemoryRepository {
  return {
    add: (scope, { text, metadata }) => write((dialect) => add(dialect, keyOf(scope), text, metadata), SYNCED),
    // A vector that a power cut loses is made again.
    addVectors: (scope, model, vectors) =>
      write((dialect) => addVectors(dialect, keyOf(scope), digest(model), vectors), UNSYNCED),
    find: (scope, ids) => read(() => find(keyOf(scope), ids)),
    changes: (scope, after, model) => read(() => changes(keyOf(scope), after, model && digest(model))),
    forget: (scope, id) => write(() => forget(keyOf(scope), id), SYNCED),
  }
}

function* add(dialect: Dialect, scope: string, text: string, metadata?: JsonObject): Program<MemoryEntry> {
  const revision = yield* revise(scope)
  const id = digest((yield* originOf(scope)) + text).slice(0, 20)
  const [known] = yield* find(scope, [id])
  if (known) return known
  const createdAt = Date.now()
  yield* memories.upsert(dialect, { scope, id, revision, body: text, metadata, createdAt })
  return { id, text, ...(metadata && { metadata }), createdAt }
}

function* addVectors(dialect: Dialect, scope: string, model: string, vectors: readonly MemoryVector[]): Program<void> {
  // The scope may have been deleted while the texts were being embedded.
  if (!(yield* positionOf(scope))) return
  let revision = yield* revise(scope, vectors.length)
  const ids = vectors.map(({ id }) => id)
  const kept = new Set((yield* find(scope, ids)).map(({ id }) => id))
  for (const { id, vector } of vectors) {
    const body = Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength).toString('base64')
    if (kept.has(id)) yield* memoryVectors.upsert(dialect, { scope, id, model, revision: revision++, body })
  }
}

function* find(scope: string, ids: readonly string[]): Program<MemoryEntry[]> {
  const values = idParameters(ids)
  const rows = yield* select(
    `SELECT id, body, metadata, created_at FROM toolyard_memories
      WHERE scope = ? AND body IS NOT NULL AND id IN (${placeholders(values.length)})`,
    [scope, ...values],
  )
  return rows.map((row) => {
    const { body, ...entry } = memories.decode<Omit<MemoryEntry, 'text'> & { body: string }>(row)
    return { ...entry, text: body }
  })
}

function* changes(scope: string, after: MemoryPosition, model: string | undefined): Program<MemoryChanges> {
  const { epoch, revision: head } = (yield* positionOf(scope)) ?? { epoch: 0, revision: 0 }
  const from = epoch === after.epoch ? after.revision : 0
  const revision = Math.min(head, from + REVISIONS_AT_ONCE)
  const progress = { position: { epoch, revision }, more: revision < head }
  if (revision === from) return { ...progress, texts: [], vectors: [] }
  const between = 'WHERE scope = ? AND revision > ? AND revision <= ?'
  const range = [scope, from, revision]
  const texts = yield* select(`SELECT id, body FROM toolyard_memories ${between} ORDER BY revision`, range)
  const ofModel = `SELECT id, body FROM toolyard_memory_vectors ${between} AND model = ? ORDER BY revision`
  const vectors = model ? yield* select<{ id: string; body: string }>(ofModel, [...range, model]) : []
  return {
    ...progress,
    texts: texts.map((row) => {
      const { id, body } = memories.decode<{ id: string; body?: string }>(row)
      return { id, text: body }
    }),
    vectors: vectors.map(({ id, body }) => ({
      id,
      vector: new Float32Array(new Uint8Array(Buffer.from(body, 'base64')).buffer),
    })),
  }
}

function* forget(scope: string, id: string): Program<void> {
  const revision = yield* revise(scope)
  const entry = [scope, idParameter(id)]
  const empty = 'UPDATE toolyard_memories SET revision = ?, body = NULL, metadata = NULL WHERE scope = ? AND id = ?'
  yield* execute(empty, [revision, ...entry])
  yield* execute('DELETE FROM toolyard_memory_vectors WHERE scope = ? AND id = ?', entry)
}
