import { envelopeOf } from '../core/events/envelope.js'
import type { Journal, Page } from '../core/store/journal.js'
import { loadCalls } from '../runtime/loading/call.js'
import { checkOptions, is, type Rules } from '../support/options.js'
import type { CallInDoubt, DoubtQuery } from './types.js'

const RULES: Rules<DoubtQuery> = { owner: is.id, threadId: is.id, limit: is.positive, cursor: is.id }

/** Without an `agent`, it lists those of every agent. */
export async function listCallsInDoubt(
  journal: Journal,
  query: DoubtQuery,
  agent?: string,
): Promise<Page<CallInDoubt>> {
  checkOptions(query, RULES)
  const page = await loadCalls(journal, await journal.calls({ ...query, agent, inDoubt: true }))
  const items = page.items.flatMap(({ row, call: { name, input, settlement } }) => {
    const { id, threadId, agent, owner, approvers, proposedAt } = row
    return settlement
      ? { id, threadId, agent, owner, name, input, approvers, proposedAt, envelope: envelopeOf(settlement) }
      : []
  })
  return { ...page, items }
}
