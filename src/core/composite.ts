// What the function of a composite tool is given to make calls with.

import type { Awaitable } from './context.js'
import type { Outcome } from './events/call.js'

/** What an inner call throws when it does not end `ok`. */
export class CallError extends Error {
  override readonly name = 'CallError'
  readonly toolCallId: string
  readonly toolName: string
  readonly outcome: Outcome

  /** @internal */
  constructor(call: { readonly id: string; readonly name: string }, outcome: Outcome, message: string) {
    super(`${call.name}: ${message}`)
    this.toolCallId = call.id
    this.toolName = call.name
    this.outcome = outcome
  }
}

/** `Tool` is a parameter only because a tool's own type refers to this one. */
export interface InnerCalls<Tool> {
  /** The tools that this caller may use, with those of the toolsets. */
  readonly offered: ReadonlyMap<string, Tool>
  /** Calls a tool by name, and gives its output. Throws a `CallError` unless the call ends `ok`. */
  call(name: string, input?: unknown): Promise<unknown>
  /** Records what `produce` returns, as JSON. When the function runs again, it gets the recorded value. */
  once<Value>(name: string, produce: () => Awaitable<Value>): Promise<Value>
  /** A pause that outlasts a restart. A long one holds no process. */
  sleep(ms: number): Promise<void>
  /**
   * Aborted when this run of the function is over, as when it is put aside during a wait. Promises that are still
   * pending then never settle, so release here whatever the function holds.
   */
  readonly abortSignal: AbortSignal
  /** @internal Keeps the function from being put aside while it works on another thread, until the result is called. */
  keepAlive(): () => void
}
