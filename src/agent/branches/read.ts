// Reading a conversation that may have branches. It is named by the id of its first thread, the root.
import type { EventOf } from '../../core/events/index.js'
import { isAtRest } from '../../core/result.js'
import { runOfMessage } from '../../core/state.js'
import type { Branch } from '../../core/store/branches.js'
import type { Journal } from '../../core/store/journal.js'
import { eventsBetween, stateWith } from '../../runtime/loading/state.js'
import { withContent } from '../../support/content.js'

/** A message is usually the first event that is read. */
const EVENTS_AT_ONCE = 50

type Received = EventOf<'message.received'> & { readonly seq: number }

/** A message from the user, and the branch that it was found on. */
export interface FoundMessage {
  readonly threadId: string
  /** With references in place of stored content. */
  readonly event: Received
  /** It began its run, and did not steer one that was under way. */
  readonly beganRun: boolean
  /** Its run has neither ended nor stopped to wait for someone. */
  readonly isRunning: boolean
}

export async function currentBranch(journal: Journal, rootId: string): Promise<string> {
  return (await journal.currentBranches([rootId])).get(rootId) ?? rootId
}

/** Leaves out a branch whose first message was never stored. */
export async function listBranches(journal: Journal, rootId: string): Promise<Branch[]> {
  return (await journal.branchesOf(rootId)).filter(({ rank }) => rank > 0)
}

/** Every thread of the conversation, newest first, so the root is last. */
export async function threadsOf(journal: Journal, rootId: string): Promise<string[]> {
  return [...new Set([rootId, ...(await journal.branchesOf(rootId)).map(({ id }) => id)])].reverse()
}

/** The threads that a stop must reach. A long-running call goes on in the branch that an edit has left. */
export async function* threadsToStop(journal: Journal, rootId: string): AsyncGenerator<string> {
  for (const [at, id] of recentFirst(rootId, await journal.branchesOf(rootId)).entries()) {
    const thread = await journal.thread(id)
    if (thread && (at === 0 || thread.wakeAt !== undefined)) yield id
  }
}

/** The current branch, then the one that was current before it, and so on. */
export function recentFirst(rootId: string, branches: readonly Branch[]): [string, ...string[]] {
  const selected = branches.filter(({ rank }) => rank > 0).sort((a, b) => b.rank - a.rank)
  const [current = rootId, ...others] = selected.map(({ id }) => id)
  return [current, ...others]
}

/** Looks on each of the threads in turn. */
export async function findMessage(
  journal: Journal,
  threadIds: readonly string[],
  messageId: string,
): Promise<FoundMessage | undefined> {
  for (const threadId of threadIds) {
    const state = await stateWith(journal, threadId, { kind: 'message', id: messageId })
    const run = runOfMessage(state, messageId)
    if (!run) continue
    const isRunning = !run.ending && !isAtRest(state, run, Date.now())
    for await (const event of userMessages(journal, threadId, run.seq - 1))
      if (event.messageId === messageId) return { threadId, event, beganRun: event.seq === run.seq, isRunning }
  }
  return undefined
}

/** An id that several branches have stands for its version on the most recent of them. */
export async function findOnAnyBranch(
  journal: Journal,
  rootId: string,
  messageId: string,
): Promise<FoundMessage | undefined> {
  return findMessage(journal, recentFirst(rootId, await journal.branchesOf(rootId)), messageId)
}

export async function messageAfter(journal: Journal, { threadId, event }: FoundMessage): Promise<Received | undefined> {
  for await (const next of userMessages(journal, threadId, event.seq)) return next
  return undefined
}

export async function lastMessage(journal: Journal, threadId: string): Promise<Received | undefined> {
  let last: Received | undefined
  for (let until = (await journal.thread(threadId))?.seq ?? 0; until > 0 && !last; until -= EVENTS_AT_ONCE)
    for await (const event of userMessages(journal, threadId, Math.max(until - EVENTS_AT_ONCE, 0), until)) last = event
  return last
}

export function contentOf(journal: Journal, { event }: FoundMessage): Promise<Received> {
  return withContent(journal, (fill) => fill(event))
}

async function* userMessages(
  journal: Journal,
  threadId: string,
  after: number,
  until?: number,
): AsyncGenerator<Received> {
  for await (const events of eventsBetween(journal, threadId, after, until, EVENTS_AT_ONCE))
    for (const event of events) if (event.type === 'message.received' && !event.synthetic && !event.call) yield event
}
