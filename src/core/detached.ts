import type { UserMessage } from './messages.js'
import { type Call, newRun, type ThreadState } from './state.js'
import { toolMessage } from './tool-message.js'
import { NO_USAGE } from './usage.js'

/**
 * The outcome of a detached call queues as a run of its own, so it never steers another.
 * A cancelled one is no reason to ask the model anything, and waits for the next run as a note.
 */
export function deliverLater(state: ThreadState, call: Call): ThreadState {
  const { content, files } = toolMessage({ ...call, detached: false })
  const heading = `[Not from the user] The task ${call.id} (${call.name}) has ended as "${call.settlement?.outcome}".`
  const text = `${heading} What follows is the tool's output.\n${content}`
  const message: UserMessage = {
    role: 'user',
    content: files?.length ? [{ type: 'text', text }, ...files] : text,
    outcomeOf: call.name,
  }
  if (call.settlement?.outcome === 'cancelled') return { ...state, notes: [...state.notes, message] }
  const { caller, prompt, trace, chainId, settings } = call.origin.run
  const run = {
    ...newRun(`run_${call.id}`, caller),
    prompt,
    trace,
    chainId,
    settings: { maxTotalTokens: settings.maxTotalTokens },
    speaker: call.settlement?.actions?.handOver,
    usage: call.usage ?? NO_USAGE,
    inbox: [message],
  }
  return { ...state, queued: [...state.queued, run] }
}
