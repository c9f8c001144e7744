import type { Awaitable, PrepareRequest, RunContext, ToolsetContext } from './context.js'
import type { Tool } from './tool.js'

/** Tools by name. */
export type Tools = Readonly<Record<string, Tool | AiSdkTool>>

/** Tools that depend on the context. */
export interface Toolset {
  /** Names it in errors. */
  readonly name?: string
  /**
   * Asked before each model request, and again, with the same context, if one of its calls runs after a wait or a restart.
   * Return the same tool objects each time: limits and caches go by identity.
   */
  tools(context: ToolsetContext): Awaitable<Tools>
  readonly prepareRequest?: PrepareRequest
  /** Called when the last agent that used it closes. */
  close?(): Promise<void>
  /** @internal The toolset under all of a wrapper's layers, whose users decide when it closes. */
  readonly root?: Toolset
  /** @internal Put before a tool's name when another toolset that has a qualifier offers the same name. */
  readonly qualifier?: string
  /** @internal A hash of the addresses and keys that it connects with. It tells agents of one name apart. */
  readonly connectionHash?: string
}

type Shared = 'description' | 'inputSchema' | 'outputSchema' | 'execute' | 'needsApproval' | 'providerOptions'

/**
 * What the AI SDK's `tool()` returns, described without importing it. Its functions have no signatures here,
 * so that a tool written in place is still typed and checked as one of ours.
 */
export interface AiSdkTool<Output = unknown> extends Omit<Tool, Shared> {
  readonly type?: string | undefined
  readonly id?: string | undefined
  readonly args?: object | undefined
  readonly description?: string | CallableFunction
  readonly inputSchema: object
  readonly outputSchema?: object | undefined
  readonly contextSchema?: object | undefined
  /** What the tool's functions get as `context`, like its entry in `toolsContext`. Left out, the run's `metadata`. */
  readonly context?: Readonly<Record<string, unknown>> | ((run: RunContext) => Awaitable<object>)
  readonly execute?: CallableFunction | undefined
  readonly needsApproval?: boolean | CallableFunction
  readonly providerOptions?: object
  toModelOutput?(call: { toolCallId: string; input: unknown; output: Output }): Awaitable<ModelOutput>
}

export interface ModelOutput {
  readonly type: string
  readonly value?: unknown
  readonly reason?: string
}
