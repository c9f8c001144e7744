import type { Draft } from '../core/events/index.js'
import { nextMove } from '../core/next/move.js'
import { activeRun, type Run } from '../core/state.js'
import { mintId } from '../support/ids.js'
import { admit } from './admit.js'
import { ask } from './ask.js'
import { finish } from './final-answer.js'
import type { Job } from './job.js'
import { definitionOf, offerIn, policyOf } from './locate.js'
import type { Decide } from './thread.js'

/** One move of a run that has no open call: take in new messages, ask the model, propose calls, or end. */
export async function takeTurn(job: Job, runId: string): Promise<Decide | undefined> {
  const run = activeRun(job.desk.thread.state, runId)
  if (!run) return undefined
  if (run.inbox.length > 0) {
    return (state) => (job.isFounded && activeRun(state, runId) ? [{ type: 'message.delivered', runId }] : [])
  }

  const definition = await definitionOf(job.desk, run)
  const policy = await policyOf(job.desk, run)
  const move = nextMove(run, definition.strategy, policy.maxSteps, job.desk.thread.state.values)
  if (move.type === 'end') {
    const events = await finish(job, run, policy, move)
    // A message that came meanwhile is still owed an answer.
    return (state) => (job.isFounded && activeRun(state, runId)?.inbox.length === 0 ? events : [])
  }

  if (!(await job.confirm())) return undefined
  const setting = { run, definition, policy, offer: await offerIn(job.desk, definition, run) }
  if (move.type === 'ask') return whileActive(run, await ask(job, setting, move))
  const proposals = move.calls.map((call) => ({ callId: mintId('call'), call }))
  return whileActive(run, [{ type: 'step.planned', runId, node: move.node }, ...(await admit(job, setting, proposals))])
}

function whileActive(run: Run, events: readonly Draft[]): Decide {
  return (state) => (activeRun(state, run.id) ? events : [])
}
