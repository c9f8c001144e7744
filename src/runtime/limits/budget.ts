import type { Policy } from '../../core/definition.js'
import type { Failure } from '../../core/errors.js'
import { activeRun, openCallsOf, type Run, type ThreadState } from '../../core/state.js'
import { totalTokens } from '../../core/usage.js'

/** Why the run may make no more model requests, if its token budget or that of a run above it is spent. */
export function overBudget(state: ThreadState, { budgets }: Policy): Failure | undefined {
  for (const { run, maxTotalTokens } of budgets) {
    const spent = run.parent
      ? spentUnder(state, activeRun(state, run.id) ?? run)
      : (state.chainTokens[run.chainId] ?? 0)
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
  const children = openCallsOf(state, run).flatMap((call) => activeRun(state, call.wait?.childRunId) ?? [])
  return children.reduce((sum, child) => sum + spentUnder(state, child), totalTokens(run.usage))
}
