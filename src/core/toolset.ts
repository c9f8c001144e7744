import type { AiSdkTool } from './ai-sdk-tool.js'
import type { Artifacts } from './artifacts.js'
import type { Memory } from './memory.js'
import type { ModelRequest } from './model.js'
import type { Awaitable, RunContext, Tool } from './tool.js'

export interface ToolsetContext extends RunContext {
  readonly artifacts: Artifacts
  readonly memory: Memory
  /** Journals a `run.warned` event, once for each run and message. */
  warn(message: string): void
}

/** Returns the request to send instead, or nothing to leave it. A tool that it takes out cannot be called. */
export type PrepareRequest = (request: ModelRequest, context: ToolsetContext) => Awaitable<ModelRequest | undefined>

/** Tools by name. */
export type Tools = Readonly<Record<string, Tool | AiSdkTool>>

/** Tools that depend on the context. */
export interface Toolset {
  /** Names it in errors. */
  readonly name?: string
  /**
   * Asked before each model request, and again, with the same context, when one of its calls runs.
   * Return the same tool objects each time: limits and caches go by identity.
   */
  tools(context: ToolsetContext): Awaitable<Tools>
  readonly prepareRequest?: PrepareRequest
  /** Called when the last agent that used it closes. */
  close?(): Promise<void>
  /** @internal The toolset under all of a wrapper's layers, whose users decide when it closes. */
  readonly root?: Toolset
}
