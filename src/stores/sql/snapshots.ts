import type { Dropped, Reference, Snapshot } from '../../core/store/journal.js'
import { partsOf } from '../rules.js'
import { PART_LENGTH } from './commits.js'
import type { Dialect } from './dialect.js'
import { IN_FAMILY, pastOf } from './family.js'
import { execute, idParameter, type Program, select, slices, type Value } from './program.js'
import { dropped, snapshots } from './schema.js'
import { lockThread } from './threads.js'

export const ENTRIES_AT_ONCE = 64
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
  const own = yield* newestOf(idParameter(threadId), version, latest)
  if (own) return own
  for (const { thread, after, until } of yield* pastOf(threadId)) {
    const found = after < latest && (yield* newestOf(thread, version, Math.min(latest, until)))
    if (found) return found
  }
  return undefined
}

/** It takes a thread's id or its number. */
function* newestOf(id: Value, version: number, latest: number): Program<Snapshot | undefined> {
  const from = `FROM toolyard_snapshots WHERE ${typeof id === 'number' ? 'thread = ?' : OF_THREAD} AND version = ?`
  const newest = `SELECT seq ${from} AND seq <= ? ORDER BY seq DESC LIMIT 1`
  const sql = `SELECT seq, body ${from} AND seq = (${newest}) ORDER BY part`
  const parts = yield* select<{ seq: number; body: string }>(sql, [id, version, id, version, latest])
  return parts[0] && { seq: parts[0].seq, version, text: parts.map(({ body }) => body).join('') }
}

export function* findDropped(threadId: string, { kind, id }: Reference): Program<number | undefined> {
  const sql = `SELECT seq FROM toolyard_dropped WHERE ${OF_THREAD} AND kind = ? AND id = ?`
  const values = [idParameter(threadId), kind, idParameter(id)]
  const [own] = yield* select<{ seq: number }>(sql, values)
  if (own) return own.seq
  const inFamily = `SELECT thread, seq FROM toolyard_dropped
    WHERE thread IN (SELECT thread FROM toolyard_forks WHERE ${IN_FAMILY}) AND kind = ? AND id = ?`
  const entries = yield* select<{ thread: number; seq: number }>(inFamily, values)
  const past = entries.length > 0 ? yield* pastOf(threadId) : []
  return entries.find((entry) => past.some(({ thread, until }) => thread === entry.thread && entry.seq <= until))?.seq
}
