// When a thread's state is saved, and what it leaves out. A root run is kept or dropped whole, with its child runs
// and all of their calls.
import { extend, findLast, listOf } from './chain.js'
import type { JournalEvent } from './events/index.js'
import { replay } from './fold/index.js'
import {
  activeRuns,
  type Call,
  findCall,
  isAnswer,
  openCalls,
  type Run,
  runOfMessage,
  type ThreadState,
} from './state.js'
import type { Dropped, Reference } from './store/journal.js'

/**
 * The events between two snapshots: a floor, and more for each item that a snapshot would hold. So snapshots add
 * little to what is stored, and a thread whose whole history is live has none.
 */
export const SNAPSHOT_SPACING = { floor: 100, perLiveItem: 4 }

/**
 * The state to save, if `events` have made a snapshot due. It is the one just before a root run starts, so the latest
 * run is always in the events after it.
 */
export function stateToSave(
  before: ThreadState,
  events: readonly JournalEvent[],
  after: ThreadState,
  lastSnapshotSeq: number,
): ThreadState | undefined {
  const { floor, perLiveItem } = SNAPSHOT_SPACING
  if (after.seq - lastSnapshotSeq <= floor || after.isTooNew) return undefined
  const start = events.findLastIndex((event) => event.type === 'run.started' && !event.parent)
  const spare = before.seq + start - lastSnapshotSeq - floor
  if (start < 0 || spare < perLiveItem * countLive(after)) return undefined
  return replay(events.slice(0, start), before)
}

function countLive({ history, notes, queued, open, doubtful }: ThreadState): number {
  return listOf(history).length + notes.length + queued.length + open.size + doubtful.length
}

/** The root runs that nothing live refers to, each with the `seq` at which the last of its runs and calls ended. */
export function finishedRoots(state: ThreadState): Map<string, number> {
  const ends = new Map<string, number>()
  const note = (rootId: string, seq = 0): unknown => ends.set(rootId, Math.max(seq, ends.get(rootId) ?? 0))
  for (const run of listOf(state.ended)) note(run.rootId, run.ending?.seq)
  for (const call of listOf(state.settled)) note(rootIdOf(call), call.settlement?.seq)
  for (const call of [...openCalls(state), ...state.abandoned]) ends.delete(rootIdOf(call))
  for (const run of activeRuns(state)) ends.delete(run.rootId)
  // A chat client may ask for the last answer again without naming its message.
  const lastAnswer = findLast(state.ended, isAnswer)
  if (lastAnswer) ends.delete(lastAnswer.id)
  return ends
}

/** The index entries by which the messages and calls of these root runs are found again. */
export function entriesOf({ ended, settled }: ThreadState, roots: ReadonlyMap<string, number>): Dropped[] {
  const entry = (kind: Reference['kind'], id: string, rootId: string): Dropped[] => {
    const seq = roots.get(rootId)
    return seq === undefined ? [] : [{ kind, id, seq }]
  }
  return [
    ...listOf(ended).flatMap((run) => run.messageIds.flatMap((id) => entry('message', id, run.id))),
    ...listOf(settled).flatMap((call) => entry('call', call.id, rootIdOf(call))),
  ]
}

export function withoutRoots(state: ThreadState, roots: ReadonlyMap<string, number>): ThreadState {
  const { ended, settled } = pastOf(state, (rootId) => !roots.has(rootId))
  return { ...state, ended: extend(undefined, ended), settled: extend(undefined, settled) }
}

/** Puts a dropped root run back, from an earlier state that has it. It counts as older than all that was kept. */
export function withRoot(state: ThreadState, earlier: ThreadState, rootId: string): ThreadState {
  const restored = pastOf(earlier, (id) => id === rootId)
  const kept = pastOf(state, (id) => id !== rootId)
  return {
    ...state,
    ended: extend(undefined, [...restored.ended, ...kept.ended]),
    settled: extend(undefined, [...restored.settled, ...kept.settled]),
  }
}

/** The id of the root run that a message or a call belongs to, if the state has it. */
export function rootOf(state: ThreadState, { kind, id }: Reference): string | undefined {
  return (kind === 'message' ? runOfMessage(state, id) : findCall(state, id)?.origin.run)?.rootId
}

function pastOf(state: ThreadState, matches: (rootId: string) => boolean): { ended: Run[]; settled: Call[] } {
  return {
    ended: listOf(state.ended).filter((run) => matches(run.rootId)),
    settled: listOf(state.settled).filter((call) => matches(rootIdOf(call))),
  }
}

function rootIdOf(call: Call): string {
  return call.origin.run.rootId
}
