import type { ThreadView } from '../../core/instruments.js'
import { deadlineOf, waitingFor } from '../../core/next/order.js'
import type { Call } from '../../core/state.js'
import { openCalls } from '../../core/state.js'
import type { Runtime } from '../../runtime/runtime.js'
import { withContent } from '../../support/content.js'
import { copyOf } from '../../support/to-json.js'
import { cancelThread } from '../answers.js'
import type { PendingToolCall } from './types.js'

const PAGE = 500
const WATCH_MS = 1000

/** An in-memory copy of the store's pending calls, so that they can be read synchronously. */
export class PendingCalls {
  readonly #runtime: Runtime
  readonly #byThread = new Map<string, readonly Call[]>()
  /** Threads that have left the list, and whose cancellation is not stored yet. */
  readonly #clearing = new Map<string, Promise<unknown>>()
  /** Threads whose calls are not listed yet, because their stored inputs are being loaded. */
  readonly #loading = new Map<string, Promise<void>>()

  constructor(runtime: Runtime) {
    this.#runtime = runtime
  }

  /** Oldest first. */
  list(): PendingToolCall[] {
    const now = this.#runtime.deps.clock.now()
    return [...this.#byThread]
      .flatMap(([threadId, calls]) => (this.#clearing.has(threadId) ? [] : calls.map((call) => ({ threadId, call }))))
      .filter(({ call }) => (deadlineOf(call) ?? Infinity) > now)
      .sort((a, b) => a.call.proposedAt - b.call.proposedAt)
      .map(({ threadId, call }) => ({
        toolCall: { id: call.id, name: call.name, args: copyOf(call.input) },
        threadId,
        runId: call.runId,
        waitingFor: waitingFor(call) ?? 'result',
        deadline: deadlineOf(call),
      }))
  }

  note({ id, committed }: ThreadView): void {
    const calls = openCalls(committed).filter(waitingFor)
    this.#list(
      id,
      calls.filter((call) => !call.stored),
    )
    this.#loading.delete(id)
    if (!calls.some((call) => call.stored)) return
    const { journal, onError } = this.#runtime.deps
    const loading: Promise<void> = withContent(journal, (fill) => calls.map(fill)).then((filled) => {
      if (this.#loading.get(id) !== loading) return
      this.#loading.delete(id)
      this.#list(id, filled)
    }, onError)
    this.#loading.set(id, loading)
  }

  /** Passes a value on once the list has every call that was noted. */
  async listed<Value>(work: Promise<Value>): Promise<Value> {
    const value = await work
    await Promise.all(this.#loading.values())
    return value
  }

  #list(threadId: string, calls: readonly Call[]): void {
    if (calls.length > 0) this.#byThread.set(threadId, calls)
    else this.#byThread.delete(threadId)
  }

  clear(): void {
    for (const threadId of new Set(this.list().map((pending) => pending.threadId))) {
      const cancelling = cancelThread(this.#runtime, threadId, {})
        .catch(this.#runtime.deps.onError)
        .finally(() => this.#clearing.delete(threadId))
      this.#clearing.set(threadId, cancelling)
    }
  }

  /** Await this after `clear`. Otherwise a new message could be cancelled together with the old calls. */
  async cleared(): Promise<void> {
    await Promise.all(this.#clearing.values())
  }

  /** Reloads each thread whose pending calls in the store differ from the copy. */
  async load(): Promise<void> {
    const { journal, agent } = this.#runtime.deps
    const unseen = new Map<string, string>()
    for (const [threadId, calls] of this.#byThread)
      for (const call of calls) unseen.set(`${call.id} ${waitingFor(call)}`, threadId)
    const changed: string[] = []
    let cursor: string | undefined
    do {
      const page = await journal.calls({ agent, pending: true, limit: PAGE, cursor })
      for (const row of page.items) if (!unseen.delete(`${row.id} ${row.waitingFor}`)) changed.push(row.threadId)
      cursor = page.nextCursor
    } while (cursor !== undefined)
    for (const threadId of new Set([...changed, ...unseen.values()]))
      await this.listed(this.#runtime.use(threadId, async (thread) => this.note(thread)))
  }

  /** Follows what other processes do to the store, without keeping this one alive. */
  watch(pauseMs = WATCH_MS): void {
    const { closing, onError } = this.#runtime.deps
    setTimeout(async () => {
      if (closing.aborted) return
      const began = performance.now()
      await this.load().catch((error: unknown) => closing.aborted || onError(error))
      // The pause grows with the time that a load takes, so polling stays cheap however many calls wait.
      this.watch(Math.min(Math.max(WATCH_MS, 50 * (performance.now() - began)), 60 * WATCH_MS))
    }, pauseMs).unref()
  }
}
