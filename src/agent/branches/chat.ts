// What a chat client's last message replaces, if anything. Such clients keep a message's id when they edit it or ask again.

import type { Message } from '../../core/messages.js'
import type { Journal } from '../../core/store/journal.js'
import { guardInput, guardsOfMessage } from '../../runtime/guards/inputs.js'
import type { Runtime } from '../../runtime/runtime.js'
import { digestOf } from '../../support/digest.js'
import { toMessages } from '../input.js'
import type { Input } from '../types.js'
import type { Replacement } from './destination.js'
import { contentOf, type FoundMessage, findMessage, messageAfter, recentFirst } from './read.js'

export interface ChatMessage {
  readonly id: string
  readonly input: Input
  /** What the client says that it wants. */
  readonly intent?: 'edit' | 'regenerate'
  /** Tells a repeated request from a new one, where the protocol has such an id. */
  readonly requestId?: string
  /** The ids of the user's earlier messages, from a client that does not say when it edits. It changes or drops a message. */
  readonly earlier?: readonly string[]
}

export async function replacedBy(
  runtime: Runtime,
  rootId: string,
  sent: ChatMessage,
): Promise<Replacement | undefined> {
  const { id, input, intent, requestId } = sent
  if (!intent && !sent.earlier) return undefined
  const { journal } = runtime.deps
  const recent = recentFirst(rootId, await journal.branchesOf(rootId))
  const messages = toMessages(input)
  // Two tabs that make the same change at once see the same number of branches, and so share the new one.
  const key = digestOf(id, digestOf(messages), requestId ?? recent.length)
  const known = await findMessage(journal, intent ? recent : recent.slice(0, 1), id)
  if (!known) {
    const message = await firstDropped(journal, recent[0], sent)
    return message && { message, key }
  }
  if (!(await isRepeat(runtime, known, messages))) return { message: known, key }
  if (!intent) return undefined
  // The answer under way, or the answer to this very edit, is what the client is asking for.
  const isLast = known.threadId === recent[0] && !(await messageAfter(journal, known))
  return isLast && (intent === 'edit' || known.isRunning) ? undefined : { message: known, key }
}

/** The page keeps what the user typed, and the store has what the guards made of it. */
async function isRepeat(runtime: Runtime, known: FoundMessage, messages: readonly Message[]): Promise<boolean> {
  const { deps } = runtime
  const stored = await contentOf(deps.journal, known)
  const isStored = (some: readonly Message[]): boolean => digestOf(some) === digestOf(stored.messages)
  if (isStored(messages)) return true
  const again = { ...stored, type: 'message', onBusy: 'steer', messages } as const
  const guards = await runtime.use(known.threadId, async (thread) => guardsOfMessage({ deps, thread }, again))
  if (!guards) return false
  // A message that is blocked now is refused when it is posted.
  return guardInput(guards, again).then(
    (passed) => isStored(passed.messages),
    () => false,
  )
}

/** The message that follows the client's previous one on the branch, if the client no longer has it. */
async function firstDropped(
  journal: Journal,
  threadId: string,
  { earlier = [] }: ChatMessage,
): Promise<FoundMessage | undefined> {
  const previousId = earlier.at(-1)
  const previous = previousId === undefined ? undefined : await findMessage(journal, [threadId], previousId)
  const next = previous && (await messageAfter(journal, previous))
  return next && !earlier.includes(next.messageId) ? findMessage(journal, [threadId], next.messageId) : undefined
}
