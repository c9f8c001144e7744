import { accept, acceptBlocked, type MessageInput } from '../core/accept.js'
import { failureOf, invalidInput, ToolyardError } from '../core/errors.js'
import type { AgentEvent } from '../core/events/index.js'
import { type RunResult, worksInBackground } from '../core/result.js'
import { findRun, latestRoot, runOfMessage } from '../core/state.js'
import type { Journal } from '../core/store/journal.js'
import { NO_USAGE } from '../core/usage.js'
import { unknownThread } from '../runtime/following/follow.js'
import { RunEvents } from '../runtime/following/run-events.js'
import { type PickRun, untilRest, type Watching } from '../runtime/following/watch.js'
import { guardInput, guardsOfMessage } from '../runtime/guards/inputs.js'
import { blockReason } from '../runtime/guards/run-guards.js'
import type { Runtime } from '../runtime/runtime.js'
import type { OpenThread } from '../runtime/thread.js'
import { checkJson } from '../schema/schema.js'
import { Channel } from '../support/channel.js'
import { filledStream } from '../support/content.js'
import { checkOptions, is } from '../support/options.js'
import type { ThreadMessage } from './input.js'
import type { OnToken, RunStream, WaitOptions } from './types.js'

const EMPTIED = { messages: [], call: undefined, metadata: undefined, config: undefined, profile: undefined }

/** Takes events whose stored content is not filled in. */
export type Send = (event: AgentEvent) => void

/** Also gives the text of prompt tools to `onToken`. A consumer that fails is reported, and does not stop the run. */
export function withTokens(
  { deps: { onError } }: Runtime,
  onToken: OnToken | undefined,
  send?: Send,
): Send | undefined {
  if (!onToken) return send
  const consume = async (...token: Parameters<OnToken>): Promise<unknown> => onToken(...token)
  return (event) => {
    send?.(event)
    if (event.type !== 'call.text') return
    consume(event.text, { toolName: event.name, callId: event.callId, offset: event.offset }).catch(onError)
  }
}

/** Adds a message to its thread, and follows the run that takes it. Once it is stored, `incoming` is emptied. */
export async function runMessage(
  runtime: Runtime,
  incoming: ThreadMessage,
  send?: Send,
  { onPosted, ...watching }: Watching & { readonly onPosted?: (runId: string) => void } = {},
): Promise<RunResult> {
  const { threadId, message } = incoming
  const pick: PickRun = (state) => runOfMessage(state, message.messageId)
  try {
    return await runtime.use({ threadId, kind: 'message', id: message.messageId }, async (thread) => {
      checkCaller(runtime, thread, message.owner)
      return observing(runtime, thread, pick, {
        send,
        watching,
        fromStart: pick(thread.committed) !== undefined,
        async begin() {
          const passed = await guarded(runtime, thread, message)
          if (passed) {
            await post(runtime, thread, passed)
            await incoming.onStored?.(passed.messages).catch(runtime.deps.onError)
          }
          // The message may wait long in the queue, and those who wait for it would keep its content in memory.
          Object.assign(message, EMPTIED)
          onPosted?.(pick(thread.committed)?.id ?? message.runId)
        },
      })
    })
  } catch (error) {
    if (!(error instanceof ToolyardError && (error.code === 'store-full' || error.code === 'blocked'))) throw error
    const { runId } = message
    return {
      runId,
      threadId,
      status: 'failed',
      text: '',
      error: failureOf(error),
      usage: NO_USAGE,
      calls: [],
      pending: [],
    }
  }
}

export function streamOf(journal: Journal, run: (send: Send) => Promise<RunResult>): RunStream {
  const channel = new Channel<AgentEvent>()
  const result = run((event) => channel.push(event))
  result.then(
    () => channel.end(),
    (error: unknown) => channel.end(error),
  )
  return { result, [Symbol.asyncIterator]: () => filledStream(journal, channel) }
}

/** Follows a run from its start. */
export function replayRun(runtime: Runtime, threadId: string, runId: string, send: Send): Promise<RunResult> {
  const pick: PickRun = (state) => findRun(state, runId)
  return runtime.use(threadId, async (thread) => {
    if (!pick(thread.committed)) throw invalidInput(`Thread "${threadId}" no longer has the run "${runId}".`)
    return observing(runtime, thread, pick, { send, fromStart: true })
  })
}

/** Follows a thread's latest run. */
export async function runThread(
  runtime: Runtime,
  threadId: string,
  options: WaitOptions,
  send?: Send,
  watching?: Watching,
): Promise<RunResult> {
  checkOptions(options, { background: is.flag })
  if (!is.id.test(threadId)) throw unknownThread(threadId)
  return runtime.use(threadId, async (thread) => {
    if (thread.committed.seq === 0) throw unknownThread(threadId)
    checkCaller(runtime, thread, undefined)
    const { clock } = runtime.deps
    const latestIn: PickRun = (state) => latestRoot(state)
    const latest = latestIn(thread.committed)
    if (!latest) throw invalidInput(`Thread "${threadId}" has no run yet. Send it a message.`)
    const pick: PickRun = options.background
      ? (state) => (worksInBackground(state, clock.now()) ? undefined : latestIn(state))
      : (state) => findRun(state, latest.id)
    // The latest run may have ended or be waiting while its long-running calls still need a worker.
    if (worksInBackground(thread.committed, clock.now())) void runtime.advance(threadId)
    return observing(runtime, thread, pick, { send, watching })
  })
}

/**
 * What the guards let through of a message. If they block it, that is journalled as its run's failure. In a busy thread
 * a blocked message gets no run, and this rejects.
 */
async function guarded(runtime: Runtime, thread: OpenThread, message: MessageInput): Promise<MessageInput | undefined> {
  const guards = guardsOfMessage({ deps: runtime.deps, thread }, message)
  if (!guards) return message
  if (runOfMessage(thread.committed, message.messageId)) return undefined
  try {
    return await guardInput(guards, message)
  } catch (error) {
    const failure = { code: 'blocked', message: blockReason(error) } as const
    await thread.write((state) => {
      checkCaller(runtime, thread, message.owner)
      return acceptBlocked(state, message, failure)
    })
    if (runOfMessage(thread.committed, message.messageId)) return undefined
    throw error
  }
}

/** Resolves once the message is safely stored. */
async function post(runtime: Runtime, thread: OpenThread, message: MessageInput): Promise<void> {
  const trace = runtime.deps.instruments.traceOf?.(thread.id, message.runId)
  await thread.write(
    (state, now) => {
      checkCaller(runtime, thread, message.owner)
      const {
        status,
        events,
        issues = [],
      } = accept(state, { ...message, trace, owner: state.owner ?? message.owner }, now, checkJson)
      if (status !== 'duplicate' && state.seq > 0 && message.messages.some(({ role }) => role === 'tool')) {
        throw invalidInput(
          `Only a new thread takes calls and results, and "${thread.id}" has begun. Answer a call with resolve.`,
        )
      }
      if (status !== 'conflict') return events
      const reasons = [`Thread "${thread.id}" is busy with another run.`, ...issues.map((issue) => issue.message)]
      throw new ToolyardError('busy', reasons.join(' '))
    },
    { sync: true },
  )
}

interface Observing {
  readonly send?: Send
  readonly watching?: Watching
  readonly fromStart?: boolean
  begin?(): Promise<void>
}

async function observing(
  runtime: Runtime,
  thread: OpenThread,
  pick: PickRun,
  { send, watching, fromStart, begin }: Observing,
): Promise<RunResult> {
  const events = send && new RunEvents(runtime.deps.journal, thread, pick, send)
  try {
    if (fromStart) await events?.catchUp()
    if (events) thread.observers.add(events)
    await begin?.()
    return await untilRest(runtime, thread, pick, watching)
  } finally {
    if (events) {
      thread.observers.delete(events)
      await events.flushed()
    }
  }
}

function checkCaller(runtime: Runtime, { id, agent, state }: OpenThread, owner: string | undefined): void {
  if (agent !== runtime.agent) {
    throw new ToolyardError('wrong-agent', `Thread "${id}" belongs to the agent "${agent}", not to "${runtime.agent}".`)
  }
  if (state.seq > 0 && owner !== undefined && owner !== state.owner) {
    throw new ToolyardError('wrong-owner', `Thread "${id}" does not belong to "${owner}".`)
  }
}
