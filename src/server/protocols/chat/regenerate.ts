import type { JournalEvent } from '../../../core/events/index.js'
import { replay } from '../../../core/fold/index.js'
import { type Run, runOfMessage, type ThreadState } from '../../../core/state.js'
import { Problem } from '../../http/problem.js'
import { lastAnswered } from '../turn.js'

/**
 * Whether the client may lack part of the last answer: it is still running, was retried, or waited for another user's
 * approval.
 */
export function isResumable(events: readonly JournalEvent[]): boolean {
  const run = lastAnswered(replay(events))
  return run !== undefined && (!run.ending || clientMayHaveMissed(events, run))
}

/**
 * The message id to use for a regeneration. The journal cannot be rewritten. So a failed or cancelled run is asked
 * again under a new id, and an answer that the client may have missed is sent again. Anything else is refused.
 */
export function regenerationOf(events: readonly JournalEvent[], messageId: string): string {
  const state = replay(events)
  const runOf = (id: string): Run | undefined => runOfMessage(state, id)
  let id = messageId
  let run = runOf(id)
  let last = run
  while (run?.ending && run.ending.status !== 'done') {
    id = `again_${run.id}`
    run = runOf(id)
    last = run ?? last
  }
  const isLatest = last === undefined || last === lastAnswered(state)
  if (isLatest && (!run?.ending || clientMayHaveMissed(events, run))) return id
  throw new Problem(409, 'cannot-regenerate', 'This answer is on record and cannot be replaced. Send a new message.')
}

export function refuseEdit(state: ThreadState, messageId: string): void {
  if (runOfMessage(state, messageId))
    throw new Problem(409, 'cannot-edit', 'This message is on record and cannot be changed. Send a new one.')
}

function clientMayHaveMissed(events: readonly JournalEvent[], { id }: Run): boolean {
  const own = events.slice(events.findIndex(({ runId }) => runId === id))
  return own.some(
    (event) =>
      (event.type === 'model.failed' && event.retryAt !== undefined) ||
      (event.type === 'call.placed' && event.gate?.approvers !== undefined),
  )
}
