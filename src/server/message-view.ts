import type { Outcome } from '../core/events/call.js'
import type { JournalEvent } from '../core/events/index.js'
import { asText, type Json } from '../core/json.js'
import { type FilePart, type Message, textOf } from '../core/messages.js'
import type { Journal, Page } from '../core/store/journal.js'

interface MessageView {
  readonly seq: number
  readonly at: number
  readonly runId: string
  readonly role: Message['role']
  readonly content: string
  readonly files?: readonly FilePart[]
  calls?: { readonly id: string; readonly name: string; readonly input: Json }[]
  readonly callId?: string
  readonly outcome?: Outcome
}

/** A page of the conversation as its user sees it: without child runs, inner steps or the runtime's own prompts. */
export async function readMessages(
  journal: Journal,
  threadId: string,
  after: number,
  limit: number,
): Promise<Page<MessageView>> {
  const all = messagesOf(await journal.read(threadId, 0)).filter(({ seq }) => seq > after)
  // Messages that came in one event stay on one page, as the cursor is that event's.
  const last = all[limit - 1]?.seq ?? Infinity
  const items = all.filter(({ seq }) => seq <= last)
  return items.length < all.length ? { items, nextCursor: String(last) } : { items }
}

export function messagesOf(events: readonly JournalEvent[]): MessageView[] {
  const children = new Set(events.flatMap((event) => (event.type === 'run.started' && event.parent ? event.runId : [])))
  const messages: MessageView[] = []
  let step: MessageView | undefined
  for (const event of events) {
    const { seq, at, runId } = event
    if (children.has(runId)) continue
    if (event.type === 'message.received' && !event.synthetic) {
      for (const { role, content } of event.messages) {
        const files = typeof content === 'string' ? undefined : content.filter((part) => part.type === 'file')
        messages.push({ seq, at, runId, role, content: textOf(content), files })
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
    } else if (event.type === 'run.ended' && event.text) {
      messages.push({ seq, at, runId, role: 'assistant', content: event.text })
    }
  }
  return messages.filter(({ role, content, calls, files }) => role !== 'assistant' || content || calls || files)
}
