import type { AnswerReceipt } from '../../agent/types.js'
import type { Fill } from '../../core/content.js'
import { type PendingCall, pendingCall } from '../../core/result.js'
import type { ThreadState } from '../../core/state.js'
import { openCalls } from '../../core/state.js'
import { withContent } from '../../support/content.js'
import type { FileInput } from '../../support/files.js'
import { authoriseCall, receiptOf } from '../call-access.js'
import type { Caller } from '../config.js'
import type { Services } from '../services.js'

export interface Wait extends PendingCall {
  /** `result` is the client's to run, `question` comes from a running tool, and `approver` is someone else's to decide. */
  readonly kind: 'result' | 'question' | 'approval' | 'approver'
  /** It differs from `id` for a tool's later questions. */
  readonly callId: string
  readonly ofChild: boolean
}

export type Answer =
  | { readonly approved: boolean; readonly input?: unknown; readonly reason?: string }
  | { readonly output: unknown; readonly isError?: boolean; readonly files?: readonly FileInput[] }

export function waitsIn({ backend }: Services, state: ThreadState): Promise<Wait[]> {
  return withContent(backend.store.journal, (fill) => waitsOf(state, fill))
}

function waitsOf(state: ThreadState, fill: Fill): Wait[] {
  return openCalls(state).flatMap((call) => {
    const pending = pendingCall(call, fill)
    if (!pending) return []
    const approval = pending.approvers === undefined ? 'approval' : 'approver'
    const result = call.placement?.client ? 'result' : 'question'
    const kind = pending.waitingFor === 'approval' ? approval : result
    return { ...pending, kind, callId: call.id, ofChild: call.origin.run.parent !== undefined }
  })
}

/** A late answer is ignored, because the stream then reports how the call ended. */
export async function answerWait(services: Services, caller: Caller, { id }: Wait, answer: Answer): Promise<void> {
  const { agent } = await authoriseCall(services, caller, id, 'approved' in answer ? 'decide' : 'answer')
  const by = caller.name
  let receipt: AnswerReceipt
  if ('output' in answer)
    receipt = await agent.resolve(id, answer.output, { isError: answer.isError, files: answer.files, by })
  else if (answer.approved) receipt = await agent.approve(id, { input: answer.input, by })
  else receipt = await agent.deny(id, { reason: answer.reason, by })
  if (receipt.status === 'invalid') receiptOf(receipt)
}

/** What a person is asked. */
export function questionFor({ kind, name, input, reason, prompt }: Wait): string {
  if (kind !== 'question') return [`Allow "${name}" to run with ${JSON.stringify(input)}?`, reason].join(' ').trim()
  const text = (prompt as { readonly message?: unknown } | undefined)?.message ?? prompt
  return typeof text === 'string' ? text : `"${name}" asks: ${JSON.stringify(prompt ?? 'an answer')}`
}
