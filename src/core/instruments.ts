import type { JournalEvent } from './events/index.js'
import type { Model, ModelReply, ModelRequest } from './model.js'
import type { Call, Run, ThreadState } from './state.js'
import type { Tool } from './tool.js'

export interface ThreadView {
  readonly id: string
  readonly agent: string
  /** What is durable. */
  readonly committed: ThreadState
  /** With what is about to be. */
  readonly state: ThreadState
}

/** Where tracing, metrics and statistics look in. They never change what happens. */
export interface Instruments {
  /** The trace context to journal with a message, so that any process can join its run's trace. */
  traceOf?(threadId: string, runId: string): string | undefined
  /** `written` is false for events that another writer added and this process has read. */
  onCommit?(thread: ThreadView, events: readonly JournalEvent[], written: boolean): void
  /** This process no longer holds the thread in memory. */
  onLeave?(thread: ThreadView): void
  aroundModel?(at: ModelSite, respond: () => Promise<ModelReply>): Promise<ModelReply>
  /** One attempt or wake. It resolves to what the tool returned. */
  aroundTool?(at: ToolSite, invoke: () => Promise<unknown>): Promise<unknown>
}

export interface ModelSite {
  readonly thread: ThreadView
  readonly run: Run
  readonly model: Model
  readonly request: ModelRequest
}

export interface ToolSite {
  readonly thread: ThreadView
  readonly run: Run
  readonly call: Call
  readonly tool: Tool
  /** What the tool returns or throws has yet to pass a guard, so none of it may be reported. */
  readonly isGuarded?: boolean
}
