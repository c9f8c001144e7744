import { type Json, sameJson } from '../core/json.js'
import type { ModelDelta } from '../core/model.js'
import type { Call } from '../core/state.js'
import { ObjectEnd } from '../support/json-end.js'
import { wasRounded } from '../support/rounding.js'
import { Activity, UNWANTED } from './activity.js'
import { bounded, type Decision, decide, type Proposal } from './admit.js'
import { execute } from './call.js'
import { mustWait } from './limits/tool-limits.js'
import type { Turn } from './resolve.js'

interface Candidate {
  readonly callId: string
  readonly end: ObjectEnd
  seen?: { readonly name: string; readonly input: Json; readonly decision: Promise<Decision> }
}

/**
 * Starts ungated reads as soon as their arguments are whole, while the model is still writing. Nothing is
 * journalled until the reply confirms the call, because real streams replace and withdraw calls.
 */
export class EarlyStart {
  readonly #activity: Activity
  readonly #turn: Turn
  readonly #candidates: Candidate[] = []
  /** How many calls, from the first on, have started. A read never overtakes a call that must take its turn. */
  #started = Promise.resolve(0)
  #over = false

  constructor(activity: Activity, turn: Turn) {
    this.#activity = activity
    this.#turn = turn
    activity.signal.addEventListener('abort', () => void this.confirm([]))
  }

  see({ index, name, text }: Extract<ModelDelta, { type: 'call' }>, callId: string): void {
    this.#candidates[index] ??= { callId, end: new ObjectEnd() }
    const candidate = this.#candidates[index]
    const input = candidate.end.feed(text)
    if (input === undefined || candidate.seen || this.#turn.offer.tools.get(name)?.effect !== 'read') return
    if (wasRounded(candidate.end.text, input)) return
    const decision = decide(this.#activity, this.#turn, callId, bounded({ name, input }))
    candidate.seen = { name, input, decision }
    this.#started = Promise.all([this.#started, decision.catch(() => undefined)]).then(([count, decided]) =>
      count === index && decided && this.#start(callId, name, input, decided) ? count + 1 : count,
    )
  }

  /** Keeps what the finished reply bears out, with its decision, and drops the rest. */
  async confirm(proposals: readonly Proposal[]): Promise<Proposal[]> {
    this.#over = true
    await this.#started
    const confirmed = proposals.map((proposal, index) => {
      const { name, input, malformed } = proposal.call
      const seen = this.#candidates[index]?.seen
      return seen?.name === name && !malformed && sameJson(seen.input, input)
        ? { ...proposal, decision: seen.decision }
        : proposal
    })
    let inOrder = !this.#reorders(proposals)
    this.#candidates.forEach(({ callId }, index) => {
      inOrder &&= confirmed[index]?.decision !== undefined
      const admitted = this.#activity.admitted.get(callId)
      if (inOrder || !admitted) return
      admitted.early?.activity.abort(UNWANTED)
      admitted.early = undefined
    })
    return confirmed
  }

  /** A write that priority moves to the front could change what the reads should have seen. */
  #reorders(proposals: readonly Proposal[]): boolean {
    const tools = proposals.map(({ call }) => this.#turn.offer.tools.get(call.name))
    const lowest = Math.min(...tools.map((tool) => tool?.priority ?? 0))
    return tools.some((tool) => tool?.effect !== 'read' && (tool?.priority ?? 0) > lowest)
  }

  #start(id: string, name: string, sent: Json, { repaired: input = sent, ...placement }: Decision): boolean {
    const { run } = this.#turn
    const admitted = this.#activity.admitted.get(id)
    if (this.#over || this.#activity.aborted || !admitted || admitted.tool.prepare || 'outcome' in placement)
      return false
    const { side, gate, delivery, order } = placement
    if (side !== 'server' || gate || delivery === 'later' || order !== 'overlap' || mustWait(admitted.tool))
      return false
    const proposedAt = this.#activity.deps.clock.now()
    const call: Call = {
      id,
      runId: run.id,
      name,
      input,
      sent: input,
      origin: { run, values: this.#activity.thread.state.values },
      state: 'ready',
      placement,
      proposedAt,
      seq: this.#activity.thread.state.seq,
      errors: 0,
      crashes: 0,
    }
    const activity = new Activity(this.#activity)
    const commit = execute(activity, call, admitted, async () => true)
    // `startCall` handles a failure when it takes the attempt over. If the call is withdrawn, nobody needs to.
    commit.catch(() => {}).finally(() => activity.content.release())
    admitted.early = { activity, commit }
    return true
  }
}
