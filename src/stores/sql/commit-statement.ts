// The usual commit as one statement, which saves a database server five round trips.

import { type Append, dueAtOnce } from '../../core/store/journal.js'
import { encodeCommit } from '../commit-text.js'
import { endsOf } from '../rules.js'
import { CALLS_AT_ONCE, callRecord } from './calls.js'
import { PART_LENGTH } from './commits.js'
import type { Dialect } from './dialect.js'
import { type Clause, exists, idParameter, type Program } from './program.js'
import { calls, commits, deliveries, threads } from './schema.js'
import { threadRecord } from './threads.js'
import { spends } from './usage.js'

/** The other rows are selected from the thread's, so they are written only if it is. */
const FROM_HEAD = { field: 'thread', column: 'number', from: 'head' } as const

/** Returns undefined, having written nothing, if the commit is large or refused. `appendCommit` then takes it. */
export function* appendInOneStatement(dialect: Dialect, append: Append): Program<'ok' | undefined> {
  const rowCount = append.calls.length + (append.deliveries?.length ?? 0)
  if (append.contents || append.forkOf || rowCount > CALLS_AT_ONCE) return undefined
  const body = encodeCommit(append.events)
  if (body.length > PART_LENGTH) return undefined
  const [, { seq }] = endsOf(append.events)
  const head = moveHead(append)
  const rows = [
    commits.insertFrom(FROM_HEAD, { seq, part: 0, body }),
    ...append.calls.map((call) => calls.insertFrom(FROM_HEAD, callRecord(call), dialect)),
    ...(append.deliveries ?? []).map((delivery) => deliveries.insertFrom(FROM_HEAD, delivery)),
  ]
  const clauses = rows.map(({ sql }, index) => `row_${index} AS (${sql})`)
  const sql = `WITH head AS (${head.sql} RETURNING number), ${clauses.join(', ')} SELECT number FROM head`
  const values = [head, ...rows].flatMap((clause) => clause.values)
  return (yield* exists(sql, values)) ? 'ok' : undefined
}

/** Changes the thread's row only where `checkAppend` would allow the commit. */
function moveHead(append: Append): Clause {
  const { threadId, events, status, epoch } = append
  const [first, { seq, at }] = endsOf(events)
  if (first.seq === 1 && epoch === undefined) {
    const { sql, values } = threads.insertion(threadRecord(append))
    return { sql: `${sql} ON CONFLICT (id) DO NOTHING`, values }
  }
  const mark = spends(events) ? ', uncounted = 1' : ''
  const sql = `UPDATE toolyard_threads SET seq = ?, updated_at = ?, wake_at = LEAST(wake_at, ?),
    status_at = CASE WHEN status = ? THEN status_at ELSE ? END, status = ?${mark} WHERE id = ? AND seq = ?`
  const values = [seq, at, dueAtOnce(at), status, at, status, idParameter(threadId), first.seq - 1]
  return epoch === undefined ? { sql, values } : { sql: `${sql} AND epoch = ?`, values: [...values, epoch] }
}
