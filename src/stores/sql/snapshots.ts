import type { Dropped, Reference, Snapshot } from '../../core/store/journal.js'
import { partsOf } from '../rules.js'
import { PART_LENGTH } from './commits.js'
import type { Dialect } from './dialect.js'
import { execute, idParameter, type Program, select, slices } from './program.js'
import { dropped, snapshots } from './schema.js'
import { lockThread } from './threads.js'

const ENTRIES_AT_ONCE = 64
const OF_THREAD = 'thread = (SELECT number FROM toolyard_threads WHERE id = ?)'

export function* saveSnapshot(
  dialect: Dialect,
  threadId: string,
  { seq, version, text }: Snapshot,
  entries: readonly Dropped[],
): Program<void> {
  const head = yield* lockThread(dialect, threadId)
  if (!head || head.seq < seq) return
  const thread = head.number
  yield* execute('DELETE FROM toolyard_snapshots WHERE thread = ? AND version = ? AND seq = ?', [thread, version, seq])
  for (const [part, body] of partsOf(text, PART_LENGTH).entries())
    yield* snapshots.insert({ thread, version, seq, part, body })
  const records = new Map(entries.map((entry) => [`${entry.kind} ${entry.id}`, { thread, ...entry }]))
  for (const slice of slices([...records.values()], ENTRIES_AT_ONCE)) yield* dropped.upsert(dialect, ...slice)
}

export function* findSnapshot(threadId: string, version: number, latest: number): Program<Snapshot | undefined> {
  const id = idParameter(threadId)
  const from = `FROM toolyard_snapshots WHERE ${OF_THREAD} AND version = ?`
  const newest = `SELECT seq ${from} AND seq <= ? ORDER BY seq DESC LIMIT 1`
  const sql = `SELECT seq, body ${from} AND seq = (${newest}) ORDER BY part`
  const parts = yield* select<{ seq: number; body: string }>(sql, [id, version, id, version, latest])
  return parts[0] && { seq: parts[0].seq, version, text: parts.map(({ body }) => body).join('') }
}

export function* findDropped(threadId: string, { kind, id }: Reference): Program<number | undefined> {
  const sql = `SELECT seq FROM toolyard_dropped WHERE ${OF_THREAD} AND kind = ? AND id = ?`
  return (yield* select<{ seq: number }>(sql, [idParameter(threadId), kind, idParameter(id)]))[0]?.seq
}
