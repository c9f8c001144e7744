import type { ApprovalContext, Awaitable } from './context.js'
import type { Side } from './events/call.js'

export interface PlacementContext extends ApprovalContext {
  readonly toolName: string
  readonly input: unknown
  /** The last thing that the user said. */
  readonly userMessage: string
  /** Where this owner's latest successful calls to the tool ran, or this thread's when it has no owner. Newest first. */
  pastSuccesses(): Promise<readonly Side[]>
  /** Journals a `run.warned` event, once for each run and message. */
  warn(message: string): void
  /** Whether the model was offered a tool of this name. */
  isOffered(name: string): boolean
}

export interface PlacementDecision {
  readonly side: Side
  /** Journalled with the call. */
  readonly reason?: string
  /** How long the client has to answer. */
  readonly timeoutMs?: number
}

/** Chooses a side for a tool that may run on either. Returning nothing passes to the next rule. */
export type PlacementRule = (context: PlacementContext) => Awaitable<Side | PlacementDecision | undefined>
