import { type AGUIEvent, EventType, type Interrupt, type RunAgentInput, type RunFinishedOutcome } from '@ag-ui/core'
import { z } from 'zod'
import type { TurnUpdate } from '../updates.js'
import { noticeOf, questionFor, type Wait } from '../waits.js'
import { Decision } from './request.js'

export type RunIds = Pick<RunAgentInput, 'threadId' | 'runId'>

const DECISION_SCHEMA = z.toJSONSchema(Decision)

/**
 * The events that end a run. An approval by another user or in the background is not an interrupt, because the client
 * must answer every interrupt before it sends a message.
 */
export function* endingOf(
  { result: { status, error, output, warnings }, waits }: Extract<TurnUpdate, { type: 'end' }>,
  { threadId, runId }: RunIds,
): Generator<AGUIEvent> {
  if (warnings?.length) yield { type: EventType.CUSTOM, name: 'warnings', value: warnings }
  if (status === 'failed') {
    yield { type: EventType.RUN_ERROR, message: error?.message ?? 'The run failed.', code: error?.code }
    return
  }
  for (const wait of waits) {
    if (wait.kind === 'approver' || wait.background)
      yield { type: EventType.CUSTOM, name: 'waiting', value: { ...noticeOf(wait), interruptId: wait.id } }
  }
  const outcome: RunFinishedOutcome = status === 'cancelled' ? { type: 'cancelled' } : outcomeOf(waits)
  yield { type: EventType.RUN_FINISHED, threadId, runId, outcome, result: output ?? undefined }
}

function outcomeOf(waits: readonly Wait[]): RunFinishedOutcome {
  const interrupts = waits
    .filter(({ kind, background }) => (kind === 'approval' && !background) || kind === 'question')
    .map(interruptOf)
  if (interrupts.length > 0) return { type: 'interrupt', interrupts }
  return { type: 'success', pendingToolCallIds: waits.flatMap(({ kind, id }) => (kind === 'result' ? id : [])) }
}

function interruptOf(wait: Wait): Interrupt {
  const { id, kind, callId, schema, deadline, prompt } = wait
  return {
    id,
    toolCallId: callId,
    message: questionFor(wait),
    expiresAt: deadline === undefined ? undefined : new Date(deadline).toISOString(),
    ...(kind === 'approval'
      ? { reason: 'tool_call', responseSchema: DECISION_SCHEMA }
      : { reason: 'input_required', responseSchema: schema, metadata: { prompt } }),
  }
}
