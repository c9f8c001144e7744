import type { JournalEvent, LiveEvent } from '../../core/events/index.js'
import type { Store } from '../../core/store/index.js'
import { type OpenBus, Relay, type Update } from './relay.js'
import { type Follower, furthest, type Reader, Sequencer } from './sequencer.js'

const POLL_MS = 100

interface Subscriber extends Follower {
  /** Whether it has read any of the thread. Until then, a thread that is missing may be one that has yet to begin. */
  hasRead?(): boolean
  onDeleted?(): void
}

/** Everyone in this process who follows one thread. */
class Audience implements Follower {
  readonly followers = new Set<Subscriber>()
  readonly readers = new Set<Reader>()
  sequencer: Sequencer | undefined

  onHead(seq: number, events: readonly JournalEvent[]): void {
    for (const follower of this.followers) follower.onHead(seq, events)
  }

  onLive(event: LiveEvent): void {
    for (const follower of this.followers) follower.onLive(event)
  }
}

/**
 * Tells those who follow a thread what happens in it: at once in this process, and by polling for the others.
 * In a cluster, a relay brings word sooner, and live events too.
 */
export class Feed {
  readonly #store: Store
  readonly #audiences = new Map<string, Audience>()
  #relay: Relay | undefined
  #timer: NodeJS.Timeout | undefined
  #polling = false

  constructor(store: Store) {
    this.#store = store
  }

  connect(openBus: OpenBus): void {
    this.#relay = new Relay(openBus, (update) => this.#hear(update))
  }

  async disconnect(): Promise<void> {
    await this.#relay?.close()
  }

  /** The process stays alive for as long as anyone follows. */
  follow(threadId: string, follower: Subscriber): () => void {
    const audience = this.#audiences.get(threadId) ?? new Audience()
    this.#audiences.set(threadId, audience)
    audience.followers.add(follower)
    this.#timer ??= setInterval(() => void this.#poll(), POLL_MS)
    this.#timer.ref()
    return () => {
      if (audience.followers.delete(follower) && audience.followers.size === 0) this.#audiences.delete(threadId)
      if (this.#audiences.size === 0) this.#timer?.unref()
    }
  }

  /** Keeps relayed live events in step with a follower that reads for itself. Returns the function to stop by. */
  keepInStep(threadId: string, reader: Reader): () => void {
    const readers = this.#audiences.get(threadId)?.readers.add(reader)
    return () => readers?.delete(reader)
  }

  /** Tells of a commit that this process made. */
  publish(threadId: string, seq: number, events: readonly JournalEvent[]): void {
    const audience = this.#audiences.get(threadId)
    audience?.onHead(seq, events)
    if (!this.#relay) return
    if (audience) this.#sequencerOf(threadId, audience).told(events)
    this.#relay.send({ threadId, seq, from: seq - events.length })
  }

  publishLive(threadId: string, event: LiveEvent): void {
    const audience = this.#audiences.get(threadId)
    audience?.onLive(event)
    this.#relay?.send({ threadId, seq: furthest(audience?.readers ?? []), live: event })
  }

  /** Tells those who have read the thread if it is gone, as they would wait for ever. */
  async checkDeleted(threadId: string): Promise<void> {
    const readers = [...(this.#audiences.get(threadId)?.followers ?? [])].filter((each) => each.hasRead?.())
    if (readers.length === 0 || (await this.#store.journal.thread(threadId))) return
    for (const reader of readers) reader.onDeleted?.()
  }

  #hear(update: Update): void {
    const audience = this.#audiences.get(update.threadId)
    if (audience && this.#relay) this.#sequencerOf(update.threadId, audience).add(update)
    else audience?.onHead(update.seq, [])
  }

  #sequencerOf(threadId: string, audience: Audience): Sequencer {
    audience.sequencer ??= new Sequencer(threadId, this.#store.journal, audience, audience.readers)
    return audience.sequencer
  }

  async #poll(): Promise<void> {
    if (this.#audiences.size === 0) {
      clearInterval(this.#timer)
      this.#timer = undefined
    }
    if (!this.#timer || !this.#store.shared || this.#polling) return
    this.#polling = true
    const began = performance.now()
    // A store that is down has nothing new to tell, and those who write to it report it.
    const threadIds = [...this.#audiences.keys()]
    const heads = await this.#store.journal.heads(threadIds).catch(() => undefined)
    for (const [threadId, seq] of heads ?? []) this.#hear({ threadId, seq })
    for (const id of threadIds) if (heads?.has(id) === false) this.checkDeleted(id).catch(() => {})
    // Resting in proportion keeps polling to a small share of the time, however many threads are followed.
    const rest = Math.min(100 * (performance.now() - began), 10 * POLL_MS) - POLL_MS
    setTimeout(
      () => {
        this.#polling = false
      },
      Math.max(rest, 0),
    ).unref()
  }
}
