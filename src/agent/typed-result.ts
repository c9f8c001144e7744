import type { StandardSchemaV1 } from '@standard-schema/spec'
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
