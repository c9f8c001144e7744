// Makes a recording from a thread's journal.
import type { Chain } from '../../core/chain.js'
import { ToolyardError } from '../../core/errors.js'
import type { EventOf, JournalEvent } from '../../core/events/index.js'
import { fold } from '../../core/fold/index.js'
import { isHash, type Saved } from '../../core/history/sent.js'
import type { JsonObject } from '../../core/json.js'
import { type Message, textOf } from '../../core/messages.js'
import type { ToolChoice, ToolSpec } from '../../core/model.js'
import {
  RECORDING_FORMAT,
  RECORDING_VERSION,
  type RecordedCaller,
  type RecordedReply,
  type RecordedStep,
  type Recording,
  recordedReply,
} from '../../core/recording.js'
import { activeRun, EMPTY_THREAD, findCall, type Run, type ThreadState } from '../../core/state.js'
import type { Journal } from '../../core/store/journal.js'
import { filledEvents, loadContent } from '../../support/content.js'
import { checkOptions, is, type Rules } from '../../support/options.js'
import { credentialsIn, withoutCredentials } from '../../support/secrets.js'
import { unknownThread } from '../following/follow.js'
import { eventsBetween } from '../loading/state.js'
import { masked } from './mask.js'

export interface ExportOptions {
  /** Fields such as `email` or `customer.name`. Each of their values is replaced wherever it stands in the recording. */
  readonly mask?: readonly string[]
}

const JSON_FIELD = /"([^"]*)"\s*:\s*(?:"([^"…]*)|(-?[\d.]+))/g

const RULES: Rules<ExportOptions> = { mask: is.listOf(is.id) }

export async function exportThread(journal: Journal, threadId: string, options: ExportOptions): Promise<Recording> {
  checkOptions(options, RULES)
  const row = is.id.test(threadId) && (await journal.thread(threadId))
  if (!row) throw unknownThread(threadId)
  const recorder = new Recorder(journal)
  let state = EMPTY_THREAD
  for await (const events of eventsBetween(journal, threadId, 0)) {
    for (const event of await filledEvents(journal, events)) {
      await recorder.see(event, state)
      state = fold(state, event)
    }
  }
  if (state.isTooNew) throw new ToolyardError('store-too-new', `A newer release has written to thread "${threadId}".`)
  const head = { format: RECORDING_FORMAT, version: RECORDING_VERSION, threadId, agent: row.agent } as const
  return masked({ ...head, ...recorder.parts() }, options.mask ?? [], [...recorder.secrets], recorder.quoted)
}

class Recorder {
  readonly secrets = new Set<string>()
  /** Data that the recording has only as part of a text, where its fields could not be found. */
  readonly quoted: unknown[] = []
  readonly #journal: Journal
  readonly #callers = new Distinct<RecordedCaller>()
  readonly #instructions = new Distinct<string>()
  readonly #tools = new Distinct<readonly ToolSpec[]>()
  readonly #steps: RecordedStep[] = []
  readonly #otherReplies: Recording['otherReplies'][number][] = []
  /** The step that was sent each history. */
  readonly #stepsByHistory = new Map<Chain<Message>, number>()
  /** The last message of each request by a tool or for a summary, by its `seq`. */
  readonly #prompts = new Map<number, Saved | undefined>()
  #calls: RecordedReply['calls'][number][] | undefined
  #changes: JsonObject | undefined

  constructor(journal: Journal) {
    this.#journal = journal
  }

  parts(): Omit<Recording, 'format' | 'version' | 'threadId' | 'agent'> {
    const lists = { callers: this.#callers.items, instructions: this.#instructions.items, tools: this.#tools.items }
    return { ...lists, steps: this.#steps, otherReplies: this.#otherReplies }
  }

  /** `state` is the thread just before the event. */
  async see(event: JournalEvent, state: ThreadState): Promise<void> {
    if (event.type === 'message.received') this.#noteSecrets([event.config, event.metadata], 'settings')
    if (event.type === 'call.proposed' || event.type === 'call.approved') this.#noteSecrets(event.input, 'data')
    if (event.type === 'call.settled') this.#noteSecrets(dataIn(event.output), 'data')
    if (event.type === 'message.received') this.#noteSecrets(event.messages.map(importedData), 'data')
    if (event.type === 'thread.forked') {
      const data = event.writes.map(({ input, output }) => [input, dataIn(output)])
      this.#noteSecrets(data, 'data')
      this.quoted.push(data)
    }
    if (event.type === 'state.changed') {
      this.#noteSecrets(event.values, 'settings')
      this.#changes = { ...this.#changes, ...event.values }
    }
    if (event.type === 'step.planned') this.#calls = undefined
    if (event.type === 'call.proposed' && !event.parentId)
      this.#calls?.push({ name: event.name, input: event.input, malformed: event.malformed })
    if (event.type === 'model.requested' && (event.purpose === 'tool' || event.purpose === 'summary'))
      this.#prompts.set(
        event.seq,
        event.pieces?.findLast((piece) => typeof piece === 'string'),
      )
    if (event.type === 'model.finished' && event.reply && this.#prompts.has(event.request)) {
      const asked = await this.#read<Message>(this.#prompts.get(event.request))
      this.#otherReplies.push({ prompt: textOf(asked?.content ?? ''), reply: recordedReply(event.reply) })
    }
    const run = event.type === 'model.responded' && activeRun(state, event.runId)
    if (run) this.#steps.push(await this.#stepOf(event, run, state))
  }

  async #stepOf(event: EventOf<'model.responded'>, run: Run, state: ThreadState): Promise<RecordedStep> {
    const step = this.#steps.length + 1
    const { setup = {} } = run.sent ?? {}
    const { owner, permissions, metadata, profile } = run.caller
    const caller = { owner, permissions, metadata: withoutCredentials(metadata), profile }
    const via = callsAbove(state, run)
    const changes = this.#changes
    this.#changes = undefined
    this.#calls = []
    return {
      step,
      seq: event.seq,
      first: run.replies === 0 || undefined,
      caller: await this.#callers.positionOf(JSON.stringify(caller), () => caller),
      via: via.length > 0 ? via : undefined,
      speaker: run.speaker,
      state: changes,
      ...this.#additionsTo(run.history, step),
      prompt: event.prompt,
      stepInstructions: await this.#listed(this.#instructions, setup.stepInstructions),
      aside: (event.aside && !run.parent) || undefined,
      toolChoice: await this.#read<ToolChoice>(setup.toolChoice),
      model: event.model,
      settings: await this.#read<JsonObject>(setup.settings),
      instructions: await this.#listed(this.#instructions, setup.instructions),
      tools: await this.#listed(this.#tools, setup.tools),
      reply: { ...recordedReply({ ...event, calls: [] }), calls: this.#calls },
      elapsedMs: event.elapsedMs,
    }
  }

  /** A step lists only the messages that no step before it was sent, so a recording grows as its thread does. */
  #additionsTo(history: Chain<Message>, step: number): Pick<RecordedStep, 'continues' | 'messages'> {
    const messages: Message[] = []
    let link = history
    for (; link && !this.#stepsByHistory.has(link); link = link.before) messages.push(link.last)
    const continues = link && this.#stepsByHistory.get(link)
    this.#stepsByHistory.set(history, step)
    return { continues, messages: messages.reverse() }
  }

  async #listed<Item>(list: Distinct<Item>, saved: Saved | undefined): Promise<number | undefined> {
    return saved ? list.positionOf(saved, () => this.#read(saved) as Promise<Item>) : undefined
  }

  async #read<Value>(saved: Saved | undefined): Promise<Value | undefined> {
    if (!saved) return undefined
    return (isHash(saved) ? await loadContent(this.#journal, saved) : JSON.parse(saved)) as Value
  }

  #noteSecrets(value: unknown, kind: 'settings' | 'data'): void {
    for (const secret of credentialsIn(value, kind)) this.secrets.add(secret)
  }
}

/** The inputs of calls, or the result, in a history from elsewhere. */
function importedData(message: Message): unknown {
  if (message.role === 'assistant') return message.calls?.map(({ input }) => input)
  return message.role === 'tool' ? dataIn(message.content) : undefined
}

/** An output may be JSON as text, and that text may have been cut short. */
function dataIn(output: unknown): unknown {
  if (typeof output !== 'string' || !/^\s*[[{]/.test(output)) return output
  try {
    return JSON.parse(output)
  } catch {
    return Array.from(output.matchAll(JSON_FIELD), ([, name = '', text, number]) => ({ [name]: text ?? number }))
  }
}

function callsAbove(state: ThreadState, { parent }: Run): NonNullable<RecordedStep['via']> {
  const call = parent && findCall(state, parent.callId)
  if (!call) return []
  const { run } = call.origin
  return [...callsAbove(state, run), { speaker: run.speaker, tool: call.name, agent: parent.agent }]
}

class Distinct<Item> {
  readonly items: Item[] = []
  readonly #positions = new Map<string, number>()

  async positionOf(key: string, make: () => Item | Promise<Item>): Promise<number> {
    const position = this.#positions.get(key) ?? this.items.push(await make()) - 1
    this.#positions.set(key, position)
    return position
  }
}
