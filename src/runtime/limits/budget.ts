import type { Policy } from '../../core/definition.js'
import type { Failure } from '../../core/errors.js'
import { activeRun, parentOf, type Run, type ThreadState } from '../../core/state.js'
import { totalTokens } from '../../core/usage.js'

/** Why the run may make no more model requests, if its token budget or that of a run above it is spent. */
export function overBudget(state: ThreadState, { budgets }: Policy): Failure | undefined {
  for (const { run, maxTotalTokens } of budgets) {
    const spent = run.parent ? spentUnder(state, activeRun(state, run.id) ?? run) : spentByChain(state, run.chainId)
    if (spent >= maxTotalTokens) {
      return {
        code: 'max-tokens',
        message: `The run has used ${spent} tokens, and maxTotalTokens is ${maxTotalTokens}.`,
      }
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
