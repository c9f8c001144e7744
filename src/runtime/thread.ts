import { setTimeout as sleep } from 'node:timers/promises'
import { failureOf, isOutage, ToolyardError } from '../core/errors.js'
import type { Draft, JournalEvent, LiveEvent } from '../core/events/index.js'
import { replay } from '../core/fold/index.js'
import { LIMITS } from '../core/limits.js'
import { callRow } from '../core/result.js'
import { EMPTY_THREAD, findCall, type ThreadState } from '../core/state.js'
import type { CallRow, Lease } from '../core/store/journal.js'
import type { Dependencies } from './dependencies.js'
import { Hold } from './hold.js'
import { endOfTick } from './limits/ticks.js'
import { appendOnce } from './outage.js'

/** Says what to write, given the thread as it is. It is asked again if another writer gets in first. */
export type Decide = (state: ThreadState, now: number) => readonly Draft[]

export interface WriteOptions {
  readonly lease?: Lease
  readonly sync?: boolean
  /** It may wait a moment for the next commit. See `Hold`. */
  readonly mayWait?: boolean
}

export interface Observer {
  /** `state` has changed, though perhaps not durably yet: by these events, or else in any way. */
  onChange?(events?: readonly JournalEvent[]): void
  onCommit?(events: readonly JournalEvent[]): void
  onLive?(event: LiveEvent): void
  onFailure?(error: unknown): void
}

interface Write extends WriteOptions {
  readonly decide: Decide
  readonly hold: Hold | undefined
  events: readonly JournalEvent[]
  resolve(events: readonly JournalEvent[]): void
  reject(error: unknown): void
}

const OUTAGE_PAUSE_MS = 200

export const FENCED = new ToolyardError('busy', 'Another worker has taken over the thread.')

/**
 * A thread in memory. A write changes `state` at once and is committed at the end of the tick, with whatever else
 * was written by then. So a reply, its calls and their start cost one commit, and many threads share it.
 */
export class OpenThread {
  readonly id: string
  readonly observers = new Set<Observer>()
  readonly close: () => void
  /** The agent that it belongs to. */
  agent: string
  committed: ThreadState = EMPTY_THREAD
  state: ThreadState = EMPTY_THREAD
  /** Counts the times that uncommitted events were taken back. Work that was begun on them must begin again. */
  revision = 0
  readonly #deps: Dependencies
  #refreshes: Pick<Write, 'resolve' | 'reject'>[] = []
  #writes: Write[] = []
  #flushing = false
  #hold: Hold | undefined
  #fullSince: number | undefined

  constructor(id: string, deps: Dependencies) {
    this.id = id
    this.agent = deps.agent
    this.#deps = deps
    this.close = deps.feed.follow(id, {
      onHead: (seq) => {
        // A failed read is tried again at the next hint.
        if (seq > this.committed.seq) this.refresh().catch(() => {})
      },
      onLive: (event) => {
        for (const observer of this.observers) observer.onLive?.(event)
      },
    })
  }

  /** Set while nothing is uncommitted but results that wait for the next commit. */
  get hold(): Hold | undefined {
    return this.#flushing ? undefined : this.#hold
  }

  /** Resolves to the events that were written, once they and all before them are committed. */
  write(decide: Decide, { lease, sync, mayWait }: WriteOptions = {}): Promise<readonly JournalEvent[]> {
    return new Promise((resolve, reject) => {
      const waits = mayWait === true && !this.#flushing
      if (waits) this.#hold ??= new Hold(this.state, () => this.#startFlush())
      const write: Write = { decide, lease, sync, hold: waits ? this.#hold : undefined, events: [], resolve, reject }
      this.#apply(write)
      if (write.events.length > 0) this.#changed(write.events)
      if (!waits || write.events.length === 0) this.#startFlush()
    })
  }

  async flushed(): Promise<void> {
    if (this.#writes.length > 0) await this.write(() => [])
  }

  /** Reads what other writers have added. */
  refresh(): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#refreshes.push({ resolve, reject })
      this.#startFlush()
    })
  }

  #apply(write: Write): void {
    try {
      const at = this.#deps.clock.now()
      const { seq } = this.state
      write.events = write.decide(this.state, at).map((draft, index) => ({ seq: seq + index + 1, at, ...draft }))
      this.state = replay(write.events, this.state)
      this.#writes.push(write)
      if (write.hold) write.hold.state = this.state
      if (write.events.length === 0) this.#loseHoldOf(write)
    } catch (error) {
      this.#reject(write, error)
    }
  }

  #startFlush(): void {
    if (!this.#flushing) void this.#flush()
  }

  async #flush(): Promise<void> {
    this.#flushing = true
    while (this.#writes.length + this.#refreshes.length > 0) {
      if (this.#refreshes.length > 0) await this.#answerRefreshes()
      if (this.#writes.length === 0) continue
      await endOfTick()
      try {
        await this.#commit()
      } catch (error) {
        // A lease holder has results to save, so its writes wait out an outage.
        const canWait = (isOutage(error) || this.#waitsForSpace(error)) && !this.#deps.closing.aborted
        this.#drop((write) => !(canWait && write.lease), error)
        if (this.#writes.length > 0) await sleep(OUTAGE_PAUSE_MS)
      }
    }
    this.#flushing = false
  }

  /** A caller in this process, who observes the thread beside its driver, is told of a full store at once. */
  #waitsForSpace(error: unknown): boolean {
    if (failureOf(error).code !== 'store-full' || this.observers.size > 1) return false
    this.#fullSince ??= performance.now()
    return performance.now() - this.#fullSince < LIMITS.storeFullMs
  }

  /** Only a read that begins after a refresh can answer it. */
  async #answerRefreshes(): Promise<void> {
    const refreshes = this.#refreshes.splice(0)
    try {
      await this.#catchUp()
      for (const { resolve } of refreshes) resolve([])
    } catch (error) {
      for (const { reject } of refreshes) reject(error)
    }
  }

  async #catchUp(): Promise<void> {
    const { journal } = this.#deps
    if (this.committed.seq === 0) {
      const row = await journal.thread(this.id)
      if (!row) return
      this.agent = row.agent
    }
    const events = await journal.read(this.id, this.committed.seq)
    if (events.length === 0) return
    this.committed = replay(events, this.committed)
    this.#decideAgain(this.#writes)
    this.#tell(events, false)
  }

  async #commit(): Promise<void> {
    const { id: threadId, agent, state } = this
    const { journal, closing } = this.#deps
    const batch = [...this.#writes]
    const events: JournalEvent[] = []
    let lease: Lease | undefined
    let sync = false
    for (const write of batch) {
      if (write.events.length === 0) continue
      events.push(...write.events)
      lease ??= write.lease
      sync ||= write.sync === true
    }
    if (events.length > 0) {
      const calls = this.#rowsOf(events)
      const append = { threadId, agent, owner: state.owner, events, calls, epoch: lease?.epoch, sync }
      const result = await appendOnce(journal, append, closing)
      if (result === 'fenced') return this.#drop((write) => write.lease === lease, FENCED)
      if (result === 'clash') return this.#recoverFromClash()
      this.#fullSince = undefined
      this.#announce(this.#endHold(events), state)
    }
    this.#writes.splice(0, batch.length)
    for (const write of batch) write.resolve(write.events)
  }

  /** Tells readers of the results that waited, and then of the deltas that followed. Returns the other events. */
  #endHold(events: readonly JournalEvent[]): readonly JournalEvent[] {
    const hold = this.#hold
    if (!hold) return events
    const count = hold.state.seq - this.committed.seq
    this.#hold = undefined
    hold.end('committed')
    this.#announce(events.slice(0, count), hold.state)
    for (const delta of hold.deltas.splice(0)) this.#deps.feed.publishLive(this.id, delta)
    return events.slice(count)
  }

  #loseHoldOf({ hold }: Write): void {
    hold?.end('lost')
    if (hold === this.#hold) this.#hold = undefined
  }

  #announce(events: readonly JournalEvent[], state: ThreadState): void {
    if (events.length === 0) return
    this.committed = state
    this.#tell(events, true)
    this.#deps.feed.publish(this.id, state.seq, events)
  }

  #reject(write: Write, error: unknown): void {
    this.#loseHoldOf(write)
    write.reject(error)
  }

  async #recoverFromClash(): Promise<void> {
    const { seq } = this.committed
    await this.#catchUp()
    if (this.committed.seq === seq) throw new ToolyardError('unknown-thread', `Thread "${this.id}" was deleted.`)
  }

  #rowsOf(events: readonly JournalEvent[]): CallRow[] {
    const thread = { threadId: this.id, agent: this.agent, owner: this.state.owner }
    const rows = new Map<string, CallRow>()
    for (const event of events) {
      const call = 'callId' in event && !rows.has(event.callId) && findCall(this.state, event.callId)
      if (call) rows.set(call.id, callRow(call, thread))
    }
    return [...rows.values()]
  }

  #drop(matches: (write: Write) => boolean, error: unknown): void {
    for (const write of this.#writes.filter(matches)) this.#reject(write, error)
    this.#decideAgain(this.#writes.filter((write) => !matches(write)))
  }

  #decideAgain(writes: readonly Write[]): void {
    if (this.#writes.some((write) => write.events.length > 0)) this.revision++
    this.state = this.committed
    this.#writes = []
    for (const write of writes) this.#apply(write)
    this.#changed()
  }

  #tell(events: readonly JournalEvent[], written: boolean): void {
    this.#deps.instruments.onCommit?.(this, events, written)
    for (const observer of this.observers) observer.onCommit?.(events)
  }

  #changed(events?: readonly JournalEvent[]): void {
    for (const observer of this.observers) observer.onChange?.(events)
  }
}
