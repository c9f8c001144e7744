import { ToolyardError } from '../../core/errors.js'
import type { JournalEvent } from '../../core/events/index.js'
import { unfinishedRoots } from '../../core/state.js'
import type { Journal } from '../../core/store/journal.js'
import type { Agent } from '../../index.js'
import { eventsBetween, stateAt } from '../../runtime/loading/state.js'

const RECENT = 100
const FIRST_READ = 64

/** Empty for a thread that does not exist. */
export async function storedEvents(agent: Agent, threadId: string, after: number): Promise<JournalEvent[]> {
  const events: JournalEvent[] = []
  try {
    for await (const event of agent.events(threadId, { after, follow: false })) if ('seq' in event) events.push(event)
  } catch (error) {
    if (!(error instanceof ToolyardError && error.code === 'unknown-thread')) throw error
  }
  return events
}

/** The events from the last `count` messages of the user on, or all if there are no more. */
export async function lastExchanges(
  journal: Journal,
  threadId: string,
  count: number,
): Promise<{ events: JournalEvent[]; hasEarlier: boolean }> {
  const seq = (await journal.thread(threadId))?.seq ?? 0
  for (let size = FIRST_READ; ; size *= 2) {
    let events: JournalEvent[] = []
    for await (const page of eventsBetween(journal, threadId, Math.max(seq - size, 0), seq))
      events = events.concat(page)
    const starts = events.flatMap((event, at) => (event.type === 'message.received' && !event.synthetic ? at : []))
    if (starts.length > count) return { events: events.slice(starts.at(-count)), hasEarlier: true }
    if (size >= seq) return { events, hasEarlier: false }
  }
}

/**
 * The most recently used thread without an owner. A thread with an owner belongs to a server's user on the same store.
 */
export async function latestThread(
  agent: Agent,
  journal: Journal,
): Promise<{ id: string; unfinished?: string } | undefined> {
  const { items } = await agent.threads({ limit: RECENT })
  const [latest] = items.filter((row) => row.owner === undefined).sort((a, b) => b.updatedAt - a.updatedAt)
  if (!latest) return undefined
  const [unfinished] = unfinishedRoots(await stateAt(journal, latest.id))
  return { id: latest.id, unfinished: unfinished?.prompt }
}
