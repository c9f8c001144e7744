import type { Stored } from '../content.js'
import type { Failure } from '../errors.js'
import type { Remedy } from '../history/remedies.js'
import type { Purpose, SentChanges } from '../history/sent.js'
import type { Json, JsonObject } from '../json.js'
import type { Message } from '../messages.js'
import type { ModelReply, ToolChoice } from '../model.js'
import type { Usage } from '../usage.js'

/** Who is calling, and with what. */
export interface Caller {
  readonly owner?: string
  readonly permissions?: readonly string[]
  readonly metadata?: JsonObject
  /** The service layer of the tools' configuration, by tool name. */
  readonly config?: JsonObject
  /** @internal What the server adapts the agent to for this run, such as a role. */
  readonly profile?: JsonObject
}

/** What one run does differently from its agent. */
export interface RunSettings {
  readonly maxSteps?: number
  /** Input and output tokens together, those of its tools and child runs included. It is checked before each request. */
  readonly maxTotalTokens?: number
  /** In US dollars, and counted as `maxTotalTokens` is. The run also fails if its cost cannot be known. */
  readonly maxCost?: number
  readonly toolChoice?: ToolChoice
}

export interface MessageReceived extends Caller {
  readonly type: 'message.received'
  readonly settings?: RunSettings
  /** The run makes this one call, and asks no model. */
  readonly call?: { readonly name: string; readonly input: Json }
  readonly messageId: string
  readonly messages: readonly Message[]
  readonly by?: string
  /** Written by the runtime for the model, not by a person. */
  readonly synthetic?: boolean
  /** @internal A W3C `traceparent`, where tracing is on. */
  readonly trace?: string
  /** @internal It goes ahead of the messages that are queued. */
  readonly urgent?: boolean
}

/** The messages that steered a run have joined its history. */
export interface MessageDelivered {
  readonly type: 'message.delivered'
}

export interface RunStarted {
  readonly type: 'run.started'
  /** Set on a child run: the call that waits for it, and which of that tool's agents runs. */
  readonly parent?: { readonly callId: string; readonly agent: string }
}

/** A request is about to be sent. `agent.requests` reads it back. */
export interface ModelRequested extends SentChanges {
  readonly type: 'model.requested'
  readonly purpose?: Purpose
  /** The call whose tool makes the request. */
  readonly toolCallId?: string
}

/** The end of a request that has a `purpose`. Any other ends in `model.responded` or `model.failed`. */
export interface ModelFinished {
  readonly type: 'model.finished'
  /** The `seq` of its `model.requested`. */
  readonly request: number
  readonly reply?: ModelReply
  readonly error?: Failure
}

/** What a request had streamed when it was stopped. It follows the event that stopped it, and stays out of the history. */
export interface ModelStopped {
  readonly type: 'model.stopped'
  readonly request: number
  readonly text: string
  readonly reasoning?: string
  readonly aside?: boolean
}

export interface ModelResponded extends Omit<ModelReply, 'calls' | 'warnings'> {
  readonly type: 'model.responded'
  readonly model: string
  /** The strategy's name for this step. */
  readonly node?: string
  /** The strategy's words, which the history has as a user's turn before the reply. */
  readonly prompt?: string
  /** It is not addressed to the user: it is a child's, or a strategy's inner step. */
  readonly aside?: boolean
  readonly elapsedMs: number
}

export interface ModelFailed {
  readonly type: 'model.failed'
  readonly model: string
  readonly error: Failure
  readonly elapsedMs: number
  readonly usage?: Usage
  /** Absent when the run gives up. */
  readonly retryAt?: number
  /** What changes for the next try: the model, the length of the history, or what else the model is sent of it. */
  readonly remedy?: 'fallback' | 'summary' | 'history'
}

/** The model reads `summary` in place of all but the last `kept` messages. The journal loses nothing. */
export interface HistorySummarised {
  readonly type: 'history.summarised'
  readonly summary: string
  readonly kept: number
  readonly model?: string
  readonly usage: Usage
}

/** A step whose calls come from the strategy, not from a model. */
export interface StepPlanned {
  readonly type: 'step.planned'
  readonly node?: string
}

/** A key set to null is removed. */
export interface StateChanged {
  readonly type: 'state.changed'
  readonly values: JsonObject
}

export interface Ending {
  readonly status: 'done' | 'failed' | 'cancelled'
  /** Present when the answer is not the last reply's text. */
  readonly text?: string
  readonly output?: Json
  readonly error?: Failure
  /** A tool asked to leave the loop that the run is in. */
  readonly exitedLoop?: boolean
  readonly by?: string
}

export interface Warning {
  /** Absent when a toolset or a placement rule gave the warning. */
  readonly code?:
    | 'files-described'
    | 'messages-withheld'
    | 'request-simplified'
    | 'history-summarised'
    | 'incomplete-reply'
    | 'member-missing'
    | 'message-blocked'
  readonly message: string
}

export interface RunWarned extends Warning {
  readonly type: 'run.warned'
  /** @internal What got a request accepted that `model` had refused. It holds for the rest of the thread. */
  readonly remedies?: readonly Remedy[]
  /** @internal */
  readonly model?: string
}

export interface RunEnded extends Ending {
  readonly type: 'run.ended'
}

/** A call that changed something, or may have, in a branch that a fork does not share. */
export interface PastWrite extends Stored {
  readonly id: string
  readonly name: string
  /** A large value in it is only a preview. */
  readonly input: Json
  /** What the model sent, which an approver may have changed. */
  readonly sent?: Json
  /** `pending` had not ended when the fork was made. */
  readonly status: 'done' | 'unknown' | 'pending'
  /** The start of what the model was told. */
  readonly output?: string
}

/** Ends a fork's first commit, after the events that end what was open at the cut. Its `runId` is empty. */
export interface ThreadForked {
  readonly type: 'thread.forked'
  readonly from: string
  readonly owner?: string
  readonly writes: readonly PastWrite[]
  /** @internal The last event that it shares with every thread whose writes it must not repeat. */
  readonly cut: number
}
