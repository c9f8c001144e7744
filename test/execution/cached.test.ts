import { describe, expect, it, vi } from 'vitest'
import { z } from 'zod'
import { cached, envelopeOf, type Tool, toolError } from '../../src/index.js'
import { anyTool, call, callThenEcho, eventually, gate, journalOf, outcomes } from '../support/agents.js'
import { aborted, agentFor, lull, never } from './helpers.js'

function setUp(fields: Partial<Tool> = {}, options = {}) {
  const execute = vi.fn((..._: any[]): any => execute.mock.calls.length)
  const work = cached(anyTool({ effect: 'read', maxRetries: 0, execute, ...fields }), { ttlMs: 600_000, ...options })
  const ask = async (input = {}, caller: object = { owner: 'ann' }) =>
    (await agentFor(work, input).generate('go', caller)).text
  return { execute, work, ask }
}

describe('cached', () => {
  it('keys by owner, input and config', async () => {
    const { ask } = setUp()
    expect([
      await ask({ a: 1, b: 2 }),
      await ask({ b: 2, a: 1 }),
      await ask({ a: 2, b: 2 }),
      await ask({ a: 1, b: 2 }, { owner: 'bob' }),
      await ask({ a: 1, b: 2 }, { owner: 'ann', config: { work: { region: 'eu' } } }),
      await ask({ a: 1, b: 2 }, { threadId: 'ann' }),
      await ask({ a: 1, b: 2 }, { threadId: 'ann' }),
      await ask({ a: 1, b: 2 }, { threadId: 'other' }),
    ]).toEqual(['1', '1', '2', '3', '4', '5', '5', '6'])
  })

  it('keys by prompt', async () => {
    const { work } = setUp()
    const ask = async (prompt: string) => (await agentFor({ ...work, prompt }).generate('go', { owner: 'ann' })).text
    expect([await ask('Be brief'), await ask('Be kind'), await ask('Be brief')]).toEqual(['1', '2', '1'])
  })

  it('forgets the old and the least used', async () => {
    const few = setUp({}, { maxEntries: 1 })
    expect([await few.ask({ n: 1 }), await few.ask({ n: 2 }), await few.ask({ n: 1 })]).toEqual(['1', '2', '3'])
    const brief = setUp({}, { ttlMs: 5 })
    await brief.ask()
    await lull()
    expect(await brief.ask()).toBe('2')
  })

  it('gives a marked copy, and repeats the changes to the session state', async () => {
    const { execute, work } = setUp({ outputSchema: z.object({ at: z.date(), list: z.array(z.number()) }) })
    const output = { at: new Date(0), list: [1] }
    execute.mockImplementation(async function* (_, { setState }) {
      setState({ seen: true })
      yield output
    })
    const agent = agentFor(work)
    await agent.generate('go', { owner: 'ann' })
    output.list.push(2)
    await agent.generate('go', { owner: 'ann', threadId: 't' })
    const events = await journalOf(agent, 't')
    const envelope = envelopeOf(events.find(({ type }) => type === 'call.settled'))
    expect(envelope).toMatchObject({ ok: true, data: { list: [1] }, meta: { cached: true } })
    expect(events).toContainEqual(expect.objectContaining({ type: 'state.changed', values: { seen: true } }))
  })

  it.each([
    ['a throw', () => Promise.reject(new Error('no'))],
    ['a toolError', () => toolError('no')],
    ['an output that breaks its schema', () => 'text'],
    ['a suspension', (_: unknown, { suspend }: any) => suspend({ afterMs: 1 })],
  ])('does not keep %s', async (_, first) => {
    const { execute, ask } = setUp({ outputSchema: z.number(), resume: () => 0 })
    execute.mockImplementationOnce(first)
    await ask()
    expect([await ask(), await ask()]).toEqual(['2', '2'])
  })

  it('merges identical calls in flight', async () => {
    const { execute, work } = setUp()
    execute.mockImplementation(() => lull().then(() => 'one'))
    const model = callThenEcho(call('work'), call('work'), call('work'))
    expect((await agentFor(work, {}, { model }).generate('go')).text).toBe('one|one|one')
    expect(execute).toHaveBeenCalledOnce()
  })

  it.each([
    ['ignores', never],
    ['heeds', (_: unknown, { abortSignal }: any) => aborted(abortSignal)],
  ])('hands on the call of a cancelled caller whose tool %s its signal', async (_, first) => {
    const { execute, work, ask } = setUp()
    execute.mockImplementationOnce(first)
    const agent = agentFor(work)
    const leader = agent.generate('go', { owner: 'ann', threadId: 't' })
    await eventually(() => expect(execute).toHaveBeenCalled())
    const others = Promise.all([ask(), ask()])
    await lull()
    await agent.cancel('t')
    expect([outcomes(await leader), await others]).toEqual([['cancelled'], ['2', '2']])
  })

  it('carries on when a caller who waits times out', async () => {
    const [{ execute, work, ask }, held] = [setUp(), gate()]
    execute.mockImplementation(held.pass)
    const leader = ask()
    await held.reached
    expect(outcomes(await agentFor({ ...work, timeoutMs: 10 }).generate('go', { owner: 'ann' }))).toEqual(['timeout'])
    held.open('done')
    expect(await leader).toBe('done')
    expect(execute).toHaveBeenCalledOnce()
  })

  it.each([
    [{ effect: undefined }, {}, /skip a write/],
    [{ effect: 'write' }, {}, /skip a write/],
    [{ needsApproval: () => false }, {}, /approval/],
    [{ execute: undefined }, {}, /execute/],
    [{}, { ttlMs: undefined }, /ttlMs is missing/],
    [{}, { maxEntries: 0 }, /maxEntries must be/],
  ] as const)('refuses %o with %o', (fields, options, message) => {
    expect(() => setUp(fields, options)).toThrow(message)
  })
})

describe('a hit repeats what the call asked of its context', () => {
  it.each(['skipSummarization', 'exitLoop'] as const)('%s', async (action) => {
    const { work, execute } = setUp()
    execute.mockImplementation((_, context) => context[action]())
    const agent = agentFor(work)
    for (const threadId of ['miss', 'hit']) {
      await agent.generate('go', { threadId, owner: 'ann' })
      const settled = (await journalOf(agent, threadId)).find(({ type }) => type === 'call.settled')
      expect(settled.actions).toEqual({ [action]: true })
    }
    expect(execute).toHaveBeenCalledOnce()
  })

  it('handOver', async () => {
    const { work, execute } = setUp()
    execute.mockImplementation((_, context) => context.handOver('billing'))
    const context: any = { owner: 'ann', config: {}, abortSignal: new AbortController().signal, handOver: vi.fn() }
    await work.execute?.({}, context)
    await work.execute?.({}, context)
    expect(context.handOver.mock.calls).toEqual([['billing'], ['billing']])
    expect(execute).toHaveBeenCalledOnce()
  })
})
