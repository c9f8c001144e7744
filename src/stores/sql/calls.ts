import type { CallQuery, CallRow, Page } from '../../core/store/journal.js'
import { indexedName, isPending, pageOf, pageSize } from '../rules.js'
import type { Dialect } from './dialect.js'
import { idParameter, type Program, placeholders, type Row, select, slices, type Value, where } from './program.js'
import { calls } from './schema.js'

const SELECT = `SELECT id, agent, owner, name, state, side, task, waiting_for, approvers, deadline, outcome,
  proposed_at, settled_at, elapsed_ms, known_tool, first_seq, last_seq,
  (SELECT t.id FROM toolyard_threads t WHERE t.number = thread) AS thread_id
  FROM toolyard_calls`

/** This many rows of the largest size fit in a statement of 4 MB. */
export const CALLS_AT_ONCE = 8

export function* saveCalls(dialect: Dialect, thread: number, changed: readonly CallRow[]): Program<void> {
  const records = changed.map((call) => callRecord(call, thread))
  for (const slice of slices(records, CALLS_AT_ONCE)) yield* calls.upsert(dialect, ...slice)
}

export function callRecord(call: CallRow, thread?: number) {
  return {
    thread,
    pending: isPending(call) ? 1 : undefined,
    ...call,
    task: call.task ? 1 : undefined,
    name: indexedName(call.name),
  }
}

export function* findCall(callId: string): Program<CallRow | undefined> {
  const [row] = yield* select(`${SELECT} WHERE id = ?`, [idParameter(callId)])
  return row && callOf(row)
}

/** Call ids sort by time, so the key gives the order. */
export function* listCalls(query: CallQuery): Program<Page<CallRow>> {
  const size = pageSize(query)
  // `+ 0` stops the planner from using the index on this flag, because the index on the thread is far more selective.
  const flagged = (column: string): string => (query.threadId === undefined ? `${column} = ?` : `${column} + 0 = ?`)
  const { clause, values } = where({
    'id < ?': query.cursor ? idParameter(query.cursor) : undefined,
    [flagged('pending')]: query.pending ? 1 : undefined,
    [flagged('task')]: query.task ? 1 : undefined,
    'outcome = ?': query.outcome,
    'agent = ?': query.agent && idParameter(query.agent),
    'owner = ?': query.owner && idParameter(query.owner),
    'name = ?': query.name === undefined ? undefined : JSON.stringify(indexedName(query.name)),
    'thread = (SELECT t.number FROM toolyard_threads t WHERE t.id = ?)': query.threadId && idParameter(query.threadId),
  })
  const inbox = query.inboxOf && inboxCondition(query.inboxOf)
  const filter = inbox ? `${clause ? `${clause} AND` : 'WHERE'} (${inbox.sql})` : clause
  const rows = yield* select(`${SELECT} ${filter} ORDER BY id DESC LIMIT ?`, [
    ...values,
    ...(inbox?.values ?? []),
    size + 1,
  ])
  return pageOf(rows, size, ({ id }) => id as string, callOf)
}

function inboxCondition({ id, permissions }: NonNullable<CallQuery['inboxOf']>): { sql: string; values: Value[] } {
  const own = "owner = ? AND (approvers IS NULL OR waiting_for <> 'approval')"
  if (permissions.length === 0) return { sql: own, values: [idParameter(id)] }
  const others = `waiting_for = 'approval' AND approvers IN (${placeholders(permissions.length)}) AND (owner IS NULL OR owner <> ?)`
  return {
    sql: `(${own}) OR (${others})`,
    values: [idParameter(id), ...permissions.map((name) => JSON.stringify(name)), idParameter(id)],
  }
}

function callOf(row: Row): CallRow {
  const { task, ...call } = calls.decode<Omit<CallRow, 'threadId'>>(row)
  return { ...call, ...(task && { task: true }), threadId: row.thread_id as string }
}
