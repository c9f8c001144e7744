import { setTimeout as sleep } from 'node:timers/promises'
import { runMessage, runThread, type Send } from '../agent/runs.js'
import type { AnswerReceipt } from '../agent/types.js'
import { ToolyardError } from '../core/errors.js'
import type { AgentEvent } from '../core/events/index.js'
import type { RunResult } from '../core/result.js'
import type { CallRow } from '../core/store/journal.js'
import type { Runtime } from '../runtime/runtime.js'
import { Channel } from '../support/channel.js'
import { filledStream } from '../support/content.js'
import type { Caller } from './config.js'
import { type PreparedMessage, servedFor } from './conversation.js'
import { eventStream, type Frame } from './http/sse.js'
import { resultFor } from './redact.js'
import type { Services } from './services.js'

/** A reader that is further behind is cut off. The run goes on, and its events can be read from the journal. */
const BACKLOG = 20_000
/** A thread whose run has just ended looks busy until its worker has released it. */
const RELEASE_MS = 100
/** Keeps the query valid when `runsPerUser` is Infinity. */
const MOST_COUNTED = 100_000

export interface Started {
  readonly runId: string
  /** As the caller may see it. It never goes unhandled, so it may be ignored. */
  readonly result: Promise<RunResult>
  /** Empty unless they were asked for. */
  readonly events: AsyncIterable<AgentEvent>
  /** The same, with references in place of stored content. Read only one of the two. */
  readonly storedEvents: AsyncIterable<AgentEvent>
}

/** Counts a run against its user's limit, or throws a 429. Returns the function that ends the count. */
export async function countRun(
  services: Services,
  userId: string,
  threadId?: string,
  stopping?: string,
): Promise<() => void> {
  return services.runs.take(userId, threadId, await busyThreads(services, userId), stopping)
}

/** Only the store knows of runs that go on by themselves, or that another node or an earlier process began. */
async function busyThreads({ backend, limits, runs }: Services, userId: string): Promise<string[]> {
  const { journal, clock } = backend.main.runtime.deps
  const find = (): Promise<string[]> => journal.busy(userId, clock.now(), Math.min(limits.runsPerUser, MOST_COUNTED))
  const busy = await find()
  if (runs.hasRoom(userId, busy) || !runs.hasRoom(userId)) return busy
  await sleep(RELEASE_MS)
  return find()
}

/** Resolves once the message is on disk. The run counts against the caller's limit until it ends or waits. */
export async function startRun(
  services: Services,
  caller: Caller,
  runtime: Runtime,
  prepared: PreparedMessage,
  reads: 'nothing' | 'result' | 'events',
): Promise<Started> {
  const release = await countRun(services, caller.id, prepared.threadId, prepared.leaves)
  await prepared.beforePost?.().catch((error: unknown) => {
    release()
    throw error
  })
  const events = new Channel<AgentEvent>()
  const send: Send = (event) => (events.backlog < BACKLOG ? events.push(event) : void events.return())
  const started = await new Promise<Started>((resolve, reject) => {
    const result: Promise<RunResult> = runMessage(runtime, prepared, reads === 'events' ? send : undefined, {
      isUnread: reads === 'nothing',
      onPosted: (runId) =>
        resolve({ runId, result, events: filledStream(runtime.deps.journal, events), storedEvents: events }),
    }).then((whole) => {
      const { runId, threadId, error } = whole
      if (error) services.log.warn({ runId, threadId, err: error }, 'a run failed')
      return resultFor(caller, whole)
    })
    result
      .then(
        ({ error }) => {
          events.end()
          // A result arrives before `onPosted` only if the message was not stored.
          if (error) reject(new ToolyardError(error.code, error.message))
        },
        (error: unknown) => {
          events.end(error)
          reject(error)
        },
      )
      .finally(release)
  })
  await prepared.confirm?.()
  return started
}

/**
 * Answers a call. The resumed run counts against its owner's limit until it ends or waits again. With `always`, the
 * answer is accepted even beyond the limit.
 */
export async function resumeRun(
  services: Services,
  { owner, agent, threadId, state, waitingFor }: CallRow,
  answer: () => Promise<AnswerReceipt>,
  always = false,
): Promise<AnswerReceipt> {
  // A repeated or late answer resumes no run, so it gets its receipt whatever the limit.
  if (owner === undefined || state === 'settled') return answer()
  const busy = always || waitingFor === undefined ? undefined : await busyThreads(services, owner)
  const release = services.runs.join(owner, threadId, busy)
  try {
    const receipt = await answer()
    const { runtime } = servedFor(services, agent)
    if (receipt.status === 'accepted')
      runThread(runtime, threadId, {}, undefined, { isUnread: true }).then(release, release)
    else release()
    return receipt
  } catch (error) {
    release()
    throw error
  }
}

/** A stream that counts against the caller's limit. `prepare` runs once there is room for it. */
export async function streamTo(
  { streams, closing, log }: Services,
  caller: Caller,
  prepare: () => Promise<(signal: AbortSignal) => AsyncIterable<Frame>>,
  headers?: Readonly<Record<string, string>>,
): Promise<Response> {
  const release = streams.take(caller.id)
  try {
    return eventStream(await prepare(), {
      closing,
      headers,
      onEnd(error) {
        release()
        if (error && !closing.aborted) log.warn({ err: error }, 'a stream ended early')
      },
    })
  } catch (error) {
    release()
    throw error
  }
}
