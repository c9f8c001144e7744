// Reads a thread's model requests back from its journal. It needs none of the agent's code.
import { type Chain, listOf } from '../../core/chain.js'
import { fillWith, refsIn } from '../../core/content.js'
import type { Failure } from '../../core/errors.js'
import type { EventOf, JournalEvent } from '../../core/events/index.js'
import { filledMessage } from '../../core/fill.js'
import { fold } from '../../core/fold/index.js'
import { isForTurn, isHash, type Purpose, type Saved, type Sent, sentAfter } from '../../core/history/sent.js'
import type { Json, JsonObject } from '../../core/json.js'
import type { Message } from '../../core/messages.js'
import type { ModelReply, ModelRequest } from '../../core/model.js'
import { activeRun, type KeptMessage, type ThreadState } from '../../core/state.js'
import type { Journal } from '../../core/store/journal.js'
import { filledEvents, loadContent } from '../../support/content.js'
import { eventsBetween, stateAt } from './state.js'

export interface RecordedRequest extends ModelRequest {
  readonly seq: number
  readonly at: number
  readonly runId: string
  /** `recovery` is a changed request after a refusal. */
  readonly purpose: 'turn' | Purpose
  /** The call whose tool made the request. */
  readonly toolCallId?: string
  readonly model: string
  readonly settings?: JsonObject
  /** `stopped`: it was cancelled or timed out, or its worker closed or died. */
  readonly status: 'pending' | 'answered' | 'failed' | 'stopped'
  /** Of a stopped request, what had been streamed. */
  readonly reply?: ModelReply
  readonly error?: Failure
  /** Of the event that ended it. */
  readonly endSeq?: number
  readonly elapsedMs?: number
  /** Version 0.1.0 made this request and kept only its outcome, so `messages` and `tools` are empty. */
  readonly unrecorded?: true
}

interface Entry {
  readonly event: EventOf<'model.requested' | 'model.responded' | 'model.failed'>
  readonly sent?: Sent
  readonly history?: Chain<KeptMessage>
  /** The event that ended it, and then the calls of its reply. */
  ending: JournalEvent[]
  /** No later event can add to it. */
  isFinal?: boolean
}

/** The requests that began after event `after`, in order. Only one at a time has its content in memory. */
export async function* readRequests(journal: Journal, threadId: string, after = 0): AsyncGenerator<RecordedRequest> {
  const contents = new RecentContents(journal)
  let state = await stateAt(journal, threadId, after)
  const entries = new Entries()
  for await (const events of eventsBetween(journal, threadId, state.seq)) {
    for (const event of events) {
      entries.see(event, state)
      state = fold(state, event)
    }
    // A page ends where a commit does, so a reply has all of its calls by now.
    for (const entry of entries.take()) yield await requestOf(journal, contents, entry)
  }
  for (const entry of entries.take('all')) yield await requestOf(journal, contents, entry)
}

/** Pairs each request with the event that ended it. */
class Entries {
  readonly #waiting: Entry[] = []
  readonly #open = new Map<number, Entry>()
  #replied: Entry | undefined
  #hasRecords = false

  see(event: JournalEvent, state: ThreadState): void {
    switch (event.type) {
      case 'model.requested': {
        this.#hasRecords = true
        const run = activeRun(state, event.runId)
        if (event.purpose !== 'tool') this.#supersede(event)
        const sent = sentAfter(isForTurn(event) ? run?.sent : undefined, event)
        const entry: Entry = { event, sent, history: (run ?? state).history, ending: [] }
        this.#waiting.push(entry)
        this.#open.set(event.seq, entry)
        break
      }
      case 'model.responded':
      case 'model.failed': {
        const [asked] = this.#find(({ runId, purpose }) => runId === event.runId && !purpose)
        this.#replied = this.#close(asked, event)
        if (!this.#hasRecords && !activeRun(state, event.runId)?.sent) {
          this.#replied = { event, ending: [event], isFinal: true }
          this.#waiting.push(this.#replied)
        }
        break
      }
      case 'step.planned':
        this.#replied = undefined
        break
      case 'call.proposed':
        if (!event.parentId) this.#replied?.ending.push(event)
        break
      case 'model.finished':
      case 'model.stopped':
        this.#close(this.#open.get(event.request), event)
        break
      // What had been streamed is written after these, by the worker that hears of them.
      case 'run.ended':
        for (const entry of this.#find(({ runId, toolCallId }) => runId === event.runId && !toolCallId))
          entry.ending = [event]
        break
      case 'call.settled':
      case 'call.retrying':
        for (const entry of this.#find(({ toolCallId }) => toolCallId === event.callId)) entry.ending = [event]
    }
  }

  take(all?: 'all'): Entry[] {
    const end = all ? -1 : this.#waiting.findIndex(({ isFinal }) => !isFinal)
    return this.#waiting.splice(0, end < 0 ? Infinity : end)
  }

  /** A run asks again only if its last request is over, and a worker stops unwanted requests before it makes another. */
  #supersede(next: EventOf<'model.requested'>): void {
    for (const entry of this.#open.values()) {
      const { runId, toolCallId } = entry.event as EventOf<'model.requested'>
      const [ended] = entry.ending
      if (ended ? !next.purpose && runId !== next.runId : runId === next.runId && !toolCallId)
        this.#close(entry, ended ?? next)
    }
  }

  #find(matches: (event: EventOf<'model.requested'>) => boolean): Entry[] {
    return [...this.#open.values()].filter(
      ({ event, ending }) => ending.length === 0 && event.type === 'model.requested' && matches(event),
    )
  }

  #close(entry: Entry | undefined, event: JournalEvent): Entry | undefined {
    if (!entry) return undefined
    this.#open.delete(entry.event.seq)
    return Object.assign(entry, { ending: [event], isFinal: true })
  }
}

async function requestOf(journal: Journal, contents: RecentContents, entry: Entry): Promise<RecordedRequest> {
  const { event, sent = {} } = entry
  const { seq, at, runId } = event
  const outcome = await outcomeOf(journal, entry)
  if (event.type !== 'model.requested')
    return {
      seq,
      at,
      runId,
      purpose: 'turn',
      model: event.model,
      messages: [],
      tools: [],
      ...outcome,
      unrecorded: true,
    }

  const history = listOf(entry.history)
  const pieces = sent.pieces ?? [[0, history.length]]
  const setup = Object.entries(sent.setup ?? {}).filter(([field, saved]) => saved && field !== 'stepInstructions')
  const kept = pieces.flatMap((piece): (Saved | KeptMessage)[] =>
    typeof piece === 'string' ? [piece] : history.slice(...piece),
  )
  const refs = refsIn((fill) => kept.map((message) => typeof message === 'string' || filledMessage(message, fill)))
  const hashes = [...setup.map(([, saved]) => saved), ...kept.filter((each) => typeof each === 'string')].filter(isHash)
  const values = await contents.load([...hashes, ...refs.map(({ hash }) => hash)])
  const read = (saved: Saved): unknown => (isHash(saved) ? values.get(saved) : JSON.parse(saved))
  const fill = fillWith(({ hash }) => values.get(hash) ?? null)
  return {
    seq,
    at,
    runId,
    purpose: event.purpose ?? 'turn',
    ...(event.toolCallId && { toolCallId: event.toolCallId }),
    model: '',
    tools: [],
    ...Object.fromEntries(setup.map(([field, saved]) => [field, read(saved)])),
    messages: kept.map((each) => (typeof each === 'string' ? (read(each) as Message) : filledMessage(each, fill))),
    ...outcome,
  }
}

type Outcome = Pick<RecordedRequest, 'status' | 'reply' | 'error' | 'endSeq' | 'elapsedMs'>

async function outcomeOf(journal: Journal, { event, ending }: Entry): Promise<Outcome> {
  const [first] = ending
  if (!first) return { status: 'pending' }
  const times = { endSeq: first.seq, elapsedMs: 'elapsedMs' in first ? first.elapsedMs : first.at - event.at }
  if (first.type === 'model.requested' || !first.type.startsWith('model.')) return { status: 'stopped', ...times }
  const [end = first, ...proposed] = await filledEvents(journal, ending)
  if (end.type === 'model.stopped')
    return { status: 'stopped', reply: { text: end.text, reasoning: end.reasoning, calls: [] }, ...times }
  if (end.type === 'model.responded') return { status: 'answered', reply: replyOf(end, proposed), ...times }
  const { reply, error } = end as EventOf<'model.finished'>
  return error ? { status: 'failed', error, ...times } : { status: 'answered', reply, ...times }
}

function replyOf(said: EventOf<'model.responded'>, proposed: readonly JournalEvent[]): ModelReply {
  const { text, reasoning, providerCalls, sources, files, truncated, usage } = said
  const calls = proposed
    .filter((event) => event.type === 'call.proposed')
    .map(({ wireId, name, input, malformed }) => ({ wireId, name, input, malformed }))
  return { text, reasoning, calls, providerCalls, sources, files, truncated, usage }
}

/** A request needs most of the content that the one before it did. */
class RecentContents {
  readonly #journal: Journal
  #values = new Map<string, Json>()

  constructor(journal: Journal) {
    this.#journal = journal
  }

  async load(hashes: readonly string[]): Promise<ReadonlyMap<string, Json>> {
    const values = new Map<string, Json>()
    for (const hash of new Set(hashes))
      values.set(hash, this.#values.get(hash) ?? (await loadContent(this.#journal, hash)))
    this.#values = values
    return values
  }
}
