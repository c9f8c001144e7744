import type { Failure } from '../core/errors.js'
import { parentOf, type Run, type ThreadState } from '../core/state.js'
import { totalTokens } from '../core/usage.js'
import { policyOf, type Scope } from './locate.js'

/** Why the run may make no more model requests, if its token budget or that of a run above it is spent. */
export async function overBudget(scope: Scope, run: Run): Promise<Failure | undefined> {
  const { state } = scope.thread
  for (let holder: Run | undefined = run; holder; holder = parentOf(state, holder)) {
    const { maxTotalTokens: budget } = await policyOf(scope, holder)
    if (budget === undefined) continue
    const spent = holder.parent ? spentUnder(state, holder) : spentByChain(state, holder.chainId)
    if (spent >= budget) {
      return { code: 'max-tokens', message: `The run has used ${spent} tokens, and maxTotalTokens is ${budget}.` }
    }
  }
  return undefined
}

/** A child's usage joins its parent's only when it ends, so those under way are added here. */
function spentUnder(state: ThreadState, run: Run): number {
  const children = state.active.filter((other) => parentOf(state, other)?.id === run.id)
  return children.reduce((sum, child) => sum + spentUnder(state, child), totalTokens(run.usage))
}

function spentByChain({ chainTokens, active, queued, open }: ThreadState, chainId: string): number {
  const spenders = [
    ...[...active, ...queued].filter((run) => run.chainId === chainId),
    ...open.filter((call) => call.origin.run.chainId === chainId),
  ]
  return spenders.reduce((sum, { usage }) => sum + totalTokens(usage), chainTokens[chainId] ?? 0)
}
