import { setMaxListeners } from 'node:events'
import type { Clock } from '../core/clock.js'
import type { Definition } from '../core/definition.js'
import { type Failure, failureOf, isOutage, ToolyardError } from '../core/errors.js'
import type { Instruments } from '../core/instruments.js'
import { LIMITS } from '../core/limits.js'
import { endRoots } from '../core/next/endings.js'
import { backoffMs } from '../core/retry.js'
import type { Scheduler, Worker } from '../core/scheduler.js'
import { unfinishedRoots } from '../core/state.js'
import type { Store } from '../core/store/index.js'
import { dueAtOnce, type Journal, type Lease } from '../core/store/journal.js'
import { Driver } from './driver.js'
import type { Feed } from './following/feed.js'
import { Leases } from './leases.js'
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
  readonly #leases: Leases
  readonly #roomCheck: NodeJS.Timeout | undefined
  readonly #scheduler: Scheduler
  readonly #closer = new AbortController()
  readonly closing: AbortSignal = this.#closer.signal
  readonly #open = new Map<string, Opened>()
  readonly #drives = new Map<string, Drive>()
  /** Runs that were reported as failed when the store could not record it. They end as soon as it can. */
  readonly #doomed = new Map<string, Doom>()
  /** How many drives in a row have failed, for each thread whose last one did. */
  readonly #failures = new Map<string, number>()
  /** Threads that were left to workers with other code: at which event and since when, and when to look again. */
  readonly #left = new Map<string, { seq: number; since: number; times: number; lookAt: number }>()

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
    this.#leases = new Leases(this.journal, options.leaseMs)
    if (options.store.shared) this.#roomCheck = setInterval(() => void this.#checkRoom(), LIMITS.storeFullMs).unref()
    setMaxListeners(0, this.closing)
    this.#scheduler = options.startScheduler(this)
  }

  get load(): number {
    return this.#drives.size
  }

  isDriving(threadId: string): boolean {
    return this.#drives.has(threadId)
  }

  async due(limit: number): Promise<string[]> {
    const due = await this.#leases.due(this.agent, this.clock.now(), limit + this.#left.size)
    return due.filter((id) => (this.#left.get(id)?.lookAt ?? 0) <= performance.now()).slice(0, limit)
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
    clearInterval(this.#roomCheck)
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
        const lease = await this.#leases.claim(threadId)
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
    const letGo = this.#leases.hold(lease, () => drive.driver?.stop(FENCED))
    let entry: Opened | undefined
    try {
      entry = this.#enter(lease.threadId)
      const { thread } = entry
      await this.#freshen(thread)
      this.closing.throwIfAborted()
      // An old job may name a thread that was deleted, and then made anew by another agent.
      const left = this.#left.get(thread.id)
      const since = left?.seq === thread.state.seq ? left.since : this.clock.now()
      const leftSince = this.#options.store.shared ? since : undefined
      drive.driver = thread.agent === this.agent ? new Driver(thread, lease, this, leftSince) : undefined
      const rest = await drive.driver?.run()
      if (rest?.isLeft) this.#leaveToOthers(thread)
      else this.#left.delete(thread.id)
      await this.journal.release(lease, rest?.seq ?? 0, rest?.wakeAt)
      this.#failures.delete(lease.threadId)
    } catch (error) {
      // Callers on other nodes learn of it from the journal, as soon as there is room.
      if (entry && failureOf(error).code === 'store-full') this.#doom(entry.thread, error)
      await this.#releaseFailed(lease, error).catch(() => {})
      throw error
    } finally {
      if (entry) this.#leave(entry)
      letGo()
    }
  }

  #leaveToOthers({ id, state: { seq, isTooNew } }: OpenThread): void {
    const before = this.#left.get(id)
    const { since, times } = before?.seq === seq ? before : { since: this.clock.now(), times: 0 }
    if (this.#left.size >= REMEMBERED_FAILURES) this.#left.clear()
    const lookAt = performance.now() + backoffMs(times, Math.random(), FIRST_REST_MS)
    this.#left.set(id, { seq, since, times: times + 1, lookAt })
    if (before) return
    const why = isTooNew ? 'a newer release has written to it' : 'it needs a tool that this process does not have'
    this.onError(new ToolyardError('unavailable', `Thread "${id}" is left to other workers: ${why}.`))
  }

  /** A worker that can write nothing cannot say so. So a caller who waits for one tries a small write itself. */
  async #checkRoom(): Promise<void> {
    for (const { thread } of [...this.#open.values()]) {
      if (thread.observers.size === 0 || this.isDriving(thread.id)) continue
      try {
        const lease = await this.journal.claim(thread.id, this.#options.leaseMs, LONGEST_REST_MS)
        if (lease) await this.journal.release(lease, 0, undefined)
      } catch (error) {
        if (failureOf(error).code !== 'store-full') return
        this.#report(thread.id, error)
      }
    }
  }

  /** The next worker need not wait for the lease to lapse. But a thread that keeps failing rests, longer each time. */
  async #releaseFailed(lease: Lease, error: unknown): Promise<void> {
    const { threadId } = lease
    const blameless = error === FENCED || this.closing.aborted || isOutage(error)
    const before = blameless ? 0 : (this.#failures.get(threadId) ?? 0)
    if (this.#failures.size >= REMEMBERED_FAILURES) this.#failures.clear()
    if (!blameless) this.#failures.set(threadId, before + 1)
    if (before === 0) return this.journal.release(lease, 0, dueAtOnce(this.clock.now()))
    const restMs = backoffMs(before - 1, 1, FIRST_REST_MS, LONGEST_REST_MS)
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
    this.#doom(thread, error)
    for (const observer of thread.observers) observer.onFailure?.(error)
  }

  #doom({ id, committed }: OpenThread, error: unknown): void {
    this.#doomed.set(id, { runIds: unfinishedRoots(committed).map((run) => run.id), error: failureOf(error) })
  }
}
