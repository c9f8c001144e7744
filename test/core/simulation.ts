import { accept, type OutsideInput } from '../../src/core/accept.js'
import type { Draft, JournalEvent } from '../../src/core/events/index.js'
import { replay } from '../../src/core/fold/index.js'
import { endRun, settleCall } from '../../src/core/next/endings.js'
import { type Action, expire, next, recoverCalls } from '../../src/core/next/index.js'
import { following } from '../../src/core/next/move.js'
import { activeRun, type Call, EMPTY_THREAD, openCall, openCalls } from '../../src/core/state.js'
import { toolLoop } from '../../src/core/strategy.js'

const LATER = ['later', 'gated-later', 'later-client'] as const
export const KINDS = ['read', 'idempotent', 'write', 'gated', 'client', 'gated-client', 'invalid', ...LATER] as const
export const ENDINGS = ['ok', 'error', 'retry', 'poll', 'question', 'child'] as const
export type Kind = (typeof KINDS)[number]
export type Ending = (typeof ENDINGS)[number]

const PATIENCE = 1000

/** A thread driven by hand: the rules are real, and every effect is chosen by the test. */
export class Simulation {
  journal: JournalEvent[] = []
  state = EMPTY_THREAD
  now = 0
  /** Call ids, once for each time that a tool's body ran. */
  executions: string[] = []
  accepted: OutsideInput[] = []
  /** What the model was shown at each request. */
  requests: any[] = []
  #ids = 0

  constructor(readonly order: 'auto' | 'strict' | 'overlap') {}

  append(drafts: readonly Draft[]) {
    const events = drafts.map((draft, i) => ({ ...draft, seq: this.state.seq + i + 1, at: this.now }))
    this.journal.push(...JSON.parse(JSON.stringify(events)))
    this.state = replay(events, this.state)
  }

  /** Only the journal is left. */
  crash() {
    this.state = replay(this.journal)
    this.append(recoverCalls(this.state, this.now))
  }

  send(input: OutsideInput) {
    const verdict = accept(this.state, input, this.now, () => [])
    if (verdict.status === 'accepted') this.accepted.push(input)
    this.append(verdict.events)
    return verdict.status
  }

  say(onBusy: 'steer' | 'queue' | 'interrupt' | 'reject') {
    const id = this.#id('run')
    return this.send({ type: 'message', messageId: id, runId: id, messages: [{ role: 'user', content: id }], onBusy })
  }

  /** Makes one append, if there is anything to do. `pick` chooses among the things that could happen next. */
  step(pick: number, kinds: readonly Kind[], ending: Ending): boolean {
    const plan = next(this.state, this.now)
    if (plan.events.length > 0) return this.append(plan.events) === undefined
    const choices = [
      ...plan.actions.filter((task) => task.at <= this.now).map((task) => () => this.#perform(task, kinds, ending)),
      ...openCalls(this.state)
        .filter((call) => call.state === 'running')
        .map((call) => () => this.#end(call, ending)),
    ]
    const choice = choices[pick % choices.length]
    if (choice) this.append(choice())
    return choice !== undefined
  }

  /** With nobody answering, deadlines alone must bring everything to an end. */
  finish() {
    for (let rounds = 0; rounds < 10_000; rounds++) {
      if (this.step(0, [], 'ok')) continue
      const plan = next(this.state, this.now)
      const wakeAt = Math.min(plan.deadline ?? Infinity, ...plan.actions.map((task) => task.at))
      if (wakeAt === Infinity) return
      this.now = wakeAt
    }
    throw new Error('the thread never came to rest')
  }

  #perform({ type, id }: Action, kinds: readonly Kind[], ending: Ending): Draft[] {
    if (type === 'turn') return this.#turn(id, kinds, ending)
    const call = openCall(this.state, id)!
    if (type === 'wake') {
      const late = !call.woken && call.wait!.deadline! <= this.now
      return late ? expire(this.state, call) : this.#end(call, ending === 'retry' ? 'error' : ending)
    }
    this.executions.push(id)
    return [{ type: 'call.started', runId: call.runId, callId: id }]
  }

  #turn(runId: string, kinds: readonly Kind[], ending: Ending): Draft[] {
    const run = activeRun(this.state, runId)!
    if (run.inbox.length > 0) return [{ type: 'message.delivered', runId }]
    const move = following(toolLoop, 6)(run, {})
    if (move.type === 'end') return endRun(this.state, run, { status: move.status })
    this.requests.push(run.history)
    if (ending === 'retry') {
      const error = { code: 'unavailable', message: 'down' } as const
      return [{ type: 'model.failed', runId, model: 'm', elapsedMs: 0, error, retryAt: this.now + 5 }]
    }
    const calls = kinds.map((kind) => ({ kind, runId, callId: this.#id('call') }))
    return [
      { type: 'model.responded', runId, model: 'm', text: 'text', elapsedMs: 0, aside: run.depth > 0 },
      ...calls.map(({ kind, ...about }): Draft => ({ type: 'call.proposed', ...about, name: kind, input: {} })),
      ...calls.map(({ kind, ...about }) => this.#place(kind, about)),
    ]
  }

  #place(kind: Kind, about: { runId: string; callId: string }): Draft {
    if (kind === 'invalid') return { type: 'call.settled', ...about, outcome: 'error', error: 'invalid' }
    const effect = kind === 'read' || kind === 'idempotent' ? kind : 'write'
    const auto = effect === 'read' ? 'overlap' : undefined
    return {
      type: 'call.placed',
      ...about,
      side: kind.endsWith('client') ? 'client' : 'server',
      effect,
      order: this.order === 'auto' ? auto : this.order,
      delivery: kind.includes('later') ? 'later' : undefined,
      client: kind.endsWith('client') ? { timeoutMs: PATIENCE } : undefined,
      gate: kind.startsWith('gated') ? { deadline: this.now + PATIENCE, schema: {} } : undefined,
    }
  }

  #end(call: Call, ending: Ending): Draft[] {
    const about = { runId: call.runId, callId: call.id }
    const deadline = call.wait?.deadline ?? this.now + PATIENCE
    if (ending === 'poll') return [{ type: 'call.suspended', ...about, deadline, wakeAt: this.now + 100 }]
    if (ending === 'question') return [{ type: 'call.suspended', ...about, deadline, question: {} }]
    if (ending === 'retry' && call.placement!.effect !== 'write') {
      return [{ type: 'call.retrying', ...about, cause: 'error', retryAt: this.now + 10 }]
    }
    if (ending !== 'child') return settleCall(this.state, call, { outcome: ending === 'ok' ? 'ok' : 'error' })
    const runId = this.#id('run')
    return [
      { type: 'call.suspended', ...about, childRunId: runId },
      {
        type: 'message.received',
        runId,
        messageId: runId,
        messages: [{ role: 'user', content: 'task' }],
        synthetic: true,
      },
      { type: 'run.started', runId, parent: { callId: call.id, agent: 'child' } },
    ]
  }

  #id(prefix: string) {
    return `${prefix}-${this.#ids++}`
  }
}
