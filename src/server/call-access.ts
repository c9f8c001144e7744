import { readQuestionId } from '../core/state.js'
import type { CallRow } from '../core/store/journal.js'
import { forbidden, notFound } from '../http/problem.js'
import type { ServedAgent } from './backend.js'
import type { Caller } from './config.js'
import { servedFor } from './conversation.js'
import type { Services } from './services.js'

type Purpose = 'see' | 'answer' | 'decide'

/**
 * Checks access to a call, for every protocol. The owner may see and answer it. If it names `approvers`, other users
 * with that permission may see, approve and deny it, and the owner may not approve or deny it.
 */
export async function authoriseCall(
  services: Services,
  caller: Caller,
  id: string,
  purpose: Purpose,
): Promise<ServedAgent & { readonly row: CallRow }> {
  const row = await services.backend.store.journal.call(readQuestionId(id).callId)
  const owns = row?.owner === caller.id
  const approves = !owns && row?.approvers !== undefined && caller.permissions.includes(row.approvers)
  if (!row || !(owns || approves)) throw notFound('call')
  if (purpose === 'answer' && !owns) throw forbidden('Only the owner of a call may answer it.')
  if (purpose === 'decide' && owns && row.approvers !== undefined) {
    throw forbidden(`Someone else who holds "${row.approvers}" must decide this call.`)
  }
  return { ...servedFor(services, row.agent), row }
}
