import { currentBranch } from '../agent/branches/read.js'
import type { EventOf, JournalEvent } from '../core/events/index.js'
import type { Message } from '../core/messages.js'
import { eventsBetween, stateAt } from '../runtime/loading/state.js'
import type { Conversation } from './conversation.js'
import { filled, outcomeIn, withDeltas } from './stored.js'
import type { Turn } from './turn.js'
import { type TurnUpdate, updatesOf } from './updates.js'
import { type Wait, waitsIn } from './waits.js'

export interface PastTurn extends Turn {
  /** The user's message, after any history that came with it. */
  readonly messages: readonly (Extract<Message, { role: 'user' | 'assistant' }> & { readonly id: string })[]
}

interface Exchange {
  readonly received: EventOf<'message.received'>
  /** From the message on. */
  readonly events: JournalEvent[]
}

/** The turns of the current branch, each with the updates that a page would have been sent. */
export async function* turnsOf(conversation: Conversation): AsyncGenerator<PastTurn> {
  const { journal } = conversation.runtime.deps
  const threadId = await currentBranch(journal, conversation.id)
  const state = await stateAt(journal, threadId)
  const exchanges = await exchangesIn(eventsBetween(journal, threadId, 0, state.seq))
  const waits = await waitsIn(journal, state)
  for (const exchange of exchanges) {
    const { messageId, messages } = await filled(journal, exchange.received)
    const idOf = (at: number): string => (at === messages.length - 1 ? messageId : `${messageId}-${at}`)
    const shown = messages.flatMap((message, at) =>
      message.role === 'user' || message.role === 'assistant' ? { ...message, id: idOf(at) } : [],
    )
    yield {
      messageId,
      // Nothing is stored of a message that a guard blocked.
      messages: messages.length > 0 ? shown : [{ id: messageId, role: 'user', content: [] }],
      updates: pastUpdates(conversation, exchange, exchange === exchanges.at(-1) ? waits : []),
    }
  }
}

async function* pastUpdates(
  conversation: Conversation,
  { received: { runId, messageId }, events }: Exchange,
  waits: readonly Wait[],
): AsyncGenerator<TurnUpdate> {
  const { journal } = conversation.runtime.deps
  yield* updatesOf(withDeltas(journal, events), runId, messageId, new Set())
  const outcome = (await outcomeIn(journal, events, runId)) ?? { status: 'waiting' }
  yield { type: 'end', result: conversation.conceal(outcome), waits }
}

/** Sorts events by the message that they answer. A call's result goes with its call, however late it comes. */
async function exchangesIn(pages: AsyncIterable<readonly JournalEvent[]>): Promise<Exchange[]> {
  let exchanges: Exchange[] = []
  const started = new Set<string>()
  const byId = new Map<string, Exchange | undefined>()
  let rootId: string | undefined
  for await (const page of pages) {
    for (const event of page) {
      if (event.type === 'message.received' && !event.synthetic && !event.call) {
        exchanges.push({ received: event, events: [] })
        byId.set(event.runId, exchanges.at(-1))
      }
      // A message that was still queued stays with the branch that it was sent on.
      if (event.type === 'thread.forked') exchanges = exchanges.filter(({ received }) => started.has(received.runId))
      if (event.type === 'run.started') {
        started.add(event.runId)
        if (!byId.has(event.runId) && rootId) byId.set(event.runId, byId.get(rootId))
        if (!event.parent) rootId = event.runId
      }
      if (event.type === 'call.proposed') byId.set(event.callId, byId.get(event.runId))
      byId.get('callId' in event ? event.callId : event.runId)?.events.push(event)
    }
  }
  return exchanges
}
