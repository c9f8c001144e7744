import type { Awaitable } from '../core/context.js'
import { messageOf } from '../core/errors.js'
import { isRecord, type Json, type JsonObject } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { type Tool, type ToolContext, ToolResult, type Wake } from '../core/tool.js'

/** The status of an outside job. */
export type JobStatus<Output = unknown> =
  | { readonly done: false; readonly progress?: unknown }
  | { readonly done: true; readonly output?: Output | ToolResult<Output>; readonly error?: undefined }
  | { readonly done: true; readonly error: string; readonly output?: undefined }

export interface JobOptions<Prepared = unknown, Handle = unknown, Output = unknown, Config = JsonObject> {
  /** Starts the outside job, and returns its handle, which is stored as JSON. */
  submit?(prepared: Prepared, context: ToolContext<Config>): Awaitable<Handle>
  /** A poll that throws is tried again, until the deadline. */
  poll?(handle: Handle, context: ToolContext<Config>): Awaitable<JobStatus<Output>>
  /** Reads what the provider sent to `context.callback`. Returning nothing polls at once, if there is a `poll`. */
  onCallback?(body: Json, handle: Handle, context: ToolContext<Config>): Awaitable<JobStatus<Output> | undefined>
  /** Stops the job of a call that was cancelled or timed out. */
  cancel?(handle: Handle, context: ToolContext<Config>): Awaitable<unknown>
  /** The first pause between polls. */
  readonly pollMs?: number
  /** The pause grows to this. */
  readonly maxPollMs?: number
}

/** What the journal holds of a job. */
type JobState = { readonly handle: Json }

const POLL_MS = 1000
const MAX_POLL_MS = 15_000
/** The pause between polls is this fraction of the time waited. Counting polls instead would need an event for each. */
const BACKOFF = 1 / 4

/** @internal The second phase of a hybrid tool, as a job. Its `execute` takes what was prepared. */
export function jobOf(
  { submit, poll, onCallback, cancel, pollMs = POLL_MS, maxPollMs = Math.max(pollMs, MAX_POLL_MS) }: JobOptions,
  timeoutMs: number,
): Pick<Tool, 'execute' | 'resume' | 'cancel' | 'takesCallbacks'> {
  const pauseAfter = (waitedMs: number): number | undefined =>
    poll && Math.min(Math.max(pollMs, waitedMs * BACKOFF), maxPollMs)

  async function execute(prepared: unknown, context: ToolContext): Promise<unknown> {
    const handle = ((await submit?.(prepared, context)) ?? null) as Json
    return context.suspend({ state: { handle }, afterMs: pauseAfter(0), timeoutMs })
  }

  async function resume({ state, answer, waitedMs }: Wake, context: ToolContext): Promise<unknown> {
    const { handle } = state as JobState
    const afterMs = pauseAfter(waitedMs)
    let status: JobStatus | undefined
    try {
      const told = answer && (await onCallback?.(answer.output, structuredClone(handle), context))
      status = told ?? (poll ? await poll(structuredClone(handle), context) : { done: false })
    } catch (error) {
      return context.suspend({ state: { handle }, fault: messageOf(error).slice(0, LIMITS.errorSize), afterMs })
    }
    if (!isRecord(status) || typeof status.done !== 'boolean')
      throw new Error('poll and onCallback must return { done: false } or { done: true, output }.')
    if (!status.done) return context.suspend({ state: { handle }, afterMs, progress: status.progress as Json })
    return status.error === undefined || status.error === null
      ? status.output
      : new ToolResult({ error: messageOf(status.error) })
  }

  return {
    execute,
    resume,
    ...(cancel && { cancel: (state, context) => cancel((state as JobState).handle, context) }),
    ...(onCallback && { takesCallbacks: true }),
  }
}
