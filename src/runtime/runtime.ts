import { setMaxListeners } from 'node:events'
import type { Clock } from '../core/clock.js'
import type { Definition } from '../core/definition.js'
import { endRoots } from '../core/endings.js'
import { type Failure, failureOf, ToolyardError } from '../core/errors.js'
import type { Instruments } from '../core/instruments.js'
import type { Journal, Lease } from '../core/journal.js'
import type { Scheduler, Worker } from '../core/scheduler.js'
import { unfinishedRoots } from '../core/state.js'
import type { Store } from '../core/store.js'
import { isOutage } from './append.js'
import { Driver } from './driver.js'
import type { Feed } from './feed.js'
import { Heartbeat } from './heartbeat.js'
import type { Ports } from './locate.js'
import { Resources } from './resources.js'
import { FENCED, OpenThread } from './thread.js'

export interface RuntimeOptions {
  readonly agent: string
  readonly definition: Definition
  readonly store: Store
  readonly feed: Feed
  readonly clock: Clock
  readonly leaseMs: number
  readonly ports: Ports
  readonly instruments: Instruments
  /** Hears of failures in the background that no caller is there to see. */
  readonly onError: (error: unknown) => void
  startScheduler(worker: Worker): Scheduler
}

interface Opened {
  readonly thread: OpenThread
  users: number
  leave(): void
}

interface Drive {
  done: Promise<boolean>
  driver?: Driver
  /** Input came while it ran, perhaps too late for it to see. */
  again: boolean
}

interface Doom {
  readonly runIds: readonly string[]
  readonly error: Failure
}

const FIRST_REST_MS = 1000
const LONGEST_REST_MS = 60_000
const REMEMBERED_FAILURES = 10_000

const closedError = (): ToolyardError => new ToolyardError('closed', 'The agent is closed.')

/** One agent's threads in this process: which are open, and which are being driven. */
export class Runtime implements Worker {
  readonly agent: string
  readonly definition: Definition
  readonly journal: Journal
  readonly feed: Feed
  readonly clock: Clock
  readonly instruments: Instruments
  readonly onError: (error: unknown) => void
  readonly ports: Ports
  readonly resources = new Resources()
  readonly #options: RuntimeOptions
  readonly #heartbeat: Heartbeat
  readonly #scheduler: Scheduler
  readonly #closer = new AbortController()
  readonly closing: AbortSignal = this.#closer.signal
  readonly #open = new Map<string, Opened>()
  readonly #drives = new Map<string, Drive>()
  /** Runs that were reported as failed when the store could not record it. They end as soon as it can. */
  readonly #doomed = new Map<string, Doom>()
  /** How many drives in a row have failed, for each thread whose last one did. */
  readonly #failures = new Map<string, number>()

  constructor(options: RuntimeOptions) {
    this.#options = options
    this.agent = options.agent
    this.definition = options.definition
    this.journal = options.store.journal
    this.feed = options.feed
    this.clock = options.clock
    this.ports = options.ports
    this.instruments = options.instruments
    this.onError = options.onError
    this.#heartbeat = new Heartbeat(this.journal, options.leaseMs)
    setMaxListeners(0, this.closing)
    this.#scheduler = options.startScheduler(this)
  }

  get load(): number {
    return this.#drives.size
  }

  isDriving(threadId: string): boolean {
    return this.#drives.has(threadId)
  }

  /** Keeps the thread in memory, up to date, for as long as `work` takes. */
  async use<Value>(threadId: string, work: (thread: OpenThread) => Promise<Value>): Promise<Value> {
    const entry = this.#enter(threadId)
    try {
      await this.#freshen(entry.thread)
      return await work(entry.thread)
    } finally {
      this.#leave(entry)
    }
  }

  /** Has the thread carried on, here or by another worker. Calling it twice is harmless. It never rejects. */
  advance(threadId: string): Promise<unknown> {
    return this.#scheduler.advance(threadId)
  }

  drive(threadId: string): Promise<boolean> {
    const running = this.#drives.get(threadId)
    if (running) {
      running.again = true
      return running.done
    }
    const drive: Drive = { done: Promise.resolve(true), again: true }
    this.#drives.set(threadId, drive)
    drive.done = this.#keepDriving(threadId, drive)
    return drive.done
  }

  /** Lets running writes finish for `drainMs`, then hands every thread back for another worker to carry on. */
  async close(drainMs: number): Promise<void> {
    this.#closer.abort(closedError())
    const unscheduled = this.#scheduler.close()
    const drives = [...this.#drives.values()]
    for (const { driver } of drives) driver?.drain()
    const timer = setTimeout(() => {
      for (const { driver } of drives) driver?.stop(closedError())
    }, drainMs)
    await Promise.all(drives.map(({ done }) => done))
    clearTimeout(timer)
    const threads = [...this.#open.values()].map(({ thread }) => thread)
    await Promise.allSettled(threads.map((thread) => thread.flushed()))
    for (const { observers } of threads) for (const observer of observers) observer.onFailure?.(closedError())
    await Promise.all([this.resources.release(this.definition), unscheduled])
  }

  #enter(threadId: string): Opened {
    if (this.closing.aborted) throw closedError()
    let entry = this.#open.get(threadId)
    if (!entry) {
      const thread = new OpenThread(threadId, this)
      entry = { thread, users: 0, leave: this.feed.keepInStep(threadId, thread) }
      this.#open.set(threadId, entry)
    }
    entry.users++
    return entry
  }

  #leave(entry: Opened): void {
    if (--entry.users > 0) return
    this.#open.delete(entry.thread.id)
    entry.leave()
    entry.thread.close()
    this.instruments.onLeave?.(entry.thread)
  }

  async #freshen(thread: OpenThread): Promise<void> {
    await thread.refresh()
    const doom = this.#doomed.get(thread.id)
    if (doom) await this.#endDoomed(thread, doom)
  }

  async #keepDriving(threadId: string, drive: Drive): Promise<boolean> {
    try {
      while (drive.again && !this.closing.aborted) {
        drive.again = false
        const lease = await this.journal.claim(threadId, this.#options.leaseMs)
        if (lease) await this.#drive(lease, drive)
      }
      return true
    } catch (error) {
      this.#report(threadId, error)
      return false
    } finally {
      this.#drives.delete(threadId)
    }
  }

  async #drive(lease: Lease, drive: Drive): Promise<void> {
    const letGo = this.#heartbeat.hold(lease, () => drive.driver?.stop(FENCED))
    let entry: Opened | undefined
    try {
      entry = this.#enter(lease.threadId)
      const { thread } = entry
      await this.#freshen(thread)
      this.closing.throwIfAborted()
      // An old job may name a thread that was deleted, and then made anew by another agent.
      drive.driver = thread.agent === this.agent ? new Driver(thread, lease, this) : undefined
      const rest = await drive.driver?.run()
      await this.journal.release(lease, rest?.seq ?? 0, rest?.wakeAt)
      this.#failures.delete(lease.threadId)
    } catch (error) {
      await this.#releaseFailed(lease, error).catch(() => {})
      throw error
    } finally {
      if (entry) this.#leave(entry)
      letGo()
    }
  }

  /** The next worker need not wait for the lease to lapse. But a thread that keeps failing rests, longer each time. */
  async #releaseFailed(lease: Lease, error: unknown): Promise<void> {
    const { threadId } = lease
    const blameless = error === FENCED || this.closing.aborted || isOutage(error)
    const before = blameless ? 0 : (this.#failures.get(threadId) ?? 0)
    if (this.#failures.size >= REMEMBERED_FAILURES) this.#failures.clear()
    if (!blameless) this.#failures.set(threadId, before + 1)
    if (before === 0) return this.journal.release(lease, 0, this.clock.now())
    const restMs = Math.min(FIRST_REST_MS * 2 ** (before - 1), LONGEST_REST_MS)
    const row = await this.journal.thread(threadId)
    await this.journal.release(lease, row?.seq ?? 0, this.clock.now() + restMs)
  }

  async #endDoomed(thread: OpenThread, { runIds, error }: Doom): Promise<void> {
    await thread.write((state) => {
      const runs = unfinishedRoots(state).filter((run) => runIds.includes(run.id))
      return endRoots(state, runs, { status: 'failed', error })
    })
    this.#doomed.delete(thread.id)
  }

  /** After a take-over or an outage the run goes on later. Any other failure is final for those who wait. */
  #report(threadId: string, error: unknown): void {
    if (error === FENCED || this.closing.aborted) return
    const thread = this.#open.get(threadId)?.thread
    if (isOutage(error) || !thread?.observers.size) {
      this.onError(error)
      return
    }
    this.#doomed.set(threadId, {
      runIds: unfinishedRoots(thread.committed).map((run) => run.id),
      error: failureOf(error),
    })
    for (const observer of thread.observers) observer.onFailure?.(error)
  }
}
