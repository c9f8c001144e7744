import { storedSize } from '../core/content.js'
import type { Outcome } from '../core/events/call.js'
import type { JournalEvent } from '../core/events/index.js'
import { excerpt } from '../core/fold/fork.js'
import { asText, type Json } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { type FilePart, type Message, textOf } from '../core/messages.js'
import type { Journal, Page } from '../core/store/journal.js'
import { EVENTS_AT_ONCE, eventsBetween } from '../runtime/loading/state.js'
import { filledEvents } from '../support/content.js'

/** A turn has about this many events for each message that it shows. */
const EVENTS_PER_MESSAGE = 3
const SMALLEST_READ = 16
/** A page of `readDialogue` has at least this many messages where there are so many, each cut to this length. */
const DIALOGUE = { messages: 20, length: 4000, eventsAtOnce: 200 }

interface MessageView {
  readonly seq: number
  readonly at: number
  readonly runId: string
  readonly messageId?: string
  readonly role: Message['role']
  readonly content: string
  readonly files?: readonly FilePart[]
  calls?: { readonly id: string; readonly name: string; readonly input: Json }[]
  readonly callId?: string
  readonly outcome?: Outcome
  readonly stopped?: true
}

/** A page of the conversation as its user sees it: without child runs, inner steps or the runtime's own prompts. */
export async function readMessages(
  journal: Journal,
  threadId: string,
  after: number,
  limit: number,
  until?: number,
): Promise<Page<MessageView>> {
  const items: MessageView[] = []
  const isChild = new Map<string, boolean>()
  let size = 0
  const pageSize = Math.min(SMALLEST_READ + EVENTS_PER_MESSAGE * limit, EVENTS_AT_ONCE)
  for await (const events of eventsBetween(journal, threadId, after, until, pageSize)) {
    noteRuns(events, isChild)
    // Messages that came in one event stay on one page, as the cursor is that event's.
    for (const group of groupsOf(events)) {
      const [first] = group
      if (first?.type === 'run.ended' && first.status === 'cancelled')
        group.push(...(await stoppedReplyOf(journal, threadId, first)))
      const previews = messagesOf(group)
      const [message] = previews
      if (!message) continue
      if (!isChild.has(message.runId)) await lookBack(journal, threadId, message, after, isChild)
      if (isChild.get(message.runId)) continue
      if (first?.type === 'message.received' && (await isLeftBehind(journal, threadId, first, events))) continue
      const more = group.reduce((sum, event) => sum + storedSize(event), 0)
      size += more
      const last = items.at(-1)
      if (last && (items.length >= limit || size > LIMITS.pageContentSize))
        return { items, nextCursor: String(last.seq) }
      for (const whole of more > 0 ? messagesOf(await filledEvents(journal, group)) : previews) items.push(whole)
    }
  }
  return { items }
}

/** Whether the message was still queued where this fork was cut. `page` has the message. */
async function isLeftBehind(
  journal: Journal,
  threadId: string,
  { runId, seq }: JournalEvent,
  page: readonly JournalEvent[],
): Promise<boolean> {
  const decides = (event: JournalEvent): boolean =>
    event.seq > seq && (event.type === 'thread.forked' || (event.runId === runId && event.type !== 'message.received'))
  const onPage = page.find(decides)
  if (onPage) return onPage.type === 'thread.forked'
  for await (const events of eventsBetween(journal, threadId, page.at(-1)?.seq ?? seq, undefined, SMALLEST_READ)) {
    const found = events.find(decides)
    if (found) return found.type === 'thread.forked'
  }
  return false
}

type Said = Pick<MessageView, 'seq' | 'at' | 'content'> & { readonly role: 'user' | 'assistant' }

/** The last things that the user and the assistant said up to event `until`, oldest first. The cursor leads further back. */
export async function readDialogue(journal: Journal, threadId: string, until: number): Promise<Page<Said>> {
  let items: Said[] = []
  let end = until
  while (end > 0 && items.length < DIALOGUE.messages) {
    const start = Math.max(end - DIALOGUE.eventsAtOnce, 0)
    const earlier: Said[] = []
    for (let after: string | undefined = String(start); after !== undefined; ) {
      const page = await readMessages(journal, threadId, Number(after), DIALOGUE.eventsAtOnce, end)
      for (const { seq, at, role, content } of page.items) {
        if (content && (role === 'user' || role === 'assistant'))
          earlier.push({ seq, at, role, content: excerpt(content, DIALOGUE.length) })
      }
      after = page.nextCursor
    }
    items = earlier.concat(items)
    end = start
  }
  return { items, nextCursor: end > 0 ? String(end) : undefined }
}

/** What a cancelled run had streamed, in the place of the run's end. Its worker writes that before it takes another step. */
async function stoppedReplyOf(
  journal: Journal,
  threadId: string,
  { runId, seq }: JournalEvent,
): Promise<JournalEvent[]> {
  for await (const events of eventsBetween(journal, threadId, seq, undefined, SMALLEST_READ)) {
    for (const event of events) {
      if (event.type === 'model.stopped' && event.runId === runId) return event.aside ? [] : [{ ...event, seq }]
      if (event.type === 'model.responded' || event.type === 'step.planned') return []
    }
  }
  return []
}

/** Notes whether each run is a child, where an event tells. Only a root run hears from the user or speaks to them. */
function noteRuns(events: readonly JournalEvent[], isChild: Map<string, boolean>): void {
  for (const event of events) {
    if (event.type === 'run.started') isChild.set(event.runId, event.parent !== undefined)
    if (event.type === 'message.received' && !event.synthetic) isChild.set(event.runId, false)
    if (event.type === 'model.responded' && !event.aside) isChild.set(event.runId, false)
  }
}

/** Reads backwards from the page until an event tells what kind of run the message is from. */
async function lookBack(
  journal: Journal,
  threadId: string,
  { runId, callId }: MessageView,
  after: number,
  isChild: Map<string, boolean>,
): Promise<void> {
  // A long-running call may end many turns after its run.
  const proposed = callId === undefined ? undefined : (await journal.call(callId))?.firstSeq
  let until = Math.min(after, proposed ?? after)
  for (let size = SMALLEST_READ; until > 0 && !isChild.has(runId); size *= 2) {
    const from = Math.max(until - size, 0)
    for await (const events of eventsBetween(journal, threadId, from, until)) noteRuns(events, isChild)
    until = from
  }
}

/** Each event by itself, but a step with its calls. They are in one commit, so `events` may end wherever one does. */
function groupsOf(events: readonly JournalEvent[]): JournalEvent[][] {
  const groups: JournalEvent[][] = []
  let step: JournalEvent[] | undefined
  for (const event of events) {
    if ('parentId' in event && event.parentId) continue
    if (event.type === 'call.proposed') step?.push(event)
    else if (event.type !== 'model.stopped') groups.push([event])
    if (event.type === 'model.responded' || event.type === 'step.planned') step = groups.at(-1)
  }
  return groups
}

function messagesOf(events: readonly JournalEvent[]): MessageView[] {
  const messages: MessageView[] = []
  let step: MessageView | undefined
  for (const event of events) {
    const { seq, at, runId } = event
    if (event.type === 'message.received' && !event.synthetic) {
      for (const message of event.messages) {
        const { role, content } = message
        const files = typeof content === 'string' ? undefined : content.filter((part) => part.type === 'file')
        messages.push({
          seq,
          at,
          runId,
          messageId: event.messageId,
          role,
          content: textOf(content),
          files,
          ...importedIn(message),
        })
      }
    } else if (event.type === 'model.responded' || event.type === 'step.planned') {
      const said = event.type === 'model.responded' && !event.aside ? event : undefined
      step = { seq, at, runId, role: 'assistant', content: said?.text ?? '', files: said?.files }
      messages.push(step)
    } else if (event.type === 'call.proposed' && step) {
      step.calls = [...(step.calls ?? []), { id: event.callId, name: event.name, input: event.input }]
    } else if (event.type === 'call.settled') {
      const { callId, outcome, files, error, output = '' } = event
      messages.push({ seq, at, runId, role: 'tool', content: error ?? asText(output), files, callId, outcome })
    } else if (event.type === 'model.stopped') {
      messages.push({ seq, at, runId, role: 'assistant', content: event.text, stopped: true })
    } else if (event.type === 'run.ended' && event.text) {
      messages.push({ seq, at, runId, role: 'assistant', content: event.text })
    }
  }
  return messages.filter(({ role, content, calls, files }) => role !== 'assistant' || content || calls || files)
}

/** The calls or the result in a history from elsewhere. */
function importedIn(message: Message): Partial<MessageView> | undefined {
  if (message.role === 'assistant') return { calls: message.calls?.map(({ id, name, input }) => ({ id, name, input })) }
  if (message.role !== 'tool') return undefined
  return { callId: message.callId, files: message.files, outcome: message.isError ? 'error' : 'ok' }
}
