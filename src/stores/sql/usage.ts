// The totals are the sum of every thread's commits up to its `counted_seq`: one transaction changes both. A commit
// only marks its thread as `uncounted`, in the statement that moves the thread on.
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { JournalEvent } from '../../core/events/index.js'
import { LIMITS } from '../../core/limits.js'
import { spendingOf } from '../../core/spending.js'
import type { UsageQuery, UsageStats } from '../../core/store/journal.js'
import { decodeCommit } from '../commit-text.js'
import { daysOf, USAGE_SUMS, type UsageRow, UsageRows, usageStatsOf } from '../usage.js'
import { type Database, UNSYNCED } from './database.js'
import type { Dialect } from './dialect.js'
import { execute, idParameter, idParameters, type Program, placeholders, type Row, select, where } from './program.js'
import { usageTotals } from './schema.js'
import { snakeCase } from './table.js'
import { lockTotals } from './totals.js'

const THREADS_AT_ONCE = 32
/** Of each thread. */
const EVENTS_AT_ONCE = 256

const COUNTED = 'COALESCE(counted_seq, 0)'
const BATCH_END = `${COUNTED} + ${EVENTS_AT_ONCE}`
const SUMS = USAGE_SUMS.map(snakeCase)

export function spends(events: readonly JournalEvent[]): boolean {
  return events.some(spendingOf)
}

/** Counts what was spent before it was called, in small transactions. */
export async function catchUpUsage(database: Database): Promise<void> {
  const sql =
    'SELECT number FROM toolyard_threads WHERE uncounted = 1 AND number > ? ORDER BY uncounted, number LIMIT ?'
  for (let last = 0; ; ) {
    const rows = await database.read(() => select<{ number: number }>(sql, [last, THREADS_AT_ONCE]))
    const numbers = rows.map(({ number }) => number)
    for (let left = numbers; left.length > 0; await nextTurn()) {
      left = await database.write((dialect) => countBatch(dialect, left), UNSYNCED)
    }
    if (rows.length < THREADS_AT_ONCE) return
    last = Math.max(...numbers)
  }
}

/** Counts the rest of a thread, in the transaction that deletes it. */
export function* countThreadUsage(dialect: Dialect, thread: number): Program<void> {
  for (let left = [thread]; left.length > 0; ) left = yield* countBatch(dialect, left)
}

/** Returns the threads that have more to count. Like deletion, it locks threads first and the totals after them. */
function* countBatch(dialect: Dialect, numbers: readonly number[]): Program<number[]> {
  const values = idParameters(numbers)
  const chosen = `number IN (${placeholders(values.length)})`
  const locked = yield* select<{ number: number; owner: string | null; uncounted: number | null; more: number }>(
    `SELECT number, owner, uncounted, seq - (${BATCH_END}) AS more FROM toolyard_threads
      WHERE ${chosen} ORDER BY number ${dialect.forUpdate}`,
    values,
  )
  // Another process may have counted or deleted some of them meanwhile.
  const threads = locked.filter(({ uncounted }) => uncounted)
  if (threads.length === 0) return []
  // `+ 0` keeps the planner on the threads' key.
  const uncounted = `${chosen} AND uncounted + 0 = 1`
  const parts = yield* select<{ thread: number; seq: number; body: string }>(
    `SELECT c.thread, c.seq, c.body FROM toolyard_threads JOIN toolyard_journal c ON c.thread = number
      WHERE ${uncounted} AND c.seq > ${COUNTED} AND c.seq <= ${BATCH_END} ORDER BY c.thread, c.seq, c.part`,
    values,
  )
  const owners = new Map(threads.map(({ number, owner }) => [number, owner ?? undefined]))
  const spent = new UsageRows()
  let text = ''
  for (const [index, { thread, seq, body }] of parts.entries()) {
    text += body
    if (parts[index + 1]?.thread === thread && parts[index + 1]?.seq === seq) continue
    spent.add(eventsIn(text, seq), owners.get(thread))
    text = ''
  }
  yield* execute(
    `UPDATE toolyard_threads SET uncounted = CASE WHEN seq > ${BATCH_END} THEN 1 END,
      counted_seq = CASE WHEN seq > ${BATCH_END} THEN ${BATCH_END} ELSE seq END WHERE ${uncounted}`,
    values,
  )
  yield* addToTotals(dialect, spent.all)
  return threads.filter(({ more }) => Number(more) > 0).map(({ number }) => number)
}

function eventsIn(commit: string, seq: number): JournalEvent[] {
  const events: JournalEvent[] = []
  try {
    decodeCommit(commit, seq, 0, events)
  } catch {
    // A damaged commit stops its own thread, and must not stop the statistics or its deletion.
  }
  return events
}

const ADD = `UPDATE toolyard_usage_totals SET ${SUMS.map((sum) => `${sum} = ${sum} + ?`).join(', ')}
  WHERE owner = ? AND day = ? AND model = ?`

function* addToTotals(dialect: Dialect, rows: readonly UsageRow[]): Program<void> {
  if (rows.length > 0) yield* lockTotals(dialect)
  for (const row of rows) {
    const values = [...USAGE_SUMS.map((sum) => row[sum]), row.owner, row.day, row.model]
    if ((yield* execute(ADD, values)) === 0) yield* usageTotals.insert(row)
  }
}

export function* eraseUsage(dialect: Dialect, owner: string): Program<void> {
  const sql = 'SELECT number FROM toolyard_threads WHERE owner = ? AND uncounted + 0 = 1'
  const values = [idParameter(owner)]
  for (const { number } of yield* select<{ number: number }>(sql, values)) {
    yield* execute('UPDATE toolyard_threads SET uncounted = NULL, counted_seq = seq WHERE number = ?', [number])
  }
  yield* lockTotals(dialect)
  yield* execute('DELETE FROM toolyard_usage_totals WHERE owner = ?', values)
}

export function* usageStats(query: UsageQuery): Program<UsageStats> {
  const [from, to] = daysOf(query)
  const { clause, values } = where({
    'owner = ?': query.owner && idParameter(query.owner),
    'day >= ?': from,
    'day < ?': to,
  })
  const sums = `${SUMS.map((sum) => `SUM(${sum}) AS ${sum}`).join(', ')} FROM toolyard_usage_totals ${clause}`
  const byModelAndDay = yield* select(`SELECT model, day, ${sums} GROUP BY model, day`, values)
  const byOwner = yield* select(
    `SELECT owner, ${sums} GROUP BY owner ORDER BY known_cost DESC, input_tokens DESC LIMIT ${LIMITS.ownersInUsage}`,
    values,
  )
  return usageStatsOf(byModelAndDay.map(usageRow), byOwner.map(usageRow))
}

/** Database servers send a sum of integers as text. */
function usageRow(row: Row): UsageRow {
  return usageTotals.decode({ ...row, ...Object.fromEntries(SUMS.map((sum) => [sum, Number(row[sum])])) })
}
