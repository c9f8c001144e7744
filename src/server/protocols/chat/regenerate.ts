import type { JournalEvent } from '../../../core/events/index.js'
import { type Run, runOfMessage } from '../../../core/state.js'
import type { Journal } from '../../../core/store/journal.js'
import { eventsBetween, findDropped, stateAt, stateWith } from '../../../runtime/loading/state.js'
import { Problem } from '../../http/problem.js'
import { lastAnswered } from '../turn.js'

/**
 * Whether the client may lack part of the last answer: it is still running, was retried, or waited for another user's
 * approval.
 */
export async function isResumable(journal: Journal, threadId: string): Promise<boolean> {
  const run = lastAnswered(await stateAt(journal, threadId))
  return run !== undefined && (!run.ending || clientMayHaveMissed(journal, threadId, run))
}

/**
 * The message id to use for a regeneration. The journal cannot be rewritten. So a failed or cancelled run is asked
 * again under a new id, and an answer that the client may have missed is sent again. Anything else is refused.
 */
export async function regenerationOf(journal: Journal, threadId: string, messageId: string): Promise<string> {
  const state = await stateAt(journal, threadId)
  async function runOf(id: string): Promise<Run | undefined> {
    const restore = await findDropped(journal, threadId, state, { kind: 'message', id })
    return runOfMessage(restore?.(state) ?? state, id)
  }
  let id = messageId
  let run = await runOf(id)
  let last = run
  while (run?.ending && run.ending.status !== 'done') {
    id = `again_${run.id}`
    run = await runOf(id)
    last = run ?? last
  }
  const isLatest = last === undefined || last === lastAnswered(state)
  if (isLatest && (!run?.ending || (await clientMayHaveMissed(journal, threadId, run)))) return id
  throw new Problem(409, 'cannot-regenerate', 'This answer is on record and cannot be replaced. Send a new message.')
}

export async function refuseEdit(journal: Journal, threadId: string, id: string): Promise<void> {
  if (runOfMessage(await stateWith(journal, threadId, { kind: 'message', id }), id))
    throw new Problem(409, 'cannot-edit', 'This message is on record and cannot be changed. Send a new one.')
}

async function clientMayHaveMissed(journal: Journal, threadId: string, run: Run): Promise<boolean> {
  for await (const events of eventsBetween(journal, threadId, run.seq)) if (events.some(mayCutOffClient)) return true
  return false
}

function mayCutOffClient(event: JournalEvent): boolean {
  return (
    (event.type === 'model.failed' && event.retryAt !== undefined) ||
    (event.type === 'call.placed' && event.gate?.approvers !== undefined)
  )
}
