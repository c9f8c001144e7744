import fc from 'fast-check'
import { expect, it } from 'vitest'
import { listOf } from '../../src/core/chain.js'
import { replay } from '../../src/core/fold/index.js'
import { faultInHistory } from '../../src/core/history/validity.js'
import { ENDINGS, KINDS, Simulation } from './simulation.js'

const step = fc.record({
  do: fc.constant('step'),
  pick: fc.nat(7),
  kinds: fc.array(fc.constantFrom(...KINDS), { maxLength: 4 }),
  ending: fc.constantFrom('ok', 'ok', ...ENDINGS),
})
const answer = fc.record({
  do: fc.constantFrom('result', 'approval', 'denial'),
  pick: fc.nat(5),
  value: fc.constantFrom(undefined, 'a', 'b'),
})
const action = fc.oneof(
  { weight: 24, arbitrary: step },
  { weight: 10, arbitrary: answer },
  {
    weight: 3,
    arbitrary: fc.record({ do: fc.constant('say'), onBusy: fc.constantFrom('steer', 'queue', 'interrupt', 'reject') }),
  },
  { weight: 2, arbitrary: fc.record({ do: fc.constant('tick'), ms: fc.constantFrom(10, 100, 1000) }) },
  { weight: 1, arbitrary: fc.record({ do: fc.constant('cancel') }) },
)
const order = fc.constantFrom('auto', 'strict', 'overlap')

function act(thread: Simulation, action: any) {
  if (action.do === 'step') return thread.step(action.pick, action.kinds, action.ending)
  if (action.do === 'say') return thread.say(action.onBusy)
  if (action.do === 'cancel') return thread.send({ type: 'cancel' })
  if (action.do === 'tick') {
    thread.now += action.ms
    return
  }
  const callId = idsOf(thread, 'call.proposed').at(-1 - action.pick) ?? 'none'
  const input = { type: action.do, callId, output: action.value ?? null, input: action.value }
  if (thread.send(input) === 'accepted') expect(thread.send(input)).toBe('duplicate')
}

function idsOf(thread: Simulation, type: string): string[] {
  return thread.journal.filter((event) => event.type === type).map((event: any) => event.callId ?? event.runId)
}

/** The names of the promises that the finished thread breaks. */
function brokenPromises(thread: Simulation): string[] {
  const same = (a: string, b: string) => `${idsOf(thread, a).sort()}` === `${idsOf(thread, b).sort()}`
  const histories = [...thread.requests, ...listOf(thread.state.ended).map((run) => run.history)]
  const said = listOf(thread.state.history).map((message) => message.content)
  const placed = thread.journal.filter((event) => event.type === 'call.placed')
  const seqOf = (callId: string, ...types: string[]) =>
    thread.journal.find((event: any) => event.callId === callId && types.includes(event.type))?.seq ?? Infinity
  const told = [...listOf(thread.state.history), ...thread.state.notes].map(({ content }) => `${content}`)
  const roots = new Set(listOf(thread.state.ended).flatMap((run) => (run.parent ? [] : run.id)))
  const detached = thread.journal.filter((event) => event.type === 'call.detached')
  const promises = {
    'the outcome of a detached call is told once': detached
      .filter(({ runId }) => roots.has(runId))
      .every(({ callId }) => told.filter((text) => text.includes(`The task ${callId} `)).length === 1),
    'a receipt follows the approval': placed.every(
      ({ callId, gate }) => !gate || seqOf(callId, 'call.detached') >= seqOf(callId, 'call.approved'),
    ),
    'each call is settled once': same('call.proposed', 'call.settled'),
    'each run ends once': same('run.started', 'run.ended'),
    'nothing is left over': thread.state.open.size + thread.state.active.size + thread.state.queued.length === 0,
    'every history is valid': histories.every((history) => !faultInHistory(listOf(history))),
    'no message is lost': thread.accepted.every((input) => input.type !== 'message' || said.includes(input.messageId)),
    'a write runs at most once': placed.every(
      ({ callId, effect }) => effect !== 'write' || thread.executions.filter((id) => id === callId).length <= 1,
    ),
    'nothing gated starts unapproved': placed.every(
      ({ callId, gate }) => !gate || seqOf(callId, 'call.started', 'call.suspended') >= seqOf(callId, 'call.approved'),
    ),
    'nothing follows a settlement': thread.journal.every(
      (event: any) => !event.callId || event.seq <= seqOf(event.callId, 'call.settled'),
    ),
    'a restart sees the same thread':
      JSON.stringify(listOf(replay(thread.journal).history)) === JSON.stringify(listOf(thread.state.history)),
  }
  return Object.entries(promises).flatMap(([name, kept]) => (kept ? [] : name))
}

function play(order: any, actions: any[], crashesAfter: (index: number) => boolean) {
  const thread = new Simulation(order)
  thread.say('steer')
  for (const [index, action] of actions.entries()) {
    act(thread, action)
    if (crashesAfter(index)) thread.crash()
  }
  thread.finish()
  return thread
}

it('keeps its promises in any interleaving of answers, messages, cancels and deadlines', () => {
  const outcomes = new Set()
  const detachedOutcomes = new Set()
  const property = fc.property(order, fc.array(action, { maxLength: 120, size: 'max' }), (order, actions) => {
    const thread = play(order, actions, () => false)
    for (const call of listOf(thread.state.settled))
      (call.detached ? detachedOutcomes : outcomes).add(call.settlement?.outcome)
    expect(brokenPromises(thread)).toEqual([])
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
  expect([...outcomes].sort()).toEqual(['cancelled', 'denied', 'error', 'ok', 'timeout'])
  expect([...detachedOutcomes].sort()).toEqual(['cancelled', 'error', 'ok', 'timeout'])
})

it('keeps them with a crash after any one append, and after every append', () => {
  let unknowns = 0
  const property = fc.property(order, fc.array(action, { maxLength: 40, size: 'max' }), (order, actions) => {
    for (const crashesAfter of [() => true, ...actions.map((_, at) => (index: number) => index === at)]) {
      const thread = play(order, actions, crashesAfter)
      unknowns += thread.state.doubtful.length
      expect(brokenPromises(thread)).toEqual([])
    }
  })
  fc.assert(property, { seed: 2, numRuns: 150 })
  expect(unknowns).toBeGreaterThan(0)
})
