import { type Append, dueAtOnce, type Page, type ThreadQuery, type ThreadRow } from '../../core/store/journal.js'
import { endsOf } from '../rules.js'
import { failedToolKey } from './calls.js'
import type { Dialect } from './dialect.js'
import { newestFirst } from './pages.js'
import {
  execute,
  idParameter,
  idParameters,
  type Program,
  placeholders,
  type Row,
  select,
  slices,
  type Value,
} from './program.js'
import { threads } from './schema.js'
import { spends } from './usage.js'

interface Head {
  readonly number: number
  readonly seq: number
  readonly epoch: number | null
  readonly wake_at: number | null
  readonly uncounted: number | null
  readonly status: string
}

const COLUMNS = 'id, agent, owner, seq, created_at, updated_at, status, status_at, wake_at'
const HEADS_AT_ONCE = 512

/** Whatever changes a thread's events or calls takes this lock first. */
export function* lockThread({ forUpdate }: Dialect, threadId: string): Program<Head | undefined> {
  const sql = `SELECT number, seq, epoch, wake_at, uncounted, status FROM toolyard_threads WHERE id = ? ${forUpdate}`
  return (yield* select<Head>(sql, [idParameter(threadId)]))[0]
}

/** Returns its number. When two processes race, the loser breaks the unique index and its work begins again. */
export function* createThread(dialect: Dialect, append: Append): Program<number> {
  yield* threads.insert(threadRecord(append))
  return ((yield* lockThread(dialect, append.threadId)) as Head).number
}

export function threadRecord({ threadId, agent, owner, status, events, forkOf }: Append) {
  const [first, { seq, at }] = endsOf(events)
  return {
    id: threadId,
    agent,
    owner,
    seq,
    createdAt: first.at,
    updatedAt: at,
    status,
    statusAt: at,
    wakeAt: forkOf ? undefined : dueAtOnce(at),
    leaseUntil: 0,
    uncounted: spends(events) ? 1 : undefined,
    // A past that it inherits has been counted already.
    countedSeq: forkOf && first.seq - 1,
  }
}

/** A column that has not changed is left out, which saves a write to its index. A running thread is already due. */
export function advanceThread(head: Head, { events, status }: Append): Program<number> {
  const [, { seq, at }] = endsOf(events)
  let changes = 'seq = ?, updated_at = ?'
  const values: Value[] = [seq, at]
  if (head.wake_at === null || head.wake_at > dueAtOnce(at)) {
    changes += ', wake_at = ?'
    values.push(dueAtOnce(at))
  }
  if (!head.uncounted && spends(events)) changes += ', uncounted = 1'
  if (head.status !== status) {
    changes += ', status = ?, status_at = ?'
    values.push(status, at)
  }
  return execute(`UPDATE toolyard_threads SET ${changes} WHERE number = ?`, [...values, head.number])
}

export function* findThread(threadId: string): Program<ThreadRow | undefined> {
  const [row] = yield* select(`SELECT ${COLUMNS} FROM toolyard_threads WHERE id = ?`, [idParameter(threadId)])
  return row && threads.decode<ThreadRow>(row)
}

export function* findHeads(threadIds: readonly string[]): Program<Map<string, number>> {
  const heads = new Map<string, number>()
  for (const slice of slices(threadIds, HEADS_AT_ONCE)) {
    const ids = idParameters(slice)
    const sql = `SELECT id, seq FROM toolyard_threads WHERE id IN (${placeholders(ids.length)})`
    for (const { id, seq } of yield* select<{ id: string; seq: number }>(sql, ids)) heads.set(id, seq)
  }
  return heads
}

export function listThreads(query: ThreadQuery): Program<Page<ThreadRow>> {
  return newestFirst(query, {
    columns: `number, ${COLUMNS}`,
    from: threads.name,
    counter: 'number',
    conditions: {
      'agent = ?': query.agent && idParameter(query.agent),
      'owner = ?': query.owner && idParameter(query.owner),
      'status = ?': query.status,
      // As a plain condition, SQLite would pass over its index and read every thread to end the last page.
      'number IN (SELECT t.number FROM toolyard_threads t WHERE t.status_at >= ?)': query.since,
      'status_at < ?': query.until,
      'number IN (SELECT thread FROM toolyard_calls WHERE failed_tool = ?)':
        query.failedTool && failedToolKey(query.failedTool),
    },
    itemOf: ({ number: _, ...row }: Row) => threads.decode<ThreadRow>(row),
  })
}
