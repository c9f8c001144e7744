import type { DataScope } from '../../core/store/artifacts.js'
import type { MemoryPosition } from '../../core/store/memory.js'
import { digest } from '../../support/digest.js'
import { newEpoch } from '../rules.js'
import { execute, type Program, select } from './program.js'
import { artifactParts, artifacts, memories, memoryVectors, scopes } from './schema.js'
import { namesOf } from './table.js'

export function keyOf(scope: DataScope): string {
  return digest('owner' in scope ? `owner:${scope.owner}` : `thread:${scope.threadId}`)
}

export function* positionOf(key: string): Program<MemoryPosition | undefined> {
  return (yield* select<MemoryPosition>('SELECT epoch, revision FROM toolyard_scopes WHERE id = ?', [key]))[0]
}

/**
 * Locks the scope, and returns the first of `count` new revisions. Every write begins here, so revisions commit in
 * order and a reader skips none. When two processes race to create a scope, the loser's work begins again.
 */
export function* revise(key: string, count = 1): Program<number> {
  if (!(yield* execute('UPDATE toolyard_scopes SET revision = revision + ? WHERE id = ?', [count, key]))) {
    yield* scopes.insert({ id: key, epoch: newEpoch(), revision: count })
  }
  return ((yield* positionOf(key)) as MemoryPosition).revision - count + 1
}

export function* copyScope(from: DataScope, to: DataScope): Program<void> {
  const [source, target] = [keyOf(from), keyOf(to)]
  if (!(yield* positionOf(source)) || (yield* positionOf(target))) return
  const revision = yield* revise(source)
  yield* scopes.insert({ id: target, epoch: newEpoch(), revision, origin: yield* originOf(source) })
  for (const { name, columns } of [artifacts, artifactParts, memories, memoryVectors]) {
    const copied = namesOf(columns).filter((column) => column !== 'scope')
    const rows = `SELECT s.id, ${copied.map((column) => `t.${column}`).join(', ')} FROM ${name} t, toolyard_scopes s`
    const sql = `INSERT INTO ${name} (scope, ${copied.join(', ')}) ${rows} WHERE t.scope = ? AND s.id = ?`
    yield* execute(sql, [source, target])
  }
}

/** The key of the scope that this one is a copy of, at whatever remove, or else its own. */
export function* originOf(key: string): Program<string> {
  const [row] = yield* select<{ origin: string | null }>('SELECT origin FROM toolyard_scopes WHERE id = ?', [key])
  return row?.origin ?? key
}

export function* deleteScope(scope: DataScope): Program<void> {
  const key = keyOf(scope)
  yield* revise(key)
  for (const { name } of [artifacts, artifactParts, memories, memoryVectors]) {
    yield* execute(`DELETE FROM ${name} WHERE scope = ?`, [key])
  }
  yield* execute('DELETE FROM toolyard_scopes WHERE id = ?', [key])
}
