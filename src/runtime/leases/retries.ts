// A worker that dies cannot say which of its threads killed it. So each retry after a crash is counted in the store
// before the thread is loaded, and the count is cleared when the thread moves on. Threads that crash again are retried
// one at a time, which leaves only the guilty thread to use up its retries.

import { ToolyardError } from '../../core/errors.js'
import type { JournalEvent } from '../../core/events/index.js'
import { LIMITS } from '../../core/limits.js'
import { isProgress, SET_ASIDE_STEPS, unloadableSteps } from '../../core/next/crashes.js'
import { type ThreadState, unfinishedRoots } from '../../core/state.js'
import type { Lease } from '../../core/store/journal.js'
import { sleep, systemClock } from '../../support/clock.js'
import type { Dependencies } from '../dependencies.js'
import type { ThreadSlot } from '../limits/thread-slot.js'
import type { OpenThread } from '../thread.js'

/** The number of the last retry that runs the thread's work. The next only fails its run. */
const LAST = LIMITS.crashes - 1
/** The count of a thread that killed its worker even when it was only loaded. */
const UNLOADABLE = LIMITS.crashes + 1

/** How long the second retry, the third and any later one keep the next suspect waiting. */
const ALONE_MS = [500, 5000]
const LONGEST_ALONE_MS = 30_000

/** One try at a thread whose last worker died. */
export class Retry {
  readonly #deps: Dependencies
  readonly #lease: Lease
  #number: number
  readonly #over = new AbortController()
  #counting: Promise<void> | undefined

  constructor(deps: Dependencies, lease: Lease) {
    this.#deps = deps
    this.#lease = lease
    const { retries = 0, isTakeover } = lease
    // New input earns a thread that could not be loaded one more try, as the workers may have more memory now.
    this.#number = retries >= UNLOADABLE && !isTakeover ? LAST : retries + 1
  }

  /** Waits for its turn, and counts itself. Resolves to false if the thread must not be loaded. */
  async begin(slot: ThreadSlot): Promise<boolean> {
    if (this.#number > UNLOADABLE) return false
    if (this.#number > 1) {
      void slot.begin()
      await slot.whileWaiting(() => this.#takeTurn()).finally(() => slot.end())
    }
    await this.#count(this.#number)
    slot.onWait = () => void this.end()
    return true
  }

  /** Fails the thread's run if it has no retry left. */
  async onLoaded(thread: OpenThread): Promise<void> {
    const { retries, retrySeq = 0 } = this.#lease
    // The last worker may have died between the thread's progress and the clearing of its count.
    const since = retries ? await this.#deps.journal.read(thread.id, retrySeq) : []
    if (since.some((event) => isProgress(thread.committed, event))) {
      this.#number = 1
      await this.#count(1)
    }
    if (this.#number <= LAST || thread.state.isTooNew) return
    await Promise.all(SET_ASIDE_STEPS.map((decide) => thread.write(decide, { lease: this.#lease })))
    const message = `Thread "${thread.id}" was set aside: its worker died ${LIMITS.crashes} times in a row.`
    this.#deps.onError(new ToolyardError('crashed', message))
    await this.end()
  }

  onCommit(state: ThreadState, events: readonly JournalEvent[]): void {
    if (!this.#over.signal.aborted && events.some((event) => isProgress(state, event))) void this.end()
  }

  /** Clears the count, because the thread has moved on, only waits, or is about to be released. It never rejects. */
  async end(): Promise<void> {
    if (!this.#over.signal.aborted) {
      if (this.#counting) this.#count(0).catch(() => {})
      this.#over.abort()
    }
    await this.#counting?.catch(() => {})
  }

  #count(retries: number): Promise<void> {
    const write = (): Promise<void> => this.#deps.journal.countRetries(this.#lease, retries)
    this.#counting = this.#counting?.then(write, write) ?? write()
    return this.#counting
  }

  async #takeTurn(): Promise<void> {
    const { closing } = this.#deps
    const { turns, underWay } = this.#deps.suspects
    await turns.acquire({ signal: closing })
    if (this.#number === LAST) await this.#awaitCalm()
    const over = new Promise<void>((resolve) => this.#over.signal.addEventListener('abort', () => resolve()))
    underWay.add(over)
    void over.then(() => underWay.delete(over))
    void this.#keepTurn(over)
    closing.throwIfAborted()
  }

  /** A worker that dies before it has loaded the thread is dying of something else, so the count starts again. */
  async #awaitCalm(): Promise<void> {
    const { closing, suspects } = this.#deps
    await orAfter(LONGEST_ALONE_MS, Promise.all(suspects.underWay), closing)
    await this.#count(1).catch(() => {})
    await sleep(systemClock, LIMITS.crashFreeMs, closing).catch(() => {})
  }

  /** A slow thread must not hold up the other suspects. Once it has company, a crash is not its last. */
  async #keepTurn(over: Promise<void>): Promise<void> {
    const { signal } = this.#over
    const { turns } = this.#deps.suspects
    const aloneMs = ALONE_MS[this.#number - 2] ?? LONGEST_ALONE_MS
    do await orAfter(aloneMs, over, signal)
    while (!signal.aborted && !turns.hasWaiters)
    if (!signal.aborted && this.#number === LAST) await this.#count(LAST - 1).catch(() => {})
    await this.#counting?.catch(() => {})
    turns.release()
  }
}

/** No worker can end the runs of a thread that it cannot load. A node whose caller waits for them has loaded it, and can. */
export async function failIfUnloadable({ journal }: Dependencies, thread: OpenThread, lease: Lease): Promise<boolean> {
  if ((lease.retries ?? 0) < UNLOADABLE) return false
  const { committed } = thread
  const row = await journal.thread(thread.id)
  if (row?.seq !== committed.seq || row.wakeAt !== undefined) return false
  const steps = unloadableSteps(unfinishedRoots(committed).map(({ id }) => id))
  const events = (await Promise.all(steps.map((decide) => thread.write(decide, { lease })))).flat()
  // Only input that came meanwhile leaves the thread due.
  await journal.release(lease, committed.seq + events.length, undefined)
  return true
}

async function orAfter(ms: number, done: Promise<unknown>, signal: AbortSignal): Promise<void> {
  const timer = new AbortController()
  await Promise.race([done, sleep(systemClock, ms, AbortSignal.any([signal, timer.signal])).catch(() => {})])
  timer.abort()
}
