import type { SettledEvent } from '../core/events/envelope.js'
import type { AgentEvent } from '../core/events/index.js'
import type { ModelResponded } from '../core/events/run.js'
import type { Json } from '../core/json.js'
import type { Outcome } from './conversation.js'
import type { Wait } from './waits.js'

/**
 * One update of the answer to a message, in a form that all chat protocols share. A step is one model reply with its
 * calls.
 */
export type TurnUpdate =
  | { readonly type: 'step'; readonly id: string }
  | { readonly type: 'text' | 'reasoning'; readonly text: string }
  | { readonly type: 'arguments'; readonly callId: string; readonly name: string; readonly text: string }
  /** The model request failed and is retried. What the step has streamed so far must be discarded. */
  | { readonly type: 'retry' }
  | ({ readonly type: 'replied' } & Pick<ModelResponded, 'files' | 'sources'>)
  | { readonly type: 'call'; readonly callId: string; readonly name: string; readonly input: Json }
  | { readonly type: 'progress'; readonly callId: string; readonly data: Json }
  | ({ readonly type: 'result' } & Pick<SettledEvent, 'callId' | 'outcome' | 'output' | 'error' | 'files'>)
  | {
      readonly type: 'end'
      readonly result: Outcome
      readonly waits: readonly Wait[]
    }

export const answerIdOf = (messageId: string): string => `${messageId}-answer`

/**
 * An answer is the message's run, and the runs that long-running calls begin before the next message.
 * Leaves out what came before the message, the steps that the client has, asides, child runs and inner calls.
 * The results of all calls pass, since the client may have been asked about a child's.
 */
export async function* updatesOf(
  events: AsyncIterable<AgentEvent>,
  runId: string,
  messageId: string,
  knownSteps: ReadonlySet<string>,
): AsyncGenerator<TurnUpdate> {
  const roots = new Set([runId])
  let reached = false
  let replies = 0
  let announced: string | undefined
  for await (const event of withoutLateArguments(events)) {
    reached ||= event.type === 'message.received' && event.messageId === messageId
    if (!reached) continue
    if (event.type === 'call.progress') yield { type: 'progress', callId: event.callId, data: event.data }
    if (event.type === 'call.settled') {
      const { callId, outcome, output, error, files } = event
      yield { type: 'result', callId, outcome, output, error, files }
    }
    if (event.type === 'run.started' && !event.parent) roots.add(event.runId)
    if (!roots.has(event.runId) || ('parentId' in event && event.parentId)) continue
    const endsWithText = event.type === 'run.ended' && Boolean(event.text)
    if (event.type === 'model.responded' || event.type === 'step.planned' || endsWithText) replies += 1
    // A reply is counted once it is whole: after its deltas, and before its calls.
    const isCounted = event.type === 'model.responded' || event.type === 'call.proposed'
    const id = `${answerIdOf(messageId)}-${isCounted ? replies : replies + 1}`
    const update = updateOfStep(event)
    if (!update || knownSteps.has(id)) continue
    if (id !== announced) yield { type: 'step', id }
    announced = id
    yield update
  }
}

/**
 * If a call's arguments were not streamed, the runtime emits them as one `call.delta` just before `call.proposed`. That
 * delta looks like the start of the next reply. So a delta right after a reply is held back, and dropped if
 * `call.proposed` follows.
 */
async function* withoutLateArguments(events: AsyncIterable<AgentEvent>): AsyncGenerator<AgentEvent> {
  let held: AgentEvent | undefined
  let followsReply = false
  for await (const event of events) {
    if (held && event.type !== 'call.proposed') yield held
    held = followsReply && event.type === 'call.delta' ? event : undefined
    if (!held) yield event
    followsReply = event.type === 'model.responded' || event.type === 'step.planned' || event.type === 'call.proposed'
  }
}

function updateOfStep(event: AgentEvent): TurnUpdate | undefined {
  switch (event.type) {
    case 'text.delta':
      return { type: 'text', text: event.text }
    case 'reasoning.delta':
      return { type: 'reasoning', text: event.text }
    case 'call.delta':
      return { type: 'arguments', callId: event.callId, name: event.name, text: event.text }
    case 'call.proposed':
      return { type: 'call', callId: event.callId, name: event.name, input: event.input }
    case 'model.failed':
      return event.retryAt === undefined ? undefined : { type: 'retry' }
    case 'model.responded':
      return event.aside ? { type: 'replied' } : { type: 'replied', files: event.files, sources: event.sources }
    default:
      return undefined
  }
}
