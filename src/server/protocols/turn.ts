import { type ChatMessage, replacedBy } from '../../agent/branches/chat.js'
import { isAnswer, latestRoot, type Run, type ThreadState } from '../../core/state.js'
import type { Session } from '../../core/store/directory.js'
import type { Caller } from '../config.js'
import { branchOf, type MessageRequest, prepareMessage, servedFor, stateOf } from '../conversation.js'
import { invalidField, problemOf } from '../http/problem.js'
import { type Started, startRun } from '../runs.js'
import type { Services } from '../services.js'
import { type TurnUpdate, updatesOf } from './updates.js'
import { type Answer, answerWait, type Wait, waitsIn } from './waits.js'

/** All that is taken from a chat client's request. Of its earlier messages, only the ids are read. */
export interface TurnRequest extends Pick<MessageRequest, 'clientTools'> {
  /** Left out, the answer to the session's last message is followed. */
  readonly message?: ChatMessage
  answerTo?(wait: Wait): Answer | undefined
  /** The steps that the client has, which are not sent again. */
  readonly knownSteps?: ReadonlySet<string>
}

export interface Turn {
  readonly messageId: string
  /** The last update is always `end`. */
  readonly updates: AsyncIterable<TurnUpdate>
}

export function lastAnswered(state: ThreadState): Run | undefined {
  return latestRoot(state, isAnswer)
}

/**
 * Submits the client's answers, posts its message and follows the run. A message that is already stored is not posted
 * again, and one that replaces another goes to a new branch.
 */
export async function takeTurn(
  services: Services,
  caller: Caller,
  session: Session,
  { message, clientTools, answerTo, knownSteps = new Set() }: TurnRequest,
): Promise<Turn> {
  const state = await stateOf(services, await branchOf(services, session))
  const id = message?.id ?? lastAnswered(state)?.messageIds.at(-1)
  if (id === undefined) throw invalidField('messages', 'must end with a message from the user')
  const replacement = message && (await replacedBy(services.backend.store.journal, session.id, message))
  const request = { id, input: message?.input ?? id, clientTools, replacement }
  const incoming = await prepareMessage(services, caller, session, request)
  async function giveAnswers(): Promise<void> {
    for (const wait of await waitsIn(services, state)) {
      const answer = answerTo?.(wait)
      if (answer) await answerWait(services, caller, wait, answer)
    }
  }
  const { runtime } = servedFor(services, session.agent)
  // A new branch has no call that waits.
  const beforePost = incoming.beforePost ?? giveAnswers
  const started = await startRun(services, caller, runtime, { ...incoming, beforePost }, 'events')
  return { messageId: id, updates: follow(services, started, id, knownSteps) }
}

async function* follow(
  services: Services,
  { events, runId, result: resting }: Started,
  messageId: string,
  knownSteps: ReadonlySet<string>,
): AsyncGenerator<TurnUpdate> {
  try {
    yield* updatesOf(events, runId, messageId, knownSteps)
    const result = await resting
    const ids = new Set(result.pending.map(({ id }) => id))
    const waits = ids.size > 0 ? await waitsIn(services, await stateOf(services, result.threadId)) : []
    yield { type: 'end', result, waits: waits.filter(({ id }) => ids.has(id)) }
  } catch (err) {
    if (!services.closing.aborted) services.log.error({ err }, 'a run could not be followed')
    const error = { code: 'internal', message: problemOf(err).message } as const
    yield { type: 'end', result: { status: 'failed', error }, waits: [] }
  }
}
