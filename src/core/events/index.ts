import type { Stored } from '../content.js'
import type { Json } from '../json.js'
import type { Subscription } from '../webhooks.js'
import type {
  CallAnswered,
  CallApproved,
  CallClaimed,
  CallDetached,
  CallPlaced,
  CallPrepared,
  CallProposed,
  CallReconciled,
  CallRecorded,
  CallRetrying,
  CallSettled,
  CallSpent,
  CallStarted,
  CallSuspended,
  CallUndoing,
  CallVerifying,
  CallWithdrawn,
} from './call.js'
import type {
  HistorySummarised,
  MessageDelivered,
  MessageReceived,
  ModelFailed,
  ModelFinished,
  ModelRequested,
  ModelResponded,
  ModelStopped,
  RunEnded,
  RunStarted,
  RunWarned,
  StateChanged,
  StepPlanned,
  ThreadForked,
} from './run.js'

/** An event before the journal has given it a place and a time. A field marked internal is stored, but not promised. */
export type Draft = Stored & { readonly runId: string } & (
    | MessageReceived
    | MessageDelivered
    | RunStarted
    | ModelRequested
    | ModelFinished
    | ModelStopped
    | ModelResponded
    | ModelFailed
    | HistorySummarised
    | StepPlanned
    | CallProposed
    | CallPlaced
    | CallApproved
    | CallDetached
    | CallPrepared
    | CallWithdrawn
    | CallClaimed
    | CallStarted
    | CallRetrying
    | CallSuspended
    | CallAnswered
    | CallSpent
    | CallRecorded
    | CallUndoing
    | CallVerifying
    | CallSettled
    | CallReconciled
    | StateChanged
    | RunWarned
    | RunEnded
    | ThreadForked
  )

/** `seq` counts from 1 in each thread. `at` is in milliseconds since the epoch. */
export type JournalEvent = Draft & {
  readonly seq: number
  readonly at: number
  /** @internal The thread's hooks from this event on, where they change. */
  readonly subscriptions?: readonly Subscription[]
}

interface Delta extends Stored {
  readonly runId: string
  /** Counts the tries at one reply from 1. A higher one replaces what a lower one sent. */
  readonly attempt: number
  /** How many characters came before `text`. */
  readonly offset: number
  readonly text: string
}

/** Events that are sent as they happen and never stored. */
export type LiveEvent =
  | (Delta & { readonly type: 'text.delta' })
  | (Delta & { readonly type: 'aside.delta'; readonly node?: string })
  | (Delta & { readonly type: 'reasoning.delta' })
  | (Delta & { readonly type: 'call.delta'; readonly callId: string; readonly name: string })
  | (Delta & { readonly type: 'call.text'; readonly callId: string; readonly name: string })
  | (Stored & { readonly type: 'call.progress'; readonly runId: string; readonly callId: string; readonly data: Json })

export type AgentEvent = JournalEvent | LiveEvent

/** The event of one type, such as `EventOf<'call.settled'>`. */
export type EventOf<Type extends AgentEvent['type']> = Extract<AgentEvent, { type: Type }>
