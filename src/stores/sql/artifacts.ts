import type { Artifact, ArtifactInfo, ArtifactRepository } from '../../core/store/artifacts.js'
import type { Page, PageQuery } from '../../core/store/journal.js'
import { digest } from '../../support/digest.js'
import { type Database, SYNCED } from './database.js'
import { newestFirst } from './pages.js'
import { execute, type Program, type Row, select, where } from './program.js'
import { artifactParts, artifacts } from './schema.js'
import { keyOf, revise } from './scopes.js'

const PART_BYTES = 1024 * 1024
const COLUMNS = 'revision, digest, name, version, media_type, size, created_at'

export function sqlArtifacts({ read, write }: Database): ArtifactRepository {
  return {
    save(scope, { name, mediaType, data }) {
      // A copy, as the caller may change its bytes while the write waits.
      const bytes = Buffer.from(data)
      return write(() => save(keyOf(scope), name, mediaType, bytes), {
        ...SYNCED,
        *wasCommitted({ version }) {
          const row = yield* find(keyOf(scope), digest(name), version)
          return row?.digest === digest(bytes) && row.media_type === mediaType
        },
      })
    },
    load: (scope, name, version) => read(() => load(keyOf(scope), digest(name), version)),
    list: (scope, query) => read(() => list(keyOf(scope), query)),
    delete: (scope, name) => write(() => remove(keyOf(scope), digest(name)), SYNCED),
  }
}

function* save(scope: string, name: string, mediaType: string, bytes: Buffer): Program<ArtifactInfo> {
  const label = digest(name)
  const content = digest(bytes)
  const revision = yield* revise(scope)
  const last = yield* find(scope, label)
  if (last?.digest === content && last.media_type === mediaType) return infoOf(last)
  const previous = Number(last?.version ?? 0)
  const retire = 'UPDATE toolyard_artifacts SET latest = NULL WHERE scope = ? AND label = ? AND version = ?'
  if (last) yield* execute(retire, [scope, label, previous])
  const info = { name, version: previous + 1, mediaType, size: bytes.length, createdAt: Date.now() }
  yield* artifacts.insert({ ...info, scope, revision, label, latest: 1, digest: content })
  for (let part = 0; part * PART_BYTES < bytes.length; part++) {
    const body = bytes.toString('base64', part * PART_BYTES, (part + 1) * PART_BYTES)
    yield* artifactParts.insert({ scope, label, revision, part, body })
  }
  return info
}

function* load(scope: string, label: string, version: number | undefined): Program<Artifact | undefined> {
  const row = yield* find(scope, label, version)
  if (!row) return undefined
  const parts = yield* select<{ part: number; body: string }>(
    'SELECT part, body FROM toolyard_artifact_parts WHERE scope = ? AND label = ? AND revision = ?',
    [scope, label, Number(row.revision)],
  )
  const info = infoOf(row)
  const bytes = Buffer.alloc(info.size)
  const filled = parts.reduce((sum, { part, body }) => sum + bytes.write(body, part * PART_BYTES, 'base64'), 0)
  // It may have been deleted between the two statements.
  return filled === info.size ? { ...info, data: new Uint8Array(bytes.buffer) } : undefined
}

function* find(scope: string, label: string, version?: number): Program<Row | undefined> {
  const { clause, values } = where({ 'scope = ?': scope, 'label = ?': label, 'version = ?': version })
  return (yield* select(`SELECT ${COLUMNS} FROM toolyard_artifacts ${clause} ORDER BY version DESC LIMIT 1`, values))[0]
}

function list(scope: string, query: PageQuery): Program<Page<ArtifactInfo>> {
  const conditions = { 'scope = ?': scope, 'latest = ?': 1 }
  return newestFirst(query, { columns: COLUMNS, from: artifacts.name, counter: 'revision', conditions, itemOf: infoOf })
}

function* remove(scope: string, label: string): Program<void> {
  yield* revise(scope)
  for (const { name } of [artifacts, artifactParts]) {
    yield* execute(`DELETE FROM ${name} WHERE scope = ? AND label = ?`, [scope, label])
  }
}

function infoOf({ revision: _revision, digest: _digest, ...row }: Row): ArtifactInfo {
  return artifacts.decode<ArtifactInfo>(row)
}
