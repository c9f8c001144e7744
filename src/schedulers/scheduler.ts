import type { Scheduler, Slot, Worker } from '../core/scheduler.js'
import { Semaphore } from '../support/semaphore.js'
import type { Broker } from './broker.js'
import { JobQueue } from './job-queue.js'
import { startSweeping } from './sweep.js'

export const DEFAULT_CONCURRENCY = 100
const BATCH = 100
/** Without a `concurrency`, the sweep starts no more threads while this many are running. */
const MAX_SWEEP_LOAD = 2000
/** How many of each owner's due threads a full worker lines up for its slots. */
const THREADS_PER_OWNER = 8
/** Finding them reads the whole backlog, so the pause between two searches grows with the time that one takes. */
const LINE_UP_PAUSE = { leastMs: 250, mostMs: 2500, factor: 20 }
/** A job does not say whose thread it names, so all jobs share one turn. */
const JOBS = Symbol('jobs')

interface SchedulerOptions {
  readonly broker?: Broker
  /** Whether this process drives threads, and how many at once. */
  readonly worker: boolean | { readonly concurrency?: number }
  readonly leaseMs: number
  readonly onError: (error: unknown) => void
}

export function startScheduler(worker: Worker, options: SchedulerOptions): Scheduler {
  if (options.worker) return new WorkerScheduler(worker, options)
  const jobs = options.broker && new JobQueue(options.broker, worker.agent, undefined, options.onError)
  return { advance: async (threadId) => jobs?.add(threadId), close: async () => jobs?.close() }
}

/** Runs threads up to its concurrency. They come from this process's own input, from the queue and from the sweep. */
class WorkerScheduler implements Scheduler {
  readonly #worker: Worker
  readonly #slots: Semaphore
  /** Without a limit, this process's own input never waits for a slot. */
  readonly #isLimited: boolean
  readonly #jobs: JobQueue | undefined
  readonly #stopSweeping: () => Promise<void>
  readonly #running = new Set<Promise<boolean>>()
  /** What the last sweep put in the queue. */
  #enqueued = new Set<string>()
  readonly #linedUp = new Set<string>()
  #nextLineUp = 0
  #failing = false
  #closed = false

  constructor(worker: Worker, { broker, worker: role, leaseMs, onError }: SchedulerOptions) {
    const given = typeof role === 'object' ? role.concurrency : undefined
    const concurrency = given ?? DEFAULT_CONCURRENCY
    this.#worker = worker
    this.#isLimited = broker !== undefined || given !== undefined
    this.#slots = new Semaphore(this.#isLimited ? concurrency : MAX_SWEEP_LOAD)
    const perform = (threadId: string): Promise<void> => this.#perform(threadId)
    this.#jobs = broker && new JobQueue(broker, worker.agent, { concurrency, leaseMs, perform }, onError)
    this.#stopSweeping = startSweeping(() => this.#sweep(), leaseMs, onError)
  }

  async advance(threadId: string): Promise<void> {
    if (this.#isLimited && this.#slots.free <= 0 && !this.#worker.isDriving(threadId)) return this.#jobs?.add(threadId)
    this.#slots.take()
    return this.#drive(threadId)
  }

  async close(): Promise<void> {
    this.#closed = true
    await Promise.all([this.#stopSweeping(), this.#jobs?.pause(), ...this.#running])
    await this.#jobs?.close()
  }

  /** The caller has taken a slot for the thread. */
  async #drive(threadId: string, onRelease?: () => void): Promise<void> {
    const slots = this.#slots
    const slot: Slot = {
      release() {
        slots.release()
        onRelease?.()
      },
      acquire: async (owner) => (this.#isLimited ? slots.acquire({ owner }) : slots.take()),
    }
    if (this.#closed) return slot.release()
    const driving = this.#worker.drive(threadId, slot)
    this.#running.add(driving)
    if (!(await driving)) this.#failing = true
    this.#running.delete(driving)
  }

  /** The job ends when its thread gives up the slot, so a thread that waits for a limit holds none of BullMQ's either. */
  async #perform(threadId: string): Promise<void> {
    if (this.#worker.isDriving(threadId)) this.#slots.take()
    else await this.#slots.acquire({ owner: JOBS })
    await new Promise<void>((resolve) => void this.#drive(threadId, resolve))
  }

  /** Finds threads that are due after a crash, a deadline or a lost job. Returns whether to sweep again at once. */
  async #sweep(): Promise<boolean> {
    const slots = this.#slots
    const jobs = this.#jobs?.isUp ? this.#jobs : undefined
    const limit = jobs ? BATCH : Math.min(BATCH, slots.free)
    const due = limit > 0 ? await this.#worker.due(limit) : []
    // A thread that the last sweep queued and that is still due is run directly.
    const undelivered = this.#enqueued
    this.#enqueued = new Set()
    for (const threadId of due) {
      if (slots.free > 0 && (!jobs || undelivered.has(threadId))) void this.advance(threadId)
      else this.#enqueued.add(threadId)
    }
    // Each job goes to the front of the queue, so the most overdue thread is added last.
    for (const threadId of [...this.#enqueued].reverse()) jobs?.add(threadId, true)
    const hurry = !jobs && (limit <= 0 || (due.length === limit && !this.#failing))
    this.#failing = false
    if (slots.free <= 0 || due.length === limit) await this.#lineUp()
    return hurry
  }

  /** The sweep and the queue serve the oldest thread first. This lets other owners past one owner's backlog. */
  async #lineUp(): Promise<void> {
    const began = performance.now()
    if (began < this.#nextLineUp) return
    const { leastMs, mostMs, factor } = LINE_UP_PAUSE
    this.#nextLineUp = began + leastMs
    const due = await this.#worker.dueByOwner(THREADS_PER_OWNER, BATCH)
    this.#nextLineUp = began + Math.max(leastMs, Math.min((performance.now() - began) * factor, mostMs))
    for (const { id, owner } of due) {
      if (this.#linedUp.has(id) || this.#worker.isDriving(id)) continue
      if (this.#slots.waitersOf(owner) >= THREADS_PER_OWNER) continue
      this.#linedUp.add(id)
      void this.#slots.acquire({ owner }).then(() => {
        this.#linedUp.delete(id)
        return this.#drive(id)
      })
    }
  }
}
