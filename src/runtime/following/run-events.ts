import type { Awaitable } from '../../core/context.js'
import type { SettledEvent } from '../../core/events/envelope.js'
import type { AgentEvent, JournalEvent, LiveEvent } from '../../core/events/index.js'
import { asText } from '../../core/json.js'
import { finishedRoots } from '../../core/snapshot.js'
import { activeRuns, findCall } from '../../core/state.js'
import type { Journal } from '../../core/store/journal.js'
import { withContent } from '../../support/content.js'
import { eventsBetween } from '../loading/state.js'
import type { Observer, OpenThread } from '../thread.js'
import type { PickRun } from './watch.js'

/**
 * The events of one run and its children. Deltas that never came, because the model does not stream or another
 * process asked it, are made from the finished reply. So a reader sees one shape of stream whatever runs.
 * Stored content is not filled in, so that events can wait for a slow reader without it.
 */
export class RunEvents implements Observer {
  readonly #thread: OpenThread
  readonly #journal: Journal
  readonly #pick: PickRun
  readonly #send: (event: AgentEvent) => void
  /** For each run that belongs here, how much of the reply under way has been sent. */
  readonly #runs = new Map<string, Progress>()
  /** What each open call has streamed of its latest reply. */
  readonly #texts = new Map<string, { readonly attempt: number; readonly text: string }>()
  /** Set while an event waits for its content, and the later ones for that event. */
  #backlog: Promise<void> | undefined

  constructor(journal: Journal, thread: OpenThread, pick: PickRun, send: (event: AgentEvent) => void) {
    this.#journal = journal
    this.#thread = thread
    this.#pick = pick
    this.#send = send
    this.#findRuns()
  }

  /** Sends what the run did before this reader came. */
  async catchUp(): Promise<void> {
    const thread = this.#thread
    const run = this.#pick(thread.committed)
    if (!run) return
    const end = finishedRoots(thread.committed).get(run.id) ?? Infinity
    for (let seq = run.seq - 1; seq < Math.min(end, thread.committed.seq); ) {
      const head = Math.min(end, thread.committed.seq)
      for await (const events of eventsBetween(this.#journal, thread.id, seq, head)) this.onCommit(events)
      seq = head
    }
  }

  onCommit(events: readonly JournalEvent[]): void {
    this.#findRuns()
    for (const event of events) {
      if (!this.#runs.has(event.runId)) continue
      if (event.type === 'call.suspended' && event.childRunId) this.#add(event.childRunId)
      if (event.stored && this.#makesDeltas(event)) {
        // Without its content the event makes no deltas, and its reader meets the store's error.
        this.#later(async () =>
          this.#pass(event, await withContent(this.#journal, (fill) => fill(event)).catch(() => undefined)),
        )
      } else if (this.#backlog) this.#later(() => this.#pass(event, event))
      else this.#pass(event, event)
    }
  }

  onLive(event: LiveEvent): void {
    if (this.#backlog) this.#later(() => this.#passLive(event))
    else this.#passLive(event)
  }

  /** Resolves once all that it has heard is sent. */
  async flushed(): Promise<void> {
    await this.#backlog
  }

  #later(work: () => Awaitable<void>): void {
    const backlog = (this.#backlog ?? Promise.resolve()).then(work).finally(() => {
      if (this.#backlog === backlog) this.#backlog = undefined
    })
    this.#backlog = backlog
  }

  #makesDeltas(event: JournalEvent): boolean {
    if (event.type === 'call.settled')
      return findCall(this.#thread.committed, event.callId)?.placement?.streams === true
    if (event.type === 'call.proposed') return !event.parentId
    return event.type === 'model.responded' || event.type === 'run.ended'
  }

  #pass(event: JournalEvent, whole: JournalEvent | undefined): void {
    if (whole) this.#heal(whole, this.#runs.get(event.runId) as Progress)
    this.#send(event)
  }

  #passLive(event: LiveEvent): void {
    const progress = this.#runs.get(event.runId)
    if (!progress) return
    if (event.type === 'call.progress') {
      this.#send(event)
      return
    }
    if (event.type === 'call.text') {
      const before = event.offset === 0 ? '' : this.#texts.get(event.callId)?.text
      if (before?.length !== event.offset) return
      this.#texts.set(event.callId, { attempt: event.attempt, text: before + event.text })
      this.#send(event)
      return
    }
    const key = event.type === 'call.delta' ? event.callId : event.type
    if (event.offset !== 0 && event.offset !== progress.sent.get(key)) return
    progress.attempt = event.attempt
    progress.sent.set(key, event.offset + event.text.length)
    this.#send(event)
  }

  #heal(event: JournalEvent, progress: Progress): void {
    const { runId } = event
    const { attempt, sent } = progress
    if (event.type === 'call.settled') this.#healCallText(event)
    if (event.type === 'model.failed') this.#runs.set(runId, { attempt: attempt + 1, sent: new Map() })
    if (event.type === 'model.responded') {
      for (const [type, whole = ''] of [
        ['reasoning.delta', event.reasoning],
        [event.aside ? 'aside.delta' : 'text.delta', event.text],
      ] as const) {
        const offset = sent.get(type) ?? 0
        if (offset < whole.length)
          this.#send({
            type,
            runId,
            attempt,
            offset,
            text: whole.slice(offset),
            ...(type === 'aside.delta' && { node: event.node }),
          })
        sent.delete(type)
      }
      progress.attempt = 1
    }
    // An answer that no model wrote, as under `returnDirect`.
    if (event.type === 'run.ended' && event.text && runId === this.#pick(this.#thread.committed)?.id) {
      this.#send({ type: 'text.delta', runId, attempt, offset: 0, text: event.text })
    }
    if (event.type === 'call.proposed' && !sent.delete(event.callId)) {
      const { callId, name, malformed, input } = event
      this.#send({
        type: 'call.delta',
        runId,
        attempt,
        offset: 0,
        text: malformed?.text ?? JSON.stringify(input),
        callId,
        name,
      })
    }
  }

  #healCallText({ runId, callId, outcome, output = null }: SettledEvent): void {
    const { attempt = 1, text: sent = '' } = this.#texts.get(callId) ?? {}
    this.#texts.delete(callId)
    const call = findCall(this.#thread.committed, callId)
    // A typed result that has streamed did so in the model's own spelling.
    if (outcome !== 'ok' || !call?.placement?.streams || (sent && typeof output !== 'string')) return
    const whole = asText(output)
    const offset = whole.startsWith(sent) ? sent.length : 0
    if (offset < whole.length)
      this.#send({ type: 'call.text', runId, callId, name: call.name, attempt, offset, text: whole.slice(offset) })
  }

  #findRuns(): void {
    const { committed } = this.#thread
    const run = this.#pick(committed)
    if (!run || this.#runs.has(run.id)) return
    this.#add(run.id)
    for (const { id, rootId } of activeRuns(committed)) if (rootId === run.id) this.#add(id)
  }

  #add(runId: string): void {
    if (!this.#runs.has(runId)) this.#runs.set(runId, { attempt: 1, sent: new Map() })
  }
}

interface Progress {
  attempt: number
  readonly sent: Map<string, number>
}
