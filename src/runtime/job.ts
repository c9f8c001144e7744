import type { Awaitable } from '../core/context.js'
import { ToolyardError } from '../core/errors.js'
import type { LiveEvent } from '../core/events/index.js'
import type { Instruments } from '../core/instruments.js'
import type { Journal } from '../core/store/journal.js'
import type { HeadStarts } from './head-starts.js'
import type { Scope } from './locate.js'
import type { Decide, OpenThread } from './thread.js'

/** What a task may use of the driver that runs it. */
export interface Desk extends Scope {
  readonly thread: OpenThread
  readonly journal: Journal
  readonly instruments: Instruments
  readonly headStarts: HeadStarts
  onError(error: unknown): void
  /** Writes under the lease, and resolves to whether anything was committed. */
  write(decide: Decide, sync?: boolean): Promise<boolean>
  publish(event: LiveEvent): void
  /** Whether there is still time to leave this call or run to a worker that has its code. */
  mayLeave(id: string): boolean
  /** Puts off a call's next wake without writing anything. */
  snooze(callId: string, until: number): void
}

export const UNWANTED = new ToolyardError(
  'closed',
  'This work is no longer wanted: it was cancelled, or the agent closed.',
)

export class TimeLimit extends ToolyardError {
  constructor(what: string, ms: number) {
    super('timeout', `${what} took longer than ${ms} ms.`)
  }
}

/** One task under way. */
export class Job {
  readonly desk: Desk
  readonly #revision: number
  readonly #controller = new AbortController()
  #aborted = false
  #interrupt: ((reason: unknown) => void) | undefined

  constructor(desk: Desk) {
    this.desk = desk
    this.#revision = desk.thread.revision
  }

  /** False if the events that it was planned on may have been taken back, because another writer got in first. */
  get isFounded(): boolean {
    return this.#revision === this.desk.thread.revision
  }

  /** Waits until the events that it was planned on are durable, and says whether they stood. */
  async confirm(): Promise<boolean> {
    await this.desk.write(() => [])
    return this.isFounded && !this.#aborted
  }

  get aborted(): boolean {
    return this.#aborted
  }

  /** Node makes it on first use, which most calls are spared. */
  get signal(): AbortSignal {
    return this.#controller.signal
  }

  abort(reason: unknown): void {
    this.#aborted = true
    this.#interrupt?.(reason)
    this.#controller.abort(reason)
  }

  /** Runs a user's code, and stops waiting at the limit or at an abort even if that code ignores the signal. */
  within<Value>(ms: number, what: string, work: () => Awaitable<Value>): Promise<Value> {
    if (this.#aborted) return Promise.reject(this.signal.reason)
    return new Promise((resolve, reject) => {
      const cancelTimer = this.desk.clock.after(ms, () => this.abort(new TimeLimit(what, ms)))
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
