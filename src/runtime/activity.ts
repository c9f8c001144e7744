import type { Awaitable } from '../core/context.js'
import { ToolyardError } from '../core/errors.js'
import type { LiveEvent } from '../core/events/index.js'
import type { Warning } from '../core/events/run.js'
import { activeRun } from '../core/state.js'
import type { Lease } from '../core/store/journal.js'
import { LoadedContent } from './content/loaded.js'
import type { Dependencies } from './dependencies.js'
import type { Hold } from './hold.js'
import type { ThreadSlot } from './limits/thread-slot.js'
import { TimeLimit } from './limits/timed.js'
import type { ResolvedTool, ThreadContext } from './resolve.js'
import type { OpenThread } from './thread.js'
import type { Decide, WriteOptions } from './writes.js'

/** What an activity returns for the driver to write. */
export interface Commit {
  readonly decide: Decide
  /** The events hold what cannot be had again, such as the handle of an outside job. */
  readonly sync?: boolean
  /** The events are the result of a quick call that is safe to repeat. */
  readonly mayWait?: boolean
  /** When to wake the call next. A poll that found nothing new writes no event to say so. */
  readonly wakeAt?: number
  /** Called if the events will never be written, because the call or the run ended first. It never rejects. */
  discard?(): Promise<void>
}

/** What admission found out about a call, so that the same driver does not work it out again. */
export interface Admitted extends ResolvedTool {
  /** What the tool's schema made of the input. The first attempt takes it, as a tool may change its input. */
  parsed?: { readonly value: unknown }
  /** The attempt that began while the model was still writing. */
  early?: { readonly activity: Activity; readonly commit: Promise<Commit | undefined> }
}

/** What the activities of one driver share. */
export interface Drive {
  readonly deps: Dependencies
  readonly thread: OpenThread
  readonly lease: Lease
  readonly slot: ThreadSlot
  /** By call id. */
  readonly admitted: Map<string, Admitted>
  /** Writes under the lease, and resolves to whether any event was committed. */
  write(decide: Decide, options?: Omit<WriteOptions, 'lease'>): Promise<boolean>
}

export const UNWANTED = new ToolyardError(
  'closed',
  'This work is no longer wanted: it was cancelled, or the agent closed.',
)

/** One piece of work with effects that the driver has started: a turn, or one attempt at a call. */
export class Activity implements Drive, ThreadContext {
  readonly deps: Dependencies
  readonly thread: OpenThread
  readonly lease: Lease
  readonly slot: ThreadSlot
  readonly admitted: Drive['admitted']
  readonly write: Drive['write']
  readonly content: LoadedContent
  readonly #revision: number
  readonly #controller = new AbortController()
  #aborted = false
  #wentAhead = false
  #hold: Hold | undefined
  #interrupt: ((reason: unknown) => void) | undefined

  constructor({ deps, thread, lease, slot, admitted, write }: Drive, content?: LoadedContent) {
    this.deps = deps
    this.thread = thread
    this.lease = lease
    this.slot = slot
    this.admitted = admitted
    this.write = write
    this.content = content ?? new LoadedContent(this)
    this.#revision = thread.revision
  }

  /** Whether the uncommitted events that it began from were rolled back, because another writer committed first. */
  get isStale(): boolean {
    return this.#revision !== this.thread.revision
  }

  /** Waits until the events that it began from are committed. Resolves to false if it must not go on. */
  async confirm(): Promise<boolean> {
    await this.write(() => [])
    return !this.isStale && !this.#aborted
  }

  /**
   * Adds events to the commit of those that it began from, and resolves to false if it must not go on. It goes ahead of
   * results that wait for the next commit, so what it writes later must check `isVoid`.
   */
  async goAheadWith(decide: Decide): Promise<boolean> {
    this.thread.stopExpecting(this)
    if (this.#wentAhead) return this.write(decide)
    if (this.isStale) return false
    this.#hold = this.thread.hold
    if (this.#hold) void this.write(decide, { mayWait: true })
    this.#wentAhead =
      this.#hold !== undefined || (await this.write((...given) => (this.isStale ? [] : decide(...given))))
    return this.#wentAhead
  }

  /** Whether it began from events that will never be committed. */
  get isVoid(): boolean {
    return this.#wentAhead ? this.#hold?.status === 'lost' : this.isStale
  }

  get aborted(): boolean {
    return this.#aborted
  }

  /** Node makes the signal on first use, so most calls never pay for one. */
  get signal(): AbortSignal {
    return this.#controller.signal
  }

  abort(reason: unknown): void {
    this.#aborted = true
    this.#interrupt?.(reason)
    this.#controller.abort(reason)
  }

  publish(event: LiveEvent): void {
    if (this.#hold?.status === 'waiting') this.#hold.deltas.push(event)
    else if (this.#hold?.status !== 'lost') this.deps.feed.publishLive(this.thread.id, event)
  }

  warn(runId: string, warning: Warning): void {
    void this.write((state) => {
      const isNew = activeRun(state, runId)?.warnings.every(({ message }) => message !== warning.message)
      return isNew ? [{ type: 'run.warned', runId, ...warning }] : []
    })
  }

  /** Runs a user's code, and stops waiting at the limit or at an abort even if that code ignores the signal. */
  within<Value>(ms: number, what: string, work: () => Awaitable<Value>): Promise<Value> {
    if (this.#aborted) return Promise.reject(this.signal.reason)
    return new Promise((resolve, reject) => {
      const cancelTimer = this.deps.clock.after(ms, () => this.abort(new TimeLimit(what, ms)))
      const fail = (error: unknown): void => {
        cancelTimer()
        reject(error)
      }
      this.#interrupt = fail
      try {
        Promise.resolve(work()).then((value) => {
          cancelTimer()
          resolve(value)
        }, fail)
      } catch (error) {
        fail(error)
      }
    })
  }
}
