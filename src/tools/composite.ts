import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { InnerCalls } from '../core/composite.js'
import type { Awaitable } from '../core/context.js'
import type { ParentTool } from '../core/definition.js'
import { ToolyardError } from '../core/errors.js'
import { DEFAULTS } from '../core/limits.js'
import type { Tool, ToolContext, ToolResult } from '../core/tool.js'
import type { Tools, Toolset } from '../core/toolset.js'
import type { Infer, InferInput, JsonSchema } from '../schema/schema.js'
import type { TypedTool } from '../schema/typed-tool.js'
import { checkOptions, is } from '../support/options.js'
import { gather } from './gather.js'

type InputOf<Inner> = Inner extends { readonly inputSchema: infer Schema extends StandardSchemaV1 }
  ? InferInput<Schema>
  : Inner extends Tool<infer Input, unknown>
    ? Input
    : unknown

type OutputOf<Inner> = Inner extends Tool<infer _Input, infer Output> ? Output : unknown

/** Each tool as a function from its input to its output. */
export type ToolFunctions<Inner extends Tools> = {
  readonly [Name in keyof Inner]: (input: InputOf<Inner[Name]>) => Promise<OutputOf<Inner[Name]>>
}

export interface CompositeContext<Inner extends Tools = Tools>
  extends Omit<ToolContext, 'suspend' | 'runChild' | 'runComposite'>,
    InnerCalls<Tool> {
  readonly tools: ToolFunctions<Inner>
}

type OwnFields = 'execute' | 'resume' | 'verify' | 'prepare' | 'cancel' | 'effect' | 'maxRetries' | 'eitherSide'

export interface CompositeToolOptions<Input = unknown, Output = unknown, Inner extends Tools = Tools>
  extends Omit<Tool<Input, Output>, OwnFields> {
  /** The tools that it may call. The model is not offered them. */
  readonly tools?: Inner
  /** More tools, which are listed each time that the function runs. `context.call` reaches them. */
  readonly toolsets?: readonly Toolset[]
  /** If the call does not end `ok`, its finished writes are undone, last first, by their tools' `undo`. */
  readonly undoOnFailure?: boolean
  /** `read` lets it run beside the other reads of a reply. */
  readonly effect?: 'read'
  /** It runs again from the top after a wait or a crash, and must then ask for the same calls in the same order. */
  execute(input: Input, context: CompositeContext<Inner>): Awaitable<Output | ToolResult<Output>>
}

/** A tool whose function calls other tools. Each of those calls is a durable record of its own. */
export function compositeTool<InputSchema extends StandardSchemaV1, Output, Inner extends Tools>(
  options: CompositeToolOptions<Infer<InputSchema>, Output, Inner> & { readonly inputSchema: InputSchema },
): TypedTool<Infer<InputSchema>, Output, InputSchema, object>
export function compositeTool<Input = Record<string, unknown>, Output = unknown, Inner extends Tools = Tools>(
  options: CompositeToolOptions<Input, Output, Inner> & { readonly inputSchema: JsonSchema },
): TypedTool<Input, Output, JsonSchema, object>
export function compositeTool(options: CompositeToolOptions): ParentTool {
  const rules = { tools: is.record, undoOnFailure: is.flag, execute: is.function, effect: is.oneOf('read') }
  checkOptions(options, rules, { prefix: 'compositeTool: ', open: true })
  const { tools = {}, toolsets = [], undoOnFailure, execute, ...fields } = options
  if (!execute) throw new ToolyardError('invalid-option', 'compositeTool: execute is missing.')
  if (!Array.isArray(toolsets)) throw new ToolyardError('invalid-option', 'compositeTool: toolsets must be a list.')
  return {
    // Each inner call has its own time limit and its own retries.
    timeoutMs: DEFAULTS.resultTimeoutMs,
    ...fields,
    maxRetries: 0,
    inner: { offer: gather(tools, toolsets), toolsets, undoOnFailure },
    execute: (input, context) =>
      context.runComposite((calls) => {
        const names = [...Object.keys(tools), ...calls.offered.keys()]
        const functions = Object.fromEntries(names.map((name) => [name, (given: unknown) => calls.call(name, given)]))
        return execute(input, { ...context, ...calls, tools: functions })
      }),
  }
}
