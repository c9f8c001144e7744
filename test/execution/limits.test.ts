import { setTimeout } from 'node:timers/promises'
import { describe, expect, it, vi } from 'vitest'
import {
  anyTool,
  call,
  callThenEcho,
  eventually,
  journalOf,
  outcomes,
  ownConnection,
  testAgent,
} from '../support/agents.js'
import { agentFor, lull, never, room } from './helpers.js'

describe('order', () => {
  it.each([
    ['auto', { effect: 'read' }, 3],
    ['auto', { effect: 'idempotent' }, 1],
    ['auto', {}, 1],
    ['auto', { concurrent: true }, 3],
    ['auto', { effect: 'read', concurrent: false }, 1],
    ['parallel', {}, 3],
    ['parallel', { concurrent: false }, 1],
    ['sequential', { effect: 'read', concurrent: true }, 1],
  ] as const)('%s with %o runs %i at once', async (execution, fields, peak) => {
    const seen = room()
    const model = callThenEcho(call('work'), call('work'), call('work'))
    const running = agentFor(anyTool({ ...fields, execute: seen.enter() }), {}, { model, execution }).generate('go')
    await eventually(() => expect(seen.inside).toBe(peak))
    await lull()
    seen.open()
    expect(outcomes(await running)).toEqual(['ok', 'ok', 'ok'])
    expect(seen.peak).toBe(peak)
  })

  it('starts by priority, and reports in the order of the reply', async () => {
    const seen = room()
    seen.open()
    const tools = {
      low: anyTool({ priority: -1, execute: seen.enter('low') }),
      plain: anyTool({ execute: seen.enter('plain') }),
      high: anyTool({ priority: 5, execute: seen.enter('high') }),
    }
    const run = await testAgent({ model: callThenEcho(call('low'), call('plain'), call('high')), tools }).generate('go')
    expect([seen.order, run.text]).toEqual([['high', 'plain', 'low'], 'low|plain|high'])
  })
})

describe('limits', () => {
  it('hold for one tool across runs and agents', async () => {
    const seen = room()
    const work = anyTool({ concurrency: 2, execute: seen.enter() })
    const runs = [agentFor(work), agentFor(work)].flatMap((agent) => [1, 2, 3].map(() => agent.generate('go')))
    await eventually(() => expect(seen.inside).toBe(2))
    await lull()
    seen.open()
    expect((await Promise.all(runs)).flatMap(outcomes)).toEqual(Array(6).fill('ok'))
    expect(seen.peak).toBe(2)
  })

  it('hold for a group, whose next slot goes to the highest priority', async () => {
    const seen = room()
    const group = { name: 'ranked', concurrency: 1 }
    const start = (name: string, priority: number) =>
      agentFor(anyTool({ group, priority, execute: seen.enter(name) })).generate('go')
    const first = start('first', 0)
    await eventually(() => expect(seen.inside).toBe(1))
    const others = [start('low', 1), start('high', 2)]
    await lull()
    seen.open()
    await Promise.all([first, ...others])
    expect(seen).toMatchObject({ peak: 1, order: ['first', 'high', 'low'] })
  })

  it('do not start a call that is cancelled while it waits', async () => {
    const seen = room()
    const agent = agentFor(anyTool({ concurrency: 1, execute: seen.enter() }))
    const types = async () => (await journalOf(agent, 'waits')).map(({ type }) => type)
    const first = agent.generate('go')
    await eventually(() => expect(seen.inside).toBe(1))
    const second = agent.generate('go', { threadId: 'waits' })
    await eventually(async () => expect(await types()).toContain('call.proposed'))
    await agent.cancel('waits')
    seen.open()
    expect((await second).calls).toMatchObject([
      { outcome: 'cancelled', error: expect.stringContaining('did not run') },
    ])
    expect([await first, await agent.generate('go')].flatMap(outcomes)).toEqual(['ok', 'ok'])
    expect(seen.order).toHaveLength(2)
    expect(await types()).not.toContain('call.started')
  })

  it('free the slot of a call that timed out, and do not count waiting against the timeout', async () => {
    let calls = 0
    const agent = agentFor(anyTool({ concurrency: 1, timeoutMs: 30, execute: () => (++calls < 3 ? never() : 'done') }))
    const runs = await Promise.all([1, 2, 3].map(() => agent.generate('go')))
    expect(runs.flatMap(outcomes).sort()).toEqual(['ok', 'timeout', 'timeout'])
  })

  it('hold back the calls above a rate', async () => {
    const seen = room()
    seen.open()
    const agent = agentFor(anyTool({ rateLimit: { calls: 2, perMs: 3_600_000 }, execute: seen.enter() }))
    await Promise.all([agent.generate('go'), agent.generate('go')])
    const third = agent.generate('go', { threadId: 'third' })
    await lull()
    await agent.cancel('third')
    expect((await third).status).toBe('cancelled')
    expect(seen.order).toHaveLength(2)
  })

  it('count from the real start, however long the commit before it took', async () => {
    const { store, journal } = ownConnection()
    const append = journal.append.bind(journal)
    let isSlow = true
    vi.spyOn(journal, 'append').mockImplementation(async (...commit) => {
      if (isSlow && JSON.stringify(commit).includes('call.started')) {
        isSlow = false
        await setTimeout(60)
      }
      return append(...commit)
    })
    const starts: number[] = []
    const work = anyTool({ rateLimit: { calls: 1, perMs: 80 }, execute: () => starts.push(performance.now()) })
    const agent = agentFor(work, {}, { store })
    await Promise.all([agent.generate('go'), agent.generate('go')])
    // A lower bound, which a slow machine cannot break by much: the fault left a gap of 20.
    expect(starts[1]! - starts[0]!).toBeGreaterThan(50)
  })

  it('let them start as the window moves on', async () => {
    const agent = agentFor(anyTool({ rateLimit: { calls: 2, perMs: 30 }, execute: () => 'done' }))
    const runs = await Promise.all([1, 2, 3, 4, 5].map(() => agent.generate('go')))
    expect(runs.flatMap(outcomes)).toEqual(Array(5).fill('ok'))
  })
})
