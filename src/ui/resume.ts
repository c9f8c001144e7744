// Whether a page lacks part of its chat, now or later.
import { currentBranch } from '../agent/branches/read.js'
import type { AgentEvent, JournalEvent } from '../core/events/index.js'
import { isOutcomeRunId, openCalls, type ThreadState } from '../core/state.js'
import type { Frame } from '../http/sse.js'
import { eventsBetween, stateAt } from '../runtime/loading/state.js'
import type { Conversation } from './conversation.js'
import { lastAnswered } from './turn.js'

interface LastAnswer {
  readonly branch: string
  readonly state: ThreadState
  /** The page may lack part of it: it is still running, was retried, or was carried on by someone else. */
  readonly isResumable: boolean
  /** The `seq` of the last event that carried it on. */
  readonly carriedOnAt?: number
}

/** An answer that ended less than `graceMs` ago is resumable, as the page may have read the history just before that. */
export async function readLastAnswer({ id, runtime, by }: Conversation, graceMs = 0): Promise<LastAnswer> {
  const { journal, clock } = runtime.deps
  const branch = await currentBranch(journal, id)
  const state = await stateAt(journal, branch)
  const run = lastAnswered(state)
  if (!run) return { branch, state, isResumable: false }
  const carriesOn = outsideEvents(state, by)
  let isResumable = !run.ending
  let carriedOnAt: number | undefined
  for await (const events of eventsBetween(journal, branch, run.seq, state.seq)) {
    for (const event of events) {
      if (carriesOn(event)) carriedOnAt = event.seq
      const isRecent = event.type === 'run.ended' && clock.now() < event.at + graceMs
      isResumable ||= mayCutOffClient(event) || (isRecent && run.ending?.status === 'done')
    }
  }
  return { branch, state, carriedOnAt, isResumable: isResumable || carriedOnAt !== undefined }
}

/** A frame at once, and another whenever something other than the page carries the chat on. */
export async function* changesOf(
  conversation: Conversation,
  signal: AbortSignal,
  graceMs?: number,
): AsyncGenerator<Frame> {
  const { id, runtime, switcher, by } = conversation
  const { branch, state, isResumable, carriedOnAt } = await readLastAnswer(conversation, graceMs)
  yield { data: { resumable: isResumable, change: carriedOnAt && `${carriedOnAt}@${branch}` } }
  const carriesOn = outsideEvents(state, by)
  for await (const { event, branch: on } of switcher.follow(runtime.deps, id, { branch, seq: state.seq }, signal))
    if ('seq' in event && carriesOn(event)) yield { data: { resumable: true, change: `${event.seq}@${on}` } }
}

/** A test, for events in their order, of whether one moves the chat while the page may have no stream open. */
function outsideEvents(state: ThreadState, by: string): (event: AgentEvent) => boolean {
  const detached = new Set(openCalls(state).flatMap((call) => (call.detached ? call.id : [])))
  return (event) => {
    switch (event.type) {
      case 'call.detached':
        detached.add(event.callId)
        return false
      case 'run.started':
        return isOutcomeRunId(event.runId)
      case 'call.approved':
      case 'call.answered':
        return event.by !== by && !detached.has(event.callId)
      case 'call.placed':
        return detached.has(event.callId) && event.gate?.id !== undefined
      case 'call.suspended':
        return detached.has(event.callId) && event.question !== undefined
      case 'call.settled':
        if (detached.delete(event.callId)) return event.outcome === 'cancelled'
        return event.outcome === 'timeout' || (event.answered === true && event.by !== by)
      default:
        return false
    }
  }
}

function mayCutOffClient(event: JournalEvent): boolean {
  return (
    (event.type === 'model.failed' && event.retryAt !== undefined) ||
    (event.type === 'call.placed' && event.gate?.approvers !== undefined)
  )
}
