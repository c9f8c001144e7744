import { destinationOf } from '../agent/branches/destination.js'
import { FROM_PAGE } from '../agent/conceal.js'
import { readInput } from '../agent/input.js'
import { internalsOf } from '../agent/internals.js'
import { untilIdle } from '../agent/short-lived.js'
import { startMessage } from '../agent/start.js'
import type { Agent, WaitUntil } from '../agent/types.js'
import { plainWarning, withoutDetails } from '../core/conceal.js'
import { ToolyardError } from '../core/errors.js'
import type { RunResult } from '../core/result.js'
import { digestOf } from '../support/digest.js'
import { checkOptions, is, type Rules } from '../support/options.js'
import type { Conversation } from './conversation.js'
import type { ChatCaller } from './types.js'

const CALLER_RULES: Rules<ChatCaller> = { owner: is.id, permissions: is.listOf(is.id), metadata: is.record }

/** Checks the agent and the caller at once, and returns a function that gives the caller's chat of an id. */
export function chatsOf(
  agent: Agent<unknown>,
  caller: ChatCaller,
  waitUntil?: WaitUntil,
): (chatId: string) => Conversation {
  const { runtime, onBusy, switcher } = internalsOf(agent)
  if (caller?.owner === undefined) throw new ToolyardError('invalid-option', 'caller.owner is missing.')
  checkOptions(caller, CALLER_RULES, { prefix: 'caller.', open: true })
  const { owner, permissions } = caller
  const { onError, closing } = runtime.deps

  /** The page is not told why a run failed, so the developer must be. */
  function reported(result: RunResult): RunResult {
    const { error } = result
    if (error && withoutDetails(error) !== error) onError(new ToolyardError(error.code, error.message))
    return result
  }

  return (chatId) => {
    // Pages choose their own ids, so the same id from two owners, or for two agents, is two chats.
    const rootId = `thread_${digestOf('chat', runtime.agent, owner, chatId)}`
    return {
      id: rootId,
      runtime,
      switcher,
      by: owner,
      async start({ id, input, metadata: sent, replacement }, giveAnswers) {
        const metadata = (sent ?? caller.metadata) && { ...sent, ...caller.metadata }
        const { message } = readInput(runtime.agent, input, { id, owner, permissions, metadata, by: owner }, onBusy)
        const { threadId, leaves, open, isNew } = await destinationOf(runtime, rootId, message, replacement)
        try {
          await (open ?? giveAnswers)()
          const incoming = { threadId, message: { ...message, profile: FROM_PAGE } }
          const started = await startMessage(runtime, incoming, 'events', reported)
          if (isNew) await switcher.select(rootId, threadId)
          return { ...started, threadId }
        } finally {
          // An approval may have been accepted before another part of the request was refused.
          waitUntil?.(Promise.all([threadId, leaves ?? []].flat().map((one) => untilIdle(runtime, one))))
        }
      },
      conceal: ({ error, warnings, ...outcome }) => ({
        ...outcome,
        error: error && withoutDetails(error),
        warnings: warnings?.map(plainWarning),
      }),
      report(error) {
        if (!closing.aborted) onError(error)
      },
    }
  }
}
