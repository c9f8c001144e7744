// A thread's state from the store: the newest snapshot, and the events after it.
import type { JournalEvent } from '../../core/events/index.js'
import { replay } from '../../core/fold/index.js'
import { entriesOf, finishedRoots, rootOf, SNAPSHOT_SPACING, withoutRoots, withRoot } from '../../core/snapshot.js'
import { EMPTY_THREAD, type ThreadState } from '../../core/state.js'
import type { Journal, Reference } from '../../core/store/journal.js'
import { decodeState, encodeState, SNAPSHOT_VERSION } from './snapshot-text.js'

export const EVENTS_AT_ONCE = 1000

const LATEST = Number.MAX_SAFE_INTEGER

/** The state after event `seq`, or else the latest. It may lack finished runs and calls from before that event. */
export async function stateAt(journal: Journal, threadId: string, seq = LATEST): Promise<ThreadState> {
  let state = await loadSnapshot(journal, threadId, seq - 1)
  for await (const events of eventsBetween(journal, threadId, state.seq, seq)) state = replay(events, state)
  return state
}

/** The latest state, with the run of this message or call in it however long ago that ended. */
export async function stateWith(journal: Journal, threadId: string, wanted: Reference): Promise<ThreadState> {
  const state = await stateAt(journal, threadId)
  return (await findDropped(journal, threadId, state, wanted))?.(state) ?? state
}

/** If `state` lacks the message or call because a snapshot dropped it, a function that puts its run back. */
export async function findDropped(
  journal: Journal,
  threadId: string,
  state: ThreadState,
  wanted: Reference,
): Promise<((state: ThreadState) => ThreadState) | undefined> {
  if (rootOf(state, wanted) !== undefined) return undefined
  const seq = await journal.dropped(threadId, wanted)
  if (seq === undefined || seq > state.seq) return undefined
  const earlier = await stateAt(journal, threadId, seq)
  const rootId = rootOf(earlier, wanted)
  return rootId === undefined ? undefined : (current) => withRoot(current, earlier, rootId)
}

/** The newest sound snapshot at or before `seq`, or else the empty thread. */
export async function loadSnapshot(journal: Journal, threadId: string, seq: number): Promise<ThreadState> {
  for (let latest = seq; latest >= SNAPSHOT_SPACING.floor; ) {
    const snapshot = await journal.snapshot(threadId, SNAPSHOT_VERSION, latest)
    if (!snapshot) break
    const state = decodeState(snapshot.text)
    if (state) return state
    latest = snapshot.seq - 1
  }
  return EMPTY_THREAD
}

/** Returns the root runs that the snapshot drops. */
export async function saveSnapshot(
  journal: Journal,
  threadId: string,
  state: ThreadState,
): Promise<Map<string, number>> {
  const roots = finishedRoots(state)
  const snapshot = { seq: state.seq, version: SNAPSHOT_VERSION, text: encodeState(withoutRoots(state, roots)) }
  await journal.saveSnapshot(threadId, snapshot, entriesOf(state, roots))
  return roots
}

/** The events after `after`, up to and including `until`, a page at a time. A page ends where a commit does. */
export async function* eventsBetween(
  journal: Journal,
  threadId: string,
  after: number,
  until = LATEST,
  pageSize = EVENTS_AT_ONCE,
): AsyncGenerator<JournalEvent[]> {
  for (let seq = after; seq < until; ) {
    const events = await journal.read(threadId, seq, Math.min(pageSize, until - seq))
    if (events.length === 0) return
    yield events.slice(0, until - seq)
    seq += events.length
  }
}
