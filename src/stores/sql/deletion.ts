import { hashesIn, type Link, succession } from '../forks.js'
import { SETTLED_BY } from './calls.js'
import { commitAt, insertCommit, readHeld } from './commits.js'
import { releaseContents } from './contents.js'
import type { Dialect } from './dialect.js'
import { lockFamily } from './family.js'
import { execute, type Program, select, slices } from './program.js'
import { contentUses, dropped, forks } from './schema.js'
import { ENTRIES_AT_ONCE } from './snapshots.js'
import { lockThread } from './threads.js'
import { lockTotals, uncountThread } from './totals.js'
import { countThreadUsage } from './usage.js'

const EVENTS_AT_ONCE = 1000

export function* deleteThread(dialect: Dialect, threadId: string): Program<void> {
  const head = yield* lockThread(dialect, threadId)
  if (!head) return
  const members = yield* lockFamily(dialect, threadId)
  if (head.uncounted) yield* countThreadUsage(dialect, head.number)
  const { heir, changed = [] } = succession(members, head.number) ?? {}
  if (heir) yield* bequeath(dialect, head.number, heir)
  for (const link of changed) yield* forks.upsert(dialect, { ...link, family: members[0]?.family })
  yield* execute('DELETE FROM toolyard_branches WHERE id = ?', [threadId])
  yield* execute('DELETE FROM toolyard_forks WHERE thread = ?', [head.number])
  yield* uncountThread(dialect, head.number)
  yield* execute('DELETE FROM toolyard_calls WHERE thread = ?', [head.number])
  yield* execute('DELETE FROM toolyard_deliveries WHERE thread = ?', [head.number])
  yield* execute('DELETE FROM toolyard_journal WHERE thread = ?', [head.number])
  yield* releaseContents(dialect, head.number)
  yield* execute('DELETE FROM toolyard_snapshots WHERE thread = ?', [head.number])
  yield* execute('DELETE FROM toolyard_dropped WHERE thread = ?', [head.number])
  yield* execute('DELETE FROM toolyard_threads WHERE number = ?', [head.number])
}

/** Gives a fork all that the thread holds of its past. */
function* bequeath(dialect: Dialect, thread: number, { thread: heir, seq, at }: Link): Program<void> {
  yield* shareContents(thread, heir, seq)
  const straddling = yield* commitAt(thread, seq)
  const kept = straddling.filter((event) => event.seq <= seq)
  if (kept.length < straddling.length) yield* insertCommit(heir, kept)
  yield* execute('UPDATE toolyard_journal SET thread = ? WHERE thread = ? AND seq <= ?', [heir, thread, seq])
  // Whoever counts calls locks the totals before their rows.
  yield* lockTotals(dialect)
  yield* execute(`UPDATE toolyard_calls SET thread = ? WHERE thread = ? AND ${SETTLED_BY}`, [heir, thread, seq, at])
  yield* execute('DELETE FROM toolyard_snapshots WHERE thread = ? AND seq <= ?', [heir, seq])
  yield* execute('UPDATE toolyard_snapshots SET thread = ? WHERE thread = ? AND seq <= ?', [heir, thread, seq])
  const entries = yield* select('SELECT kind, id, seq FROM toolyard_dropped WHERE thread = ? AND seq <= ?', [
    thread,
    seq,
  ])
  for (const slice of slices(entries, ENTRIES_AT_ONCE))
    yield* dropped.upsert(dialect, ...slice.map((entry) => ({ ...entry, thread: heir })))
}

function* shareContents(thread: number, heir: number, until: number): Program<void> {
  const usedBy = 'SELECT hash FROM toolyard_content_uses WHERE thread = ?'
  const lacking = new Set((yield* select(usedBy, [thread])).map(({ hash }) => hash))
  for (const { hash } of yield* select(usedBy, [heir])) lacking.delete(hash)
  for (let after = 0; after < until && lacking.size > 0; ) {
    const events = yield* readHeld(thread, after, after + EVENTS_AT_ONCE)
    for (const hash of hashesIn(events.filter(({ seq }) => seq <= until))) {
      if (lacking.delete(hash)) yield* contentUses.insert({ hash, thread: heir })
    }
    after = events.at(-1)?.seq ?? until
  }
}
