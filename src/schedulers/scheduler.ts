import { setTimeout as sleep } from 'node:timers/promises'
import type { Scheduler, Worker } from '../core/scheduler.js'
import type { Broker } from './broker.js'
import { JobQueue } from './job-queue.js'
import { startSweeping } from './sweep.js'

export const DEFAULT_CONCURRENCY = 100
const BATCH = 100
/** Without a `concurrency`, the sweep starts no more threads while this many are running. */
const MAX_SWEEP_LOAD = 2000
const ROOM_POLL_MS = 10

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
  readonly #concurrency: number | undefined
  readonly #jobs: JobQueue | undefined
  readonly #stopSweeping: () => Promise<void>
  readonly #running = new Set<Promise<boolean>>()
  /** What the last sweep put in the queue. */
  #enqueued = new Set<string>()
  #failing = false
  #closed = false

  constructor(worker: Worker, { broker, worker: role, leaseMs, onError }: SchedulerOptions) {
    const given = typeof role === 'object' ? role.concurrency : undefined
    const concurrency = given ?? DEFAULT_CONCURRENCY
    this.#worker = worker
    this.#concurrency = broker ? concurrency : given
    const perform = (threadId: string): Promise<void> => this.#perform(threadId)
    this.#jobs = broker && new JobQueue(broker, worker.agent, { concurrency, leaseMs, perform }, onError)
    this.#stopSweeping = startSweeping(() => this.#sweep(), leaseMs, onError)
  }

  async advance(threadId: string): Promise<void> {
    if (this.#canTake(threadId)) return this.#drive(threadId)
    this.#jobs?.add(threadId)
  }

  async close(): Promise<void> {
    this.#closed = true
    await Promise.all([this.#stopSweeping(), this.#jobs?.pause(), ...this.#running])
    await this.#jobs?.close()
  }

  #canTake(threadId: string): boolean {
    return this.#worker.load < (this.#concurrency ?? Infinity) || this.#worker.isDriving(threadId)
  }

  async #drive(threadId: string): Promise<void> {
    if (this.#closed) return
    const driving = this.#worker.drive(threadId)
    this.#running.add(driving)
    if (!(await driving)) this.#failing = true
    this.#running.delete(driving)
  }

  /** BullMQ counts only its own jobs, so the worker may be full with threads from other sources. */
  async #perform(threadId: string): Promise<void> {
    while (!this.#closed && !this.#canTake(threadId)) await sleep(ROOM_POLL_MS)
    await this.#drive(threadId)
  }

  /** Finds threads that are due after a crash, a deadline or a lost job. Returns whether to sweep again at once. */
  async #sweep(): Promise<boolean> {
    const room = (): number => (this.#concurrency ?? MAX_SWEEP_LOAD) - this.#worker.load
    const jobs = this.#jobs?.isUp ? this.#jobs : undefined
    if (!jobs && room() <= 0) return true
    const limit = jobs ? BATCH : Math.min(BATCH, room())
    const due = await this.#worker.due(limit)
    // A thread that the last sweep queued and that is still due is run directly.
    const undelivered = this.#enqueued
    this.#enqueued = new Set()
    for (const threadId of due) {
      if (room() > 0 && (!jobs || undelivered.has(threadId))) void this.#drive(threadId)
      else this.#enqueued.add(threadId)
    }
    // Each job goes to the front of the queue, so the most overdue thread is added last.
    for (const threadId of [...this.#enqueued].reverse()) jobs?.add(threadId, true)
    const hurry = !jobs && due.length === limit && !this.#failing
    this.#failing = false
    return hurry
  }
}
