import type { JournalEvent } from '../events/index.js'
import type { JsonObject } from '../json.js'
import { spendingOf } from '../spending.js'
import { EMPTY_THREAD, type ThreadState } from '../state.js'
import { foldCall } from './call.js'
import { foldRun } from './run.js'
import { withSpending } from './update.js'

/** The thread after one more event. It only records: every decision was made before the event was written. */
export function fold(before: ThreadState, event: JournalEvent): ThreadState {
  const state = event.stored ? { ...before, seq: event.seq, hasStored: true } : { ...before, seq: event.seq }
  if (event.subscriptions) state.subscriptions = event.subscriptions
  const spent = spendingOf(event)
  if (spent) state.chainUsage = withSpending(before, event, spent.usage)
  if (event.type === 'state.changed') return { ...state, values: withChanges(state.values, event.values) }
  return 'callId' in event ? foldCall(state, event) : foldRun(state, event)
}

export function replay(events: readonly JournalEvent[], from: ThreadState = EMPTY_THREAD): ThreadState {
  return events.reduce(fold, from)
}

export function withChanges(values: JsonObject, changes: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries({ ...values, ...changes }).filter(([, value]) => value !== null))
}
