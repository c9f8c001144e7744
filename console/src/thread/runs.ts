import type { EventOf, StoredEvent } from './entries'

const TITLE_LENGTH = 120

export interface RunTitle {
  readonly id: string
  /** The start of the message that began it. Empty if it had none. */
  readonly title: string
}

/** A thread's runs in order, without those of sub-agents. */
export function runsOf(events: readonly StoredEvent[]): RunTitle[] {
  const titles = new Map<string, string>()
  for (const event of events) {
    if (event.type === 'message.received' && !titles.has(event.runId)) titles.set(event.runId, titleOf(event))
    if (event.type !== 'run.started') continue
    if (event.parent) titles.delete(event.runId)
    else if (!titles.has(event.runId)) titles.set(event.runId, '')
  }
  return [...titles].map(([id, title]) => ({ id, title }))
}

function titleOf({ messages, call, synthetic }: EventOf<'message.received'>): string {
  const content = synthetic ? '' : (messages.findLast(({ role }) => role === 'user')?.content ?? call?.name ?? '')
  const words =
    typeof content === 'string' ? [content] : content.map((part) => (part.type === 'text' ? part.text : part.name))
  const letters = [
    ...words
      .join(' ')
      .slice(0, 10 * TITLE_LENGTH)
      .replace(/\s+/g, ' ')
      .trim(),
  ]
  return letters.slice(0, TITLE_LENGTH).join('') + (letters.length > TITLE_LENGTH ? '…' : '')
}
