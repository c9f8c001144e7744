import type { JournalEvent } from '../../core/events/index.js'
import type { Append, AppendResult } from '../../core/store/journal.js'
import { decodeCommit, encodeCommit } from '../commit-text.js'
import { checkAppend, endsOf, partsOf } from '../rules.js'
import { saveCalls } from './calls.js'
import { saveContents } from './contents.js'
import type { Dialect } from './dialect.js'
import { idParameter, type Program, select, type Value } from './program.js'
import { commits } from './schema.js'
import { advanceThread, createThread, lockThread } from './threads.js'

/** In characters. One can be three bytes, and a MySQL server may take as little as 4 MB in a statement. */
export const PART_LENGTH = 1024 * 1024

const AFTER = `SELECT c.seq, c.body FROM toolyard_journal c
  WHERE c.thread = (SELECT number FROM toolyard_threads WHERE id = ?) AND c.seq > ?`
const SIZES_AFTER = `SELECT seq, OCTET_LENGTH(body) AS size FROM toolyard_journal
  WHERE thread = (SELECT number FROM toolyard_threads WHERE id = ?) AND seq > ? ORDER BY seq, part LIMIT 100`
const ALL_AFTER = `${AFTER} ORDER BY c.seq, c.part`
const SOME_AFTER = `${AFTER} AND c.seq <= COALESCE((
    SELECT MIN(seq) FROM toolyard_journal WHERE thread = (SELECT number FROM toolyard_threads WHERE id = ?) AND seq >= ?
  ), ${Number.MAX_SAFE_INTEGER}) ORDER BY c.seq, c.part`

export function* appendCommit(dialect: Dialect, append: Append): Program<AppendResult> {
  const head = yield* lockThread(dialect, append.threadId)
  const result = checkAppend(append, head)
  if (result !== 'ok') return result
  if (head) yield* advanceThread(head, append.events)
  const thread = head?.number ?? (yield* createThread(dialect, append))
  yield* insertCommit(thread, append.events)
  yield* saveCalls(dialect, thread, append.calls)
  if (append.contents) yield* saveContents(dialect, thread, append.contents)
  return 'ok'
}

export function* insertCommit(thread: number, events: readonly JournalEvent[]): Program<void> {
  const [, { seq }] = endsOf(events)
  let part = 0
  for (const body of partsOf(encodeCommit(events), PART_LENGTH))
    yield* commits.insert({ thread, seq, part: part++, body })
}

export function* readEvents(
  threadId: string,
  after: number,
  atLeast = Number.POSITIVE_INFINITY,
  maxBytes?: number,
): Program<JournalEvent[]> {
  const id = idParameter(threadId)
  let until = after + Math.max(atLeast, 1)
  if (maxBytes !== undefined) until = Math.min(until, yield* seqAtSize(id, after, maxBytes))
  const rows = yield* Number.isSafeInteger(until)
    ? select<{ seq: number; body: string }>(SOME_AFTER, [id, after, id, until])
    : select<{ seq: number; body: string }>(ALL_AFTER, [id, after])
  const events: JournalEvent[] = []
  let text = ''
  for (const [index, { seq, body }] of rows.entries()) {
    text += body
    if (rows[index + 1]?.seq === seq) continue
    decodeCommit(text, seq, after, events)
    text = ''
  }
  return events
}

/** The commit at which those after `after` reach this size, or else the last that was measured. */
function* seqAtSize(id: Value, after: number, maxBytes: number): Program<number> {
  let last = after + 1
  let left = maxBytes
  for (const { seq, size } of yield* select<{ seq: number; size: number }>(SIZES_AFTER, [id, after])) {
    last = seq
    left -= Number(size)
    if (left <= 0) break
  }
  return last
}
