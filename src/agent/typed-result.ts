import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { Failure } from '../core/errors.js'
import type { CallResult, PendingCall, RunResult } from '../core/result.js'
import type { Tool } from '../core/tool.js'
import type { AiSdkTool } from '../core/toolset.js'

type InputOf<T> = T extends { inputSchema: infer S extends StandardSchemaV1 }
  ? StandardSchemaV1.InferInput<S>
  : 'onInputAvailable' extends keyof T
    ? AiSdkInputOf<T['onInputAvailable']>
    : T extends Tool<infer Input>
      ? Input
      : unknown
/** Every kind of AI SDK tool has this callback, in versions 6 and 7. */
type AiSdkInputOf<Callback> = Callback extends (options: infer Options extends { input: unknown }) => unknown
  ? Options['input']
  : never
type OutputOf<T> =
  T extends Tool<infer _Input, infer Output> ? Output : T extends AiSdkTool<infer Output> ? Output : unknown
type Names<T> = keyof T & string

/** A call that failed may have any name and any input, so only one that succeeded is typed by its tool. */
type CallOf<T> =
  | { [N in Names<T>]: CallResult & { name: N; input: InputOf<T[N]>; outcome: 'ok'; output: OutputOf<T[N]> } }[Names<T>]
  | (CallResult & { outcome?: Exclude<CallResult['outcome'], 'ok'> })
type PendingOf<T> = { [N in Names<T>]: PendingCall & { name: N; input: InputOf<T[N]> } }[Names<T>]

/** A result whose calls are typed by the agent's tools, and whose output by its schema. */
export type TypedRunResult<ToolRecord, Output> = RunResult<Output, CallOf<ToolRecord>, PendingOf<ToolRecord>>

/** The options that can give a run tools which `tools` does not name. */
type MoreTools = 'toolsets' | 'team' | 'catalogue' | 'strategy'

/**
 * A call of such a tool. TypeScript has no type for "any other name", so this call also matches the known names.
 * With `unknown` in place of `never`, a known tool's input and output would lose their types.
 */
type OtherCall = CallResult & { input: never; outcome: 'ok'; output: never }
type OtherPending = PendingCall & { input: never }

/** `status` says whether the result has an `error`, and whether it has the `output` of a schema. */
export type NarrowedResult<Result extends RunResult = RunResult> = Result &
  (
    | ({ readonly status: 'done' } & (unknown extends Result['output'] ? unknown : Required<Pick<Result, 'output'>>))
    | { readonly status: 'failed'; readonly error: Failure }
    | { readonly status: 'waiting' }
    | { readonly status: 'cancelled' }
  )

/** The result of an agent from `createAgent`. `Given` holds the names of the options that it was given. */
export type AgentResult<ToolRecord, Output = unknown, Given = never> = NarrowedResult<
  [Given & MoreTools] extends [never]
    ? TypedRunResult<ToolRecord, Output>
    : RunResult<Output, CallOf<ToolRecord> | OtherCall, PendingOf<ToolRecord> | OtherPending>
>
