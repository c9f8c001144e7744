import { ToolyardError } from '../../core/errors.js'
import type { JournalEvent } from '../../core/events/index.js'
import { replay } from '../../core/fold/index.js'
import { unfinishedRoots } from '../../core/state.js'
import type { Agent } from '../../index.js'

const RECENT = 100

/** Empty for a thread that does not exist. */
export async function storedEvents(agent: Agent, threadId: string, after = 0): Promise<JournalEvent[]> {
  const events: JournalEvent[] = []
  try {
    for await (const event of agent.events(threadId, { after, follow: false })) if ('seq' in event) events.push(event)
  } catch (error) {
    if (!(error instanceof ToolyardError && error.code === 'unknown-thread')) throw error
  }
  return events
}

/**
 * The most recently used thread without an owner. A thread with an owner belongs to a server's user on the same store.
 */
export async function latestThread(agent: Agent): Promise<{ id: string; unfinished?: string } | undefined> {
  const { items } = await agent.threads({ limit: RECENT })
  const [latest] = items.filter((row) => row.owner === undefined).sort((a, b) => b.updatedAt - a.updatedAt)
  if (!latest) return undefined
  const [unfinished] = unfinishedRoots(replay(await storedEvents(agent, latest.id)))
  return { id: latest.id, unfinished: unfinished?.prompt }
}
