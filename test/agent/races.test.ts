import { describe, expect, it, vi } from 'vitest'
import { z } from 'zod'
import { LIMITS } from '../../src/core/limits.js'
import { openStore, ToolyardError } from '../../src/index.js'
import { fakeClock, scriptedModel } from '../../src/testing/index.js'
import {
  anyTool,
  call,
  callThenEcho,
  echo,
  eventually,
  gate,
  journalOf,
  outcomes,
  ownConnection,
  pendingId,
  testAgent,
} from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'

const settle = () => fakeClock().advance(0)
/** A process that takes answers and drives nothing. */
const desk = (file: string, options = {}) =>
  testAgent({ name: 'desk', model: scriptedModel([]), store: ownConnection(file).store, ...options })
/** Lets a rival write just before the first commit that holds an event of this type. */
function beatenBy(journal: any, type: string, rival: () => Promise<unknown>) {
  const real = journal.append
  let done = false
  vi.spyOn(journal, 'append').mockImplementation(async (commit: any) => {
    if (!done && commit.events.some((event: any) => event.type === type)) {
      done = true
      await rival()
    }
    return real(commit)
  })
}

it('runs the input of the approval that won', async () => {
  const file = await freshDatabase('sqlite')
  const { store, journal } = ownConnection(file)
  const slow = gate()
  const execute = vi.fn((..._: any[]) => 'paid')
  const tools = { pay: anyTool({ needsApproval: true, execute }), slow: anyTool({ execute: slow.pass }) }
  const agent = testAgent({
    model: callThenEcho(call('pay', { sum: 1000 }), call('slow')),
    tools,
    store,
    execution: 'parallel',
  })
  agent.generate('go', { threadId: 't' }).catch(() => {})
  await slow.reached
  const { callId } = (await journalOf(agent, 't')).find(({ name }) => name === 'pay')
  beatenBy(journal, 'call.approved', () => desk(file).approve(callId, { input: { sum: 1 } }))
  expect((await agent.approve(callId)).status).toBe('conflict')
  await eventually(() => expect(execute).toHaveBeenCalled())
  expect(execute.mock.calls[0]![0]).toEqual({ sum: 1 })
})

it('does not ask the model on a timeout that lost to an approval', async () => {
  const file = await freshDatabase('sqlite')
  const { store, journal } = ownConnection(file)
  const clock = fakeClock()
  const model = callThenEcho(call('pay'))
  const pay = anyTool({ needsApproval: true, approvalTimeoutMs: 1000, execute: () => settle().then(() => 'paid') })
  const agent = testAgent({ model, tools: { pay }, store, clock })
  const id = pendingId(await agent.generate('go', { threadId: 't' }))
  beatenBy(journal, 'call.settled', () => desk(file, { clock: fakeClock(clock.now() - 1) }).approve(id))
  await clock.advance(1000)
  const run = await agent.wait('t')
  expect({ text: run.text, outcomes: outcomes(run) }).toEqual({ text: 'paid', outcomes: ['ok'] })
})

it('keeps the result of a write through one failed read', async () => {
  const { store, journal } = ownConnection()
  const slow = gate()
  const agent = testAgent({
    model: callThenEcho(call('pay')),
    tools: { pay: anyTool({ execute: slow.pass }) },
    store,
    leaseMs: 300,
    onError() {},
  })
  const running = agent.generate('go', { threadId: 't' })
  await slow.reached
  vi.spyOn(journal, 'read').mockRejectedValueOnce(new ToolyardError('store-unavailable', 'down', { retryable: true }))
  agent.wait('t').catch(() => {})
  slow.open('paid')
  expect(outcomes(await running)).toEqual(['ok'])
})

it('bounds a strategy that only proposes', async () => {
  let moves = 0
  const next = (): any =>
    ++moves < 5000 ? { type: 'propose', calls: [call('typo')] } : { type: 'end', status: 'done' }
  const run = await testAgent({ model: scriptedModel([]), strategy: { next } }).generate('go')
  expect(run.error?.code).toBe('max-steps')
})

describe('after a full disk', () => {
  function filling() {
    const { store, journal } = ownConnection()
    const slow = gate()
    const model = scriptedModel((request) => (request.messages.length === 1 ? slow.pass() : echo(request)))
    const fill = () => {
      vi.spyOn(journal, 'append').mockRejectedValueOnce(new ToolyardError('store-full', 'full'))
      slow.open('hello')
    }
    return { agent: testAgent({ model, store, leaseMs: 500, onError() {} }), slow, fill }
  }
  it('the next message is answered', async () => {
    const { agent, slow, fill } = filling()
    const first = agent.generate('one', { threadId: 't' })
    await slow.reached
    fill()
    expect((await first).status).toBe('failed')
    expect(await agent.generate('two', { threadId: 't' })).toMatchObject({ status: 'done' })
  })
  it('a queued run that was reported as failed does not run', async () => {
    const { agent, slow, fill } = filling()
    void agent.generate('one', { threadId: 't' })
    await slow.reached
    const second = agent.generate('two', { threadId: 't', onBusy: 'queue' })
    await settle()
    fill()
    const { status } = await second
    expect((await agent.wait('t')).status).toBe(status)
  })
})

it('a refresh sees what was committed before it', async () => {
  const file = await freshDatabase('sqlite')
  const { store, journal, pause } = ownConnection(file)
  pause()
  const agent = testAgent({ model: callThenEcho(call('ask')), tools: { ask: anyTool() }, store })
  const id = pendingId(await agent.generate('go', { threadId: 't' }))
  await settle()
  const slow = gate<void>()
  const real = journal.read
  vi.spyOn(journal, 'read').mockImplementationOnce((...args) => real(...args).finally(slow.pass))
  agent.wait('t').catch(() => {})
  await slow.reached
  expect((await desk(file).resolve(id, 'here')).status).toBe('accepted')
  const after = agent.wait('t')
  slow.open()
  expect((await after).status).toBe('done')
})

it('the later of two quick interrupts wins', async () => {
  const agent = testAgent({ model: scriptedModel(echo), onBusy: 'interrupt' })
  const runs = await Promise.all(['old', 'new'].map((text) => agent.generate(text, { threadId: 't' })))
  expect(runs.map(({ status }) => status)).toEqual(['cancelled', 'done'])
})

it('a repeated answer does not answer the next question', async () => {
  const ask = anyTool({
    execute: (_, { suspend }) => suspend({ question: { prompt: 'Back up?' }, state: 1 }),
    resume: ({ state }, { suspend }) => (state === 1 ? suspend({ question: { prompt: 'Delete all?' } }) : 'deleted'),
  })
  const agent = testAgent({ model: callThenEcho(call('ask')), tools: { ask } })
  const id = pendingId(await agent.generate('go', { threadId: 't' }))
  await agent.resolve(id, 'yes')
  await agent.wait('t')
  expect((await agent.resolve(id, 'yes')).status).toBe('duplicate')
})

it('an input schema that hangs fails its call, not the run', async () => {
  const clock = fakeClock()
  const tools = {
    a: anyTool({ inputSchema: z.object({}).refine(() => new Promise(() => {})), execute: () => 1 }),
    b: anyTool({ execute: () => 2 }),
  }
  const running = testAgent({ model: callThenEcho(call('a'), call('b')), tools, clock }).generate('go')
  await clock.advance(LIMITS.decisionMs)
  expect(outcomes(await running)).toEqual(['error', 'ok'])
})

it('an output schema that hangs is timed', async () => {
  const clock = fakeClock()
  const tools = { a: anyTool({ outputSchema: z.number().refine(() => new Promise(() => {})), execute: () => 1 }) }
  const ended = vi.fn()
  testAgent({ model: callThenEcho(call('a')), tools, clock })
    .generate('go')
    .then(ended, () => {})
  await clock.advance(3_600_000)
  expect(ended).toHaveBeenCalled()
})

it('agents that differ in outputSchema clash by name', () => {
  const options = { model: scriptedModel([]), store: openStore() }
  testAgent(options)
  expect(() => testAgent({ ...options, outputSchema: z.number() })).toThrow(/different agent/)
})

it('fails a run whose loop throws, and does not hold its thread for ever', async () => {
  const clock = fakeClock()
  const job = anyTool({
    execute(_, { suspend }) {
      vi.spyOn(clock, 'after').mockImplementationOnce(() => {
        throw new Error('No timers.')
      })
      return suspend({ afterMs: 500 })
    },
    resume: () => 'done',
  })
  const run = await testAgent({ model: callThenEcho(call('job')), tools: { job }, clock }).generate('go')
  expect(run).toMatchObject({ status: 'failed', error: { message: 'No timers.' } })
})
