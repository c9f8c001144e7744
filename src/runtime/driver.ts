import type { Clock } from '../core/clock.js'
import type { Definition } from '../core/definition.js'
import { failureOf, isStoreFault } from '../core/errors.js'
import type { LiveEvent } from '../core/events/index.js'
import type { Warning } from '../core/events/run.js'
import type { Instruments } from '../core/instruments.js'
import { LIMITS } from '../core/limits.js'
import { CALL_ENDED, endRun, failCall } from '../core/next/endings.js'
import { next, type Plan, recover, type Task } from '../core/next/index.js'
import { deadlineOf, isStalled } from '../core/next/order.js'
import { worksInBackground } from '../core/result.js'
import { activeRun, openCall, rootRun } from '../core/state.js'
import { dueAtOnce, type Journal, type Lease } from '../core/store/journal.js'
import { soon } from '../support/soon.js'
import { countTask } from './blocking.js'
import { startCall, wakeCall } from './execute.js'
import type { Feed } from './following/feed.js'
import { HeadStarts } from './head-starts.js'
import { type Desk, Job, UNWANTED } from './job.js'
import { MissingCode } from './locate.js'
import { throughOutage } from './outage.js'
import { pollAgain } from './suspend.js'
import type { Decide, Observer, OpenThread } from './thread.js'
import { takeTurn } from './turn.js'
import { withdrawCall } from './withdraw.js'

/** A wait shorter than this is sat out under the lease, which costs less than loading the thread again. */
const LINGER_MS = 1000

const PERFORM = { turn: takeTurn, start: startCall, wake: wakeCall, withdraw: withdrawCall }

export interface DriverHost
  extends Pick<Desk, 'clock' | 'definition' | 'journal' | 'instruments' | 'onError' | 'ports' | 'resources'> {
  readonly feed: Feed
}

/** Where a thread was left: the last event seen, and when it next needs a worker. */
export interface Rest {
  readonly seq: number
  readonly wakeAt: number | undefined
  /** It has work that only a worker with other code can do. */
  readonly isLeft?: boolean
}

/** The loop: ask the rules what is next, do it, write what came of it, until there is nothing to do. */
export class Driver implements Desk, Observer {
  readonly thread: OpenThread
  readonly clock: Clock
  readonly definition: Definition
  readonly journal: Journal
  readonly instruments: Instruments
  readonly onError: (error: unknown) => void
  readonly ports: Desk['ports']
  readonly resources: Desk['resources']
  readonly headStarts = new HeadStarts()
  readonly #feed: Feed
  readonly #lease: Lease
  readonly #jobs = new Map<string, Job & { readonly type: Task['type'] }>()
  readonly #snoozed = new Map<string, number>()
  readonly #left = new Set<string>()
  readonly #leftSince: number | undefined
  #phase: 'driving' | 'draining' | 'stopped' = 'driving'
  #stepQueued = false
  #cancelTimer: (() => void) | undefined
  #finish: (rest: Rest) => void = () => {}
  #fail: (error: unknown) => void = () => {}

  /** `leftSince` is when this worker first left the thread to others. It is absent if there can be no others. */
  constructor(thread: OpenThread, lease: Lease, host: DriverHost, leftSince: number | undefined) {
    this.#leftSince = leftSince
    this.thread = thread
    this.clock = host.clock
    this.definition = host.definition
    this.journal = host.journal
    this.instruments = host.instruments
    this.onError = host.onError
    this.ports = host.ports
    this.resources = host.resources
    this.#feed = host.feed
    this.#lease = lease
  }

  /** Rejects if the lease is lost or the store refuses a write. */
  run(): Promise<Rest> {
    return new Promise((resolve, reject) => {
      this.#finish = resolve
      this.#fail = reject
      this.thread.observers.add(this)
      void this.write((state, now) => (state.isTooNew ? [] : recover(state, now)))
      this.#queueStep()
    })
  }

  onChange(): void {
    this.#queueStep()
  }

  /** Starts nothing more, and stops all but the running writes, which could not be repeated, and announcements. */
  drain(): void {
    if (this.#phase === 'driving') this.#phase = 'draining'
    this.#queueStep()
  }

  stop(reason: unknown): void {
    this.#halt(reason)
    this.#fail(reason)
  }

  write(decide: Decide, sync?: boolean): Promise<boolean> {
    if (this.#phase === 'stopped') return Promise.resolve(false)
    return this.thread.write(decide, { lease: this.#lease, sync }).then(
      (events) => events.length > 0,
      (error: unknown) => {
        this.stop(error)
        return false
      },
    )
  }

  publish(event: LiveEvent): void {
    this.#feed.publishLive(this.thread.id, event)
  }

  warn(runId: string, warning: Warning): void {
    void this.write((state) => {
      const isNew = activeRun(state, runId)?.warnings.every(({ message }) => message !== warning.message)
      return isNew ? [{ type: 'run.warned', runId, ...warning }] : []
    })
  }

  mayLeave(id: string): boolean {
    if (this.#leftSince === undefined) return false
    // A poll that finds nothing new writes nothing, so another worker may be looking after the call unseen.
    const call = openCall(this.thread.state, id)
    const since = Math.max(this.#leftSince, (call && deadlineOf(call)) ?? 0)
    return this.clock.now() < since + LIMITS.missingToolMs
  }

  snooze(callId: string, until: number): void {
    this.#snoozed.set(callId, until)
  }

  #queueStep(): void {
    if (this.#stepQueued) return
    this.#stepQueued = true
    soon(() => {
      try {
        this.#step()
      } catch (error) {
        this.stop(error)
      }
    })
  }

  #step(): void {
    this.#stepQueued = false
    if (this.#phase === 'stopped') return
    const now = this.clock.now()
    const { isTooNew } = this.thread.state
    const plan: Plan = isTooNew ? { events: [], tasks: [] } : next(this.thread.state, now)
    if (plan.events.length > 0) {
      void this.write((state, at) => next(state, at).events)
      this.#queueStep()
      return
    }
    this.#abortUnwanted()
    let wakeAt = plan.deadline
    let isLeft = isTooNew === true
    for (const task of plan.tasks) {
      isLeft ||= this.#left.has(task.id)
      if (this.#jobs.has(task.id) || this.#left.has(task.id)) continue
      const at = this.#timeOf(task)
      if (at <= now && this.#phase === 'driving') void this.#perform(task)
      else wakeAt = Math.min(at, wakeAt ?? at)
    }
    this.#cancelTimer?.()
    if (this.#jobs.size === 0 && (isLeft || !this.#lingers(wakeAt, now))) void this.#rest(wakeAt, isLeft)
    else if (wakeAt !== undefined && this.#phase === 'driving') {
      this.#cancelTimer = this.clock.after(wakeAt - now, () => this.#queueStep())
    }
  }

  async #perform({ type, id }: Task): Promise<void> {
    const job = Object.assign(new Job(this), { type })
    this.#jobs.set(id, job)
    countTask()
    let outcome: Decide | undefined
    try {
      outcome = await throughOutage(job, () => PERFORM[type](job, id))
    } catch (error) {
      if (error instanceof MissingCode && this.mayLeave(id)) this.#left.add(id)
      else if (isStoreFault(error) && this.#jobs.get(id) === job) this.stop(error)
      else outcome = blame(this, id, error)
    }
    if (this.#jobs.get(id) !== job) return
    this.#jobs.delete(id)
    if (outcome) void this.write(outcome, this.#suspendsWrite(id, outcome))
    this.#queueStep()
  }

  /** Such a commit is synced: it holds what cannot be had again, such as the handle of a job. */
  #suspendsWrite(id: string, outcome: Decide): boolean {
    const { state } = this.thread
    if (openCall(state, id)?.placement?.effect !== 'write') return false
    return outcome(state, this.clock.now()).some(({ type }) => type === 'call.suspended')
  }

  #timeOf({ type, id, at }: Task): number {
    return type === 'wake' && !openCall(this.thread.state, id)?.woken ? Math.max(at, this.#snoozed.get(id) ?? at) : at
  }

  #abortUnwanted(): void {
    const { state } = this.thread
    for (const [id, job] of this.#jobs) {
      const call = openCall(state, id)
      const writing = call?.placement?.client || (call?.state === 'running' && call.placement?.effect === 'write')
      // Withdrawing is short, and saves the cost of a job that nobody wants.
      if (job.type === 'withdraw' || (this.#phase === 'draining' ? writing : (call ?? activeRun(state, id)))) continue
      this.#jobs.delete(id)
      job.abort((call ?? activeRun(state, id)) ? UNWANTED : CALL_ENDED)
    }
    this.headStarts.keepOnly((call) => this.#jobs.has(call.runId) || openCall(state, call.id) !== undefined)
  }

  /** Someone here who waits for the run keeps it in memory anyway, so its timers are kept here too. */
  #lingers(wakeAt: number | undefined, now: number): boolean {
    const { state, observers } = this.thread
    const root = rootRun(state)
    const moving = (root && !isStalled(state, root)) || worksInBackground(state)
    if (this.#phase !== 'driving' || wakeAt === undefined || !moving) return false
    return wakeAt - now < LINGER_MS || observers.size > 1
  }

  async #rest(wakeAt: number | undefined, isLeft: boolean): Promise<void> {
    const { state } = this.thread
    await this.write(() => [])
    if (this.#phase === 'stopped' || this.thread.state !== state || this.#jobs.size > 0) return
    const interrupted = state.open.some((call) => call.state === 'running')
    this.#halt(undefined)
    this.#finish({ seq: state.seq, wakeAt: interrupted || isLeft ? dueAtOnce(this.clock.now()) : wakeAt, isLeft })
  }

  #halt(reason: unknown): void {
    this.#phase = 'stopped'
    this.thread.observers.delete(this)
    this.#cancelTimer?.()
    for (const job of this.#jobs.values()) job.abort(reason)
    this.#jobs.clear()
    this.headStarts.keepOnly(() => false)
  }
}

/** An error that a task did not expect fails its run or its call, and nothing else. */
function blame(desk: Desk, id: string, error: unknown): Decide {
  const { conceal } = desk.definition
  const failure = failureOf(error)
  // The model reads a call's error, and a toolset's may quote an address or an exception.
  const { message } = (failure.code === 'toolset-failed' && conceal?.(failure)) || failure
  const waiting = openCall(desk.thread.state, id)
  const again = waiting?.wait && !(error instanceof MissingCode) && pollAgain(desk, waiting, undefined, message)
  return (state) => {
    const run = activeRun(state, id)
    if (run) return endRun(state, run, { status: 'failed', error: failure })
    const call = openCall(state, id)
    if (!call) return []
    return again ? [again] : failCall(state, call, message)
  }
}
