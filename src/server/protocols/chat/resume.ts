import type { JournalEvent } from '../../../core/events/index.js'
import type { Run } from '../../../core/state.js'
import type { Journal } from '../../../core/store/journal.js'
import { eventsBetween, stateAt } from '../../../runtime/loading/state.js'
import { lastAnswered } from '../turn.js'

/**
 * Whether the client may lack part of the last answer: it is still running, was retried, or waited for another user's
 * approval.
 */
export async function isResumable(journal: Journal, threadId: string): Promise<boolean> {
  const run = lastAnswered(await stateAt(journal, threadId))
  return run !== undefined && (!run.ending || clientMayHaveMissed(journal, threadId, run))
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
