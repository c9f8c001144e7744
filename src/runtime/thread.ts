import { setTimeout as sleep } from 'node:timers/promises'
import { failureOf, isOutage, ToolyardError } from '../core/errors.js'
import type { Draft, JournalEvent, LiveEvent } from '../core/events/index.js'
import { replay } from '../core/fold/index.js'
import { LIMITS } from '../core/limits.js'
import { callRow } from '../core/result.js'
import { rootOf, stateToSave, withoutRoots } from '../core/snapshot.js'
import { EMPTY_THREAD, findCall, type ThreadState } from '../core/state.js'
import type { CallRow, Lease, Reference } from '../core/store/journal.js'
import { Contents } from '../support/content.js'
import type { Dependencies } from './dependencies.js'
import { Hold } from './hold.js'
import { endOfTick } from './limits/ticks.js'
import { findDropped, loadSnapshot, saveSnapshot } from './loading/state.js'
import { appendOnce } from './outage.js'

/** Says what to write, given the thread as it is. It is asked again if another writer gets in first. */
export type Decide = (state: ThreadState, now: number, contents: Contents) => readonly Draft[]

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
  /** The large values that were taken out of `events`. */
  contents?: ReadonlyMap<string, string>
  resolve(events: readonly JournalEvent[]): void
  reject(error: unknown): void
}

interface Refresh extends Pick<Write, 'resolve' | 'reject'> {
  readonly wanted?: Reference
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
  /** Messages and calls that someone is asking about. Their runs stay in memory when a snapshot drops them. */
  readonly pinned = new Set<Reference>()
  readonly close: () => void
  /** The agent that it belongs to. */
  agent: string
  committed: ThreadState = EMPTY_THREAD
  state: ThreadState = EMPTY_THREAD
  /** Counts the times that uncommitted events were taken back. Work that was begun on them must begin again. */
  revision = 0
  readonly #deps: Dependencies
  #refreshes: Refresh[] = []
  #writes: Write[] = []
  #flushing = false
  #hold: Hold | undefined
  #fullSince: number | undefined
  #snapshotSeq = 0
  #toSave: ThreadState | undefined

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

  /** Reads what other writers have added, and the run of `wanted` if a snapshot has dropped it. */
  refresh(wanted?: Reference): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#refreshes.push({ wanted, resolve, reject })
      this.#startFlush()
    })
  }

  #apply(write: Write): void {
    try {
      const at = this.#deps.clock.now()
      const { seq } = this.state
      const contents = new Contents()
      write.events = write
        .decide(this.state, at, contents)
        .map((draft, index) => ({ seq: seq + index + 1, at, ...contents.takeFrom(draft) }))
      write.contents = contents.texts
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
    while (this.#toSave || this.#writes.length + this.#refreshes.length > 0) {
      if (this.#toSave) await this.#saveSnapshot(this.#toSave)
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
      if (this.#snapshotSeq > 0) await Promise.all(refreshes.map(({ wanted }) => wanted && this.#restore(wanted)))
      for (const { resolve } of refreshes) resolve([])
    } catch (error) {
      for (const { reject } of refreshes) reject(error)
    }
  }

  async #catchUp(): Promise<void> {
    const { journal } = this.#deps
    let before = this.committed
    if (before.seq === 0) {
      const row = await journal.thread(this.id)
      if (!row) return
      this.agent = row.agent
      before = await loadSnapshot(journal, this.id, row.seq - 1)
      this.#snapshotSeq = before.seq
    }
    const events = await journal.read(this.id, before.seq)
    if (events.length === 0) return
    this.#advance(before, events, replay(events, before))
    this.#decideAgain(this.#writes)
    this.#tell(events, false)
  }

  async #commit(): Promise<void> {
    const { id: threadId, agent, state } = this
    const { journal, closing } = this.#deps
    const batch = [...this.#writes]
    const events: JournalEvent[] = []
    let lease: Lease | undefined
    let contents: Map<string, string> | undefined
    let sync = false
    for (const write of batch) {
      if (write.events.length === 0) continue
      events.push(...write.events)
      for (const [hash, text] of write.contents ?? []) contents = (contents ?? new Map()).set(hash, text)
      lease ??= write.lease
      sync ||= write.sync === true
    }
    if (events.length > 0) {
      const calls = this.#rowsOf(events)
      const append = { threadId, agent, owner: state.owner, events, calls, contents, epoch: lease?.epoch, sync }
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
    this.#advance(this.committed, events, state)
    this.#tell(events, true)
    this.#deps.feed.publish(this.id, state.seq, events)
  }

  #reject(write: Write, error: unknown): void {
    this.#loseHoldOf(write)
    write.reject(error)
  }

  #advance(before: ThreadState, events: readonly JournalEvent[], after: ThreadState): void {
    this.committed = after
    this.#toSave = stateToSave(before, events, after, this.#snapshotSeq) ?? this.#toSave
  }

  /** A snapshot is only a cache. If it cannot be saved, the next run tries again. */
  async #saveSnapshot(state: ThreadState): Promise<void> {
    this.#toSave = undefined
    try {
      const dropped = await saveSnapshot(this.#deps.journal, this.id, state)
      this.#snapshotSeq = state.seq
      for (const reference of this.pinned) dropped.delete(rootOf(this.committed, reference) ?? '')
      this.#changePast((current) => withoutRoots(current, dropped))
    } catch (error) {
      if (!isOutage(error) && failureOf(error).code !== 'store-full') this.#deps.onError(error)
    }
  }

  async #restore(wanted: Reference): Promise<void> {
    const restore = await findDropped(this.#deps.journal, this.id, this.committed, wanted)
    if (restore) this.#changePast(restore)
  }

  /** Never while a commit is under way, which would put back the state that it began with. */
  #changePast(change: (state: ThreadState) => ThreadState): void {
    this.committed = change(this.committed)
    if (this.#hold) this.#hold.state = change(this.#hold.state)
    this.state = this.state.seq === this.committed.seq ? this.committed : change(this.state)
    // A driver does not release a thread whose state has changed, and waits to be told of it.
    this.#changed()
  }

  async #recoverFromClash(): Promise<void> {
    const { seq } = this.committed
    await this.#catchUp()
    if (this.committed.seq === seq) throw new ToolyardError('unknown-thread', `Thread "${this.id}" was deleted.`)
  }

  #rowsOf(events: readonly JournalEvent[]): CallRow[] {
    const thread = { threadId: this.id, agent: this.agent, owner: this.state.owner }
    const lastSeqs = new Map<string, number>()
    for (const event of events) if ('callId' in event) lastSeqs.set(event.callId, event.seq)
    return [...lastSeqs].flatMap(([callId, lastSeq]) => {
      const call = findCall(this.state, callId)
      return call ? [callRow(call, thread, lastSeq)] : []
    })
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
