import { listOf } from '../../core/chain.js'
import { filledMessage } from '../../core/fill.js'
import { waitingFor } from '../../core/next/order.js'
import type { RunResult } from '../../core/result.js'
import { findCall, findRun, openCall, openCalls, type ThreadState } from '../../core/state.js'
import { untilRest } from '../../runtime/following/watch.js'
import type { Runtime } from '../../runtime/runtime.js'
import type { Observer, OpenThread } from '../../runtime/thread.js'
import { withContent } from '../../support/content.js'
import { readInput } from '../input.js'
import { runMessage, runThread } from '../runs.js'
import type { InvokeRequest, InvokeResult } from './types.js'

/** Callers who name no owner share this one, and with it a cache and a history. */
const BUILDER = '(builder)'

export function invoke(runtime: Runtime, request: InvokeRequest, waitForResult = false): Promise<InvokeResult> {
  const { messages, metadata = {} } = request
  const { threadId, owner = BUILDER, permissions, sessionContext } = metadata
  const incoming = readInput(runtime.agent, messages, { threadId, owner, permissions, metadata }, 'steer')
  const stays = sessionContext?.waitForResult ?? waitForResult
  return runtime.use(
    { threadId: incoming.threadId, kind: 'message', id: incoming.message.messageId },
    async (thread) => {
      let result = await runMessage(runtime, incoming)
      while (
        stays &&
        result.pending.some((call) => call.waitingFor === 'result') &&
        (await untilAnswered(runtime, thread))
      )
        result = await continueRun(runtime, thread, result.runId)
      return withMessages(runtime, thread, result)
    },
  )
}

export function latestRun(runtime: Runtime, threadId: string): Promise<InvokeResult> {
  return runThread(runtime, threadId, {}).then((result) =>
    runtime.use(threadId, async (thread) => withMessages(runtime, thread, result)),
  )
}

/** The result of the call's run, once it ends or waits. Undefined if the thread belongs to another agent. */
export function runOfCall(runtime: Runtime, threadId: string, callId: string): Promise<InvokeResult | undefined> {
  return runtime.use({ threadId, kind: 'call', id: callId }, async (thread) => {
    const call = thread.agent === runtime.agent ? findCall(thread.committed, callId) : undefined
    return call && withMessages(runtime, thread, await continueRun(runtime, thread, call.runId))
  })
}

/** Waits for an approved call to reach the requester, if that is where it runs. */
export function untilHandedOut(runtime: Runtime, threadId: string, callId: string): Promise<void> {
  return runtime.use({ threadId, kind: 'call', id: callId }, async (thread) => {
    const call = thread.agent === runtime.agent ? openCall(thread.committed, callId) : undefined
    if (call?.placement?.side === 'client' && !waitingFor(call)) await continueRun(runtime, thread, call.runId)
  })
}

function continueRun(runtime: Runtime, thread: OpenThread, runId: string): Promise<RunResult> {
  return untilRest(runtime, thread, (state) => findRun(state, runId))
}

/** True once no call waits for its result any more. False if the builder closes first. */
function untilAnswered({ deps: { closing } }: Runtime, thread: OpenThread): Promise<boolean> {
  const waits = (state: ThreadState): boolean => openCalls(state).some((call) => waitingFor(call) === 'result')
  if (closing.aborted || !waits(thread.committed)) return Promise.resolve(!closing.aborted)
  return new Promise<boolean>((resolve, reject) => {
    const observer: Observer = {
      onCommit() {
        if (waits(thread.committed)) return
        thread.observers.delete(observer)
        resolve(true)
      },
      onFailure(error) {
        thread.observers.delete(observer)
        if (closing.aborted) resolve(false)
        else reject(error)
      },
    }
    thread.observers.add(observer)
  })
}

function withMessages({ deps }: Runtime, { committed }: OpenThread, result: RunResult): Promise<InvokeResult> {
  const { history } = findRun(committed, result.runId) ?? committed
  return withContent(deps.journal, (fill) => ({
    ...result,
    messages: listOf(history).map((message) => filledMessage(message, fill)),
  }))
}
