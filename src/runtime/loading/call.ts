import { filledCall } from '../../core/fill.js'
import { fold, replay } from '../../core/fold/index.js'
import { deadlineOf, waitingFor } from '../../core/next/order.js'
import { type Call, EMPTY_THREAD, findCall, newRun, type ThreadState } from '../../core/state.js'
import type { CallRow, Journal, Page } from '../../core/store/journal.js'
import { pageWithContent } from '../../support/content.js'
import { eventsBetween, loadSnapshot, stateWith } from './state.js'

/** A call whose events lie further apart than this is looked for in a snapshot first. */
const LONG_RANGE = 500

/** The calls of a page of rows, with their content. The page ends early if that is large. */
export async function loadCalls(journal: Journal, rows: Page<CallRow>): Promise<Page<{ row: CallRow; call: Call }>> {
  const found: { row: CallRow; call: Call }[] = []
  for (const row of rows.items) {
    const call = await loadCall(journal, row)
    if (call) found.push({ row, call })
  }
  const items = await pageWithContent(journal, found, ({ row, call }, fill) => ({ row, call: filledCall(call, fill) }))
  return items.length < found.length ? { items, nextCursor: items.at(-1)?.row.id } : { ...rows, items }
}

/** The call as its row in the index has it, read from the call's own events. Its `origin` may be a placeholder. */
export async function loadCall(journal: Journal, row: CallRow): Promise<Call | undefined> {
  const call = await fromOwnEvents(journal, row)
  if (call && isCurrent(call, row)) return call
  return findCall(await stateWith(journal, row.threadId, { kind: 'call', id: row.id }), row.id)
}

/** An older release adds events without moving the end of the range. And a child run's end is no event of the call. */
function isCurrent(call: Call, { state, waitingFor: awaited, deadline }: CallRow): boolean {
  if (call.state !== state || waitingFor(call) !== awaited || deadlineOf(call) !== deadline) return false
  return deadline === undefined || call.wait?.childRunId === undefined
}

async function fromOwnEvents(
  journal: Journal,
  { id, threadId, firstSeq, lastSeq }: CallRow,
): Promise<Call | undefined> {
  if (firstSeq === undefined || lastSeq === undefined) return undefined
  let state = lastSeq - firstSeq > LONG_RANGE ? await loadSnapshot(journal, threadId, lastSeq - 1) : EMPTY_THREAD
  for await (const events of eventsBetween(journal, threadId, Math.max(state.seq, firstSeq - 1), lastSeq)) {
    const own = events.filter((event) => 'callId' in event && event.callId === id)
    state = replay(own, own[0]?.type === 'call.proposed' ? withOnlyRun(own[0].runId) : state)
  }
  return findCall(state, id)
}

/** `fold` takes a call only from a run that is active. */
export function withOnlyRun(runId: string): ThreadState {
  return fold({ ...EMPTY_THREAD, queued: [newRun(runId, {})] }, { type: 'run.started', runId, seq: 0, at: 0 })
}
