import type { Awaitable } from '../core/context.js'
import { messageOf } from '../core/errors.js'
import { isRecord, type Json, type JsonObject } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { type Tool, type ToolContext, ToolResult, type Verification, type Wake } from '../core/tool.js'

/** The status of an outside job. */
export type JobStatus<Output = unknown> =
  | { readonly done: false; readonly progress?: unknown }
  | { readonly done: true; readonly output?: Output | ToolResult<Output>; readonly error?: undefined }
  | { readonly done: true; readonly error: string; readonly output?: undefined }

/** What a job's `verify` found. With a `handle`, the call goes on as if `submit` had returned it. */
export type JobVerification<Handle = unknown, Output = unknown> =
  Verification<Output> | { readonly happened: true; readonly handle: Handle }

export type VerifyJob<Input = unknown, Handle = unknown, Output = unknown, Config = JsonObject> = {
  /** Finds out whether `submit`, or `execute`, took effect. What was prepared is in `context.prepared`. */
  verify?(
    input: Input,
    context: ToolContext<Config>,
  ): Awaitable<JobVerification<Handle, Output> | undefined> | Awaitable<void>
}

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
  {
    submit,
    poll,
    onCallback,
    cancel,
    verify,
    pollMs = POLL_MS,
    maxPollMs = Math.max(pollMs, MAX_POLL_MS),
  }: JobOptions & VerifyJob,
  timeoutMs: number,
): Pick<Tool, 'execute' | 'resume' | 'verify' | 'cancel' | 'takesCallbacks'> {
  const pauseAfter = (waitedMs: number): number | undefined =>
    poll && Math.min(Math.max(pollMs, waitedMs * BACKOFF), maxPollMs)

  const follow = (handle: unknown, context: ToolContext): unknown =>
    context.suspend({ state: { handle: (handle ?? null) as Json }, afterMs: pauseAfter(0), timeoutMs })

  async function execute(prepared: unknown, context: ToolContext): Promise<unknown> {
    return follow(await submit?.(prepared, context), context)
  }

  async function verifySubmit(input: unknown, context: ToolContext): Promise<Verification | undefined> {
    const found = (await verify?.(input, context)) ?? undefined
    if (found?.happened !== true || 'output' in found) return found
    return { happened: true, output: follow('handle' in found ? found.handle : undefined, context) }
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
    ...(verify && { verify: verifySubmit }),
    ...(cancel && { cancel: (state, context) => cancel((state as JobState).handle, context) }),
    ...(onCallback && { takesCallbacks: true }),
  }
}
