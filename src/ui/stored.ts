// Makes stored events look like those of a run that is followed, so that the same code writes both.
import type { AgentEvent, JournalEvent } from '../core/events/index.js'
import type { Journal } from '../core/store/journal.js'
import { withContent } from '../support/content.js'
import type { Outcome } from './conversation.js'

const SHOWN = new Set<JournalEvent['type']>([
  'message.received',
  'run.started',
  'run.ended',
  'model.responded',
  'model.stopped',
  'step.planned',
  'call.proposed',
  'call.settled',
])

export async function filled<Event extends JournalEvent>(journal: Journal, event: Event): Promise<Event> {
  return event.stored ? withContent(journal, (fill) => fill(event)) : event
}

export async function* withDeltas(journal: Journal, events: readonly JournalEvent[]): AsyncGenerator<AgentEvent> {
  const cancelled = new Set<string>()
  for (const stored of events) {
    if (!SHOWN.has(stored.type)) continue
    const event = await filled(journal, stored)
    const at = { runId: event.runId, attempt: 1, offset: 0 }
    if (event.type === 'model.responded' || (event.type === 'model.stopped' && cancelled.has(event.runId))) {
      if (event.reasoning) yield { type: 'reasoning.delta', ...at, text: event.reasoning }
      if (event.text && !event.aside) yield { type: 'text.delta', ...at, text: event.text }
    }
    if (event.type === 'run.ended' && event.text) yield { type: 'text.delta', ...at, text: event.text }
    if (event.type === 'run.ended' && event.status === 'cancelled') cancelled.add(event.runId)
    yield event
  }
}

/** How the last of the root runs among the events ended, if it has. */
export async function outcomeIn(
  journal: Journal,
  events: readonly JournalEvent[],
  firstRunId?: string,
): Promise<Outcome | undefined> {
  const runId = events.findLast((event) => event.type === 'run.started' && !event.parent)?.runId ?? firstRunId
  const own = events.filter((event) => event.runId === runId)
  const ended = own.find((event) => event.type === 'run.ended')
  if (!ended) return undefined
  const { status, error, output } = await filled(journal, ended)
  const warnings = own.filter((event) => event.type === 'run.warned').map(({ code, message }) => ({ code, message }))
  return { status, error, output, warnings }
}
