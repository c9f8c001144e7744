import { type ChatMessage, replacedBy } from '../agent/branches/chat.js'
import { currentBranch } from '../agent/branches/read.js'
import { replayRun, streamOf } from '../agent/runs.js'
import type { Started } from '../agent/start.js'
import type { AgentEvent, JournalEvent } from '../core/events/index.js'
import { waitsOnSomeone } from '../core/next/order.js'
import type { RunResult } from '../core/result.js'
import { isAnswer, latestRoot, openCall, type Run, type ThreadState, unfinishedRoots } from '../core/state.js'
import { invalidField, problemOf } from '../http/problem.js'
import { untilRest } from '../runtime/following/watch.js'
import { eventsBetween, stateAt } from '../runtime/loading/state.js'
import type { Runtime } from '../runtime/runtime.js'
import { whole } from './body.js'
import type { Conversation, NewMessage, Outcome } from './conversation.js'
import { outcomeIn, withDeltas } from './stored.js'
import { type TurnUpdate, updatesOf } from './updates.js'
import { type Answer, answerWait, type Wait, waitsElsewhere, waitsIn } from './waits.js'

/** All that is taken from a chat client's request. Of its earlier messages, only the ids are read. */
export interface TurnRequest extends Pick<NewMessage, 'clientTools'> {
  /** Left out, the answer to the conversation's last message is followed. */
  readonly message?: ChatMessage
  /** What the page sent beside its message. */
  readonly client?: Readonly<Record<string, unknown>>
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
  conversation: Conversation,
  { message, client = {}, clientTools, answerTo, knownSteps = new Set() }: TurnRequest,
): Promise<Turn> {
  const { runtime, by } = conversation
  const { journal } = runtime.deps
  const branch = await currentBranch(journal, conversation.id)
  const state = await stateAt(journal, branch)
  const id = message?.id ?? lastAnswered(state)?.messageIds.at(-1)
  if (id === undefined) throw invalidField('messages', 'must end with a message from the user')
  const input = whole(message?.input) ?? id
  const metadata = message && Object.keys(client).length > 0 ? { client: whole(client) } : undefined
  const replacement = message && (await replacedBy(runtime, conversation.id, message))
  const approved: string[] = []
  async function giveAnswers(): Promise<void> {
    for (const wait of await waitsIn(journal, state)) {
      const answer = answerTo?.(wait)
      if (!answer) continue
      await answerWait(runtime, by, wait, whole(answer))
      if (wait.background && 'approved' in answer && answer.approved) approved.push(wait.callId)
    }
    if (branch === conversation.id) return
    // The page could not show what came of approving such a request, but its user must be able to stop it.
    for await (const wait of waitsElsewhere(journal, conversation.id, branch)) {
      const answer = answerTo?.(wait)
      if (answer && 'withdrawn' in answer) await answerWait(runtime, by, wait, answer)
    }
  }
  const started = await conversation.start({ id, input, metadata, clientTools, replacement }, giveAnswers)
  return { messageId: id, updates: follow(conversation, started, id, knownSteps, approved) }
}

async function* follow(
  conversation: Conversation,
  started: Started & { readonly threadId: string },
  messageId: string,
  knownSteps: ReadonlySet<string>,
  approved: readonly string[],
): AsyncGenerator<TurnUpdate> {
  const { journal } = conversation.runtime.deps
  let result: Outcome = { status: 'waiting' }
  async function* events(): AsyncGenerator<AgentEvent> {
    result = yield* eventsOfAnswer(conversation, started, approved)
  }
  try {
    yield* updatesOf(events(), started.runId, messageId, knownSteps)
    const ids = new Set(result.pending?.map(({ id }) => id))
    const waits = ids.size > 0 ? await waitsIn(journal, await stateAt(journal, started.threadId)) : []
    yield { type: 'end', result: conversation.conceal(result), waits: waits.filter(({ id }) => ids.has(id)) }
  } catch (err) {
    conversation.report(err)
    const error = { code: 'internal', message: problemOf(err).message } as const
    yield { type: 'end', result: { status: 'failed', error }, waits: [] }
  }
}

/**
 * The message's run, and then the runs that calls in the background have begun since. Of those calls, it waits only for
 * the ones that this request `approved`.
 */
async function* eventsOfAnswer(
  { runtime }: Conversation,
  { threadId, ...first }: Started & { readonly threadId: string },
  approved: readonly string[],
): AsyncGenerator<AgentEvent, Outcome> {
  const { journal } = runtime.deps
  for (let run: Omit<Started, 'storedEvents'> = first; ; ) {
    let endSeq: number | undefined
    for await (const event of run.events) {
      if (event.type === 'run.ended' && event.runId === run.runId) endSeq = event.seq
      yield event
    }
    let result = await run.result
    if (approved.length > 0 && run === first && endSeq !== undefined)
      result = { ...result, pending: (await untilCallsRest(runtime, threadId, approved)).pending }
    if (endSeq === undefined || (await journal.thread(threadId))?.seq === endSeq) return result
    const state = await stateAt(journal, threadId)
    if (lastAnswered(state)?.id !== first.runId) return result

    const runId = unfinishedRoots(state)[0]?.id
    const later: JournalEvent[] = []
    for await (const events of eventsBetween(journal, threadId, endSeq, state.seq)) later.push(...events)
    const cut = later.findIndex((event) => event.runId === runId)
    // The run under way is followed from its start, but that leaves out the results of other runs' calls.
    const stored = later.filter((event, at) => cut < 0 || at < cut || event.type === 'call.settled')
    yield* withDeltas(journal, stored)
    if (runId === undefined) return { ...result, ...(await outcomeIn(journal, stored)) }
    const stream = streamOf(journal, (send) => replayRun(runtime, threadId, runId, send))
    run = { runId, events: stream, result: stream.result }
  }
}

/** Resolves once each of the calls has ended or waits on someone. A long-running call is not waited for. */
function untilCallsRest(runtime: Runtime, threadId: string, callIds: readonly string[]): Promise<RunResult> {
  function isWorking(state: ThreadState, id: string): boolean {
    const call = openCall(state, id)
    return call !== undefined && call.placement?.delivery !== 'later' && !waitsOnSomeone(state, call)
  }
  const pick = (state: ThreadState) => (callIds.some((id) => isWorking(state, id)) ? undefined : latestRoot(state))
  return runtime.use(threadId, (thread) => untilRest(runtime, thread, pick, { enough: () => true, isUnread: true }))
}
