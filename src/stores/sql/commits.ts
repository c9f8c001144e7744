import { ToolyardError } from '../../core/errors.js'
import type { JournalEvent } from '../../core/events/index.js'
import type { Append, AppendResult } from '../../core/store/journal.js'
import { decodeCommit, encodeCommit } from '../commit-text.js'
import { END, type Segment } from '../forks.js'
import { checkAppend, checkFork, endsOf, partsOf } from '../rules.js'
import { saveCalls } from './calls.js'
import { saveContents } from './contents.js'
import type { Dialect } from './dialect.js'
import { joinFamily, pastOf } from './family.js'
import { idParameter, type Program, select, type Value } from './program.js'
import { commits, deliveries } from './schema.js'
import { advanceThread, createThread, lockThread } from './threads.js'

interface CommitRow {
  readonly seq: number
  readonly body: string
}

/** In characters. One can be three bytes, and a MySQL server may take as little as 4 MB in a statement. */
export const PART_LENGTH = 1024 * 1024

/** The statements that read the commits of one thread, which `thread` gives from one value. */
function readsOf(thread: string) {
  const after = `FROM toolyard_journal WHERE thread = ${thread} AND seq > ?`
  const last = `SELECT MIN(seq) FROM toolyard_journal WHERE thread = ${thread} AND seq >= ?`
  return {
    all: `SELECT seq, body ${after} ORDER BY seq, part`,
    some: `SELECT seq, body ${after} AND seq <= COALESCE((${last}), ${END}) ORDER BY seq, part`,
    sizes: `SELECT seq, OCTET_LENGTH(body) AS size ${after} ORDER BY seq, part LIMIT 100`,
  }
}

const BY_ID = readsOf('(SELECT number FROM toolyard_threads WHERE id = ?)')
const BY_NUMBER = readsOf('?')

export function* appendCommit(dialect: Dialect, append: Append): Program<AppendResult> {
  const { forkOf } = append
  const head = yield* lockThread(dialect, append.threadId)
  const source = forkOf && (yield* lockThread(dialect, forkOf.threadId))
  const result = forkOf ? checkFork(append, head, source) : checkAppend(append, head)
  if (result !== 'ok') return result
  if (head) yield* advanceThread(head, append)
  const thread = head?.number ?? (yield* createThread(dialect, append))
  if (source) {
    const link = { thread, seq: endsOf(append.events)[0].seq - 1, at: forkOf.at }
    yield* joinFamily(dialect, { id: forkOf.threadId, number: source.number }, link)
  }
  yield* insertCommit(thread, append.events)
  yield* saveCalls(dialect, thread, append.calls)
  for (const delivery of append.deliveries ?? []) yield* deliveries.insert({ ...delivery, thread })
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
  const until = after + Math.max(atLeast, 1)
  for (let tried: string | undefined; ; ) {
    const own = yield* readHeld(idParameter(threadId), after, until, maxBytes)
    // Only a fork's events begin later than was asked, so other threads never look for a past.
    if (!own[0] || own[0].seq === after + 1) return own
    const past = yield* pastOf(threadId)
    const events = yield* readPast(past, after, until, maxBytes)
    const reached = after + events.length
    if (events.length > 0 && (reached >= until || maxBytes !== undefined)) return events
    if (own[0].seq === reached + 1) return events.concat(own)
    // An ancestor was deleted meanwhile, and its events have moved.
    if (tried === JSON.stringify(past))
      throw new ToolyardError('store-invalid', `Thread "${threadId}" has lost events.`)
    tried = JSON.stringify(past)
  }
}

/** It stops at a gap. */
function* readPast(past: readonly Segment[], after: number, until: number, maxBytes?: number): Program<JournalEvent[]> {
  const events: JournalEvent[] = []
  for (const segment of past.toReversed()) {
    const reached = after + events.length
    if (segment.until <= reached) continue
    const held = yield* readHeld(segment.thread, reached, Math.min(until, segment.until), maxBytes)
    if (held[0]?.seq !== reached + 1) break
    for (const event of held) if (event.seq <= segment.until) events.push(event)
    if (after + events.length >= until || maxBytes !== undefined) break
  }
  return events
}

/** The events that a thread holds itself, to the end of the commit that has `until`. It takes an id or a number. */
export function* readHeld(thread: Value, after: number, until: number, maxBytes?: number): Program<JournalEvent[]> {
  const reads = typeof thread === 'number' ? BY_NUMBER : BY_ID
  const last = maxBytes === undefined ? until : Math.min(until, yield* seqAtSize(reads.sizes, thread, after, maxBytes))
  const rows = yield* Number.isSafeInteger(last)
    ? select<CommitRow>(reads.some, [thread, after, thread, last])
    : select<CommitRow>(reads.all, [thread, after])
  return eventsIn(rows, after)
}

/** All the events of the commit that has event `seq`. */
export function* commitAt(thread: number, seq: number): Program<JournalEvent[]> {
  return eventsIn(yield* select<CommitRow>(BY_NUMBER.some, [thread, seq - 1, thread, seq]), 0)
}

function eventsIn(rows: readonly CommitRow[], after: number): JournalEvent[] {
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
function* seqAtSize(sizes: string, thread: Value, after: number, maxBytes: number): Program<number> {
  let last = after + 1
  let left = maxBytes
  for (const { seq, size } of yield* select<{ seq: number; size: number }>(sizes, [thread, after])) {
    last = seq
    left -= Number(size)
    if (left <= 0) break
  }
  return last
}
