import { describe, expect, it, vi } from 'vitest'
import { ToolyardError } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import {
  anyTool,
  call,
  callThenEcho,
  eventually,
  gate,
  journalOf,
  outcomes,
  ownConnection,
  pendingId,
  testAgent,
} from '../support/agents.js'
import { DURABLE, describeEach, freshDatabase } from '../support/databases.js'

describeEach(DURABLE, 'two processes', (kind) => {
  /** The first worker stops responding in the middle of a call, and a second one is up. */
  async function stuck(effect: 'read' | 'idempotent' | 'write', model = callThenEcho(call('work'))) {
    const location = await freshDatabase(kind)
    const slow = gate()
    const execute = vi.fn((..._: any[]) => 'second')
    const connection = ownConnection(location)
    const first = testAgent({
      model,
      leaseMs: 200,
      store: connection.store,
      tools: { work: anyTool({ effect, execute: slow.pass }) },
    })
    const running = first.generate('go', { threadId: 't' }).catch((error) => error)
    await slow.reached
    connection.pause()
    const second = testAgent({ model, store: location, tools: { work: anyTool({ effect, execute }) } })
    return { second, slow, execute, running, journal: connection.journal }
  }

  it.each(['read', 'idempotent'] as const)('run a lost %s call again, unasked, under the same key', async (effect) => {
    const { second, slow, execute } = await stuck(effect)
    await eventually(() => expect(execute).toHaveBeenCalledOnce())
    expect(execute.mock.calls[0]![1].idempotencyKey).toBe(slow.pass.mock.calls[0]![1].idempotencyKey)
    expect((await second.wait('t')).text).toBe('second')
  })

  it('never repeat a lost write without approval', async () => {
    const { second, execute } = await stuck(
      'write',
      scriptedModel([{ calls: [call('work')] }, { calls: [call('work')] }, 'end']),
    )
    const run = await second.wait('t')
    expect(run).toMatchObject({ calls: [{ outcome: 'unknown' }, {}], pending: [{ waitingFor: 'approval' }] })
    expect(execute).not.toHaveBeenCalled()
    await second.approve(pendingId(run))
    expect(outcomes(await second.wait('t'))).toEqual(['unknown', 'ok'])
  })

  it('fence out a paused worker, whose caller still gets the result', async () => {
    const { second, slow, running, journal } = await stuck('read')
    const run = await second.wait('t')
    const events = await journalOf(second, 't')
    const append = vi.spyOn(journal, 'append')
    slow.open('stale')
    await eventually(() => expect(append).toHaveResolvedWith('fenced'))
    vi.mocked(journal.heads).mockRestore()
    expect(await running).toEqual(run)
    expect(await journalOf(second, 't')).toEqual(events)
  })

  it('cancel each other’s running calls', async () => {
    const store = await freshDatabase(kind)
    const slow = gate()
    const running = testAgent({
      model: callThenEcho(call('work')),
      store,
      tools: { work: anyTool({ execute: slow.pass }) },
    }).generate('go', { threadId: 't' })
    await slow.reached
    await testAgent({ name: 'other', model: scriptedModel([]), store: ownConnection(store).store }).cancel('t')
    expect(await running).toMatchObject({ status: 'cancelled', calls: [{ outcome: 'cancelled' }] })
    await eventually(() => expect(slow.pass.mock.calls[0]![1].abortSignal.aborted).toBe(true))
  })

  it('accept one of two racing approvals', async () => {
    const location = await freshDatabase(kind)
    const execute = vi.fn(() => 'paid')
    const start = () =>
      testAgent({
        model: callThenEcho(call('pay')),
        store: ownConnection(location).store,
        tools: { pay: anyTool({ needsApproval: true, execute }) },
      })
    const [a, b] = [start(), start()]
    const id = pendingId(await a.generate('go', { threadId: 't' }))
    const receipts = await Promise.all([a.approve(id), b.approve(id)])
    expect(receipts.map(({ status }) => status).sort()).toEqual(['accepted', 'duplicate'])
    expect(await Promise.all([a.wait('t'), b.wait('t')])).toMatchObject([{ text: 'paid' }, { text: 'paid' }])
    expect(execute).toHaveBeenCalledOnce()
  })
})

describe('a faulty store', () => {
  const outage = new ToolyardError('store-unavailable', 'down', { retryable: true })
  const full = new ToolyardError('store-full', 'The disk is full.')
  function faulty() {
    const { store, journal } = ownConnection()
    const execute = vi.fn(() => 'paid')
    const agent = testAgent({
      model: callThenEcho(call('pay')),
      tools: { pay: anyTool({ execute }) },
      store,
      leaseMs: 1000,
      onError() {},
    })
    return { agent, execute, real: journal.append, append: vi.spyOn(journal, 'append') }
  }

  it.each(['before', 'after'])('that fails %s each commit loses and repeats nothing', async (when) => {
    const { agent, execute, real, append } = faulty()
    const tried = new Set()
    append.mockImplementation(async (commit) => {
      if (tried.has(commit)) return real(commit)
      tried.add(commit)
      if (when === 'after') await real(commit)
      throw outage
    })
    expect((await agent.generate('go', { threadId: 't' })).text).toBe('paid')
    expect(await journalOf(agent, 't')).toHaveLength(11)
    expect(execute).toHaveBeenCalledOnce()
  })

  it('that is full fails a new run', async () => {
    const { agent, append } = faulty()
    append.mockRejectedValueOnce(full)
    expect(await agent.generate('go')).toMatchObject({ status: 'failed', error: { code: 'store-full' } })
    expect((await agent.threads()).items).toEqual([])
  })

  it('that fills up fails the run for good, before its write', async () => {
    const { agent, execute, real, append } = faulty()
    append.mockImplementation((commit) =>
      commit.events.some(({ type }) => type === 'call.started') ? Promise.reject(full) : real(commit),
    )
    expect((await agent.generate('go', { threadId: 't' })).error?.code).toBe('store-full')
    append.mockRestore()
    expect((await agent.wait('t')).error?.code).toBe('store-full')
    expect(execute).not.toHaveBeenCalled()
    expect((await agent.generate('go', { threadId: 't' })).text).toBe('paid')
  })
})

it.each([
  ['write', true],
  ['idempotent', false],
] as const)('for a suspended %s, syncs the commit: %s', async (effect, synced) => {
  const { store, journal } = ownConnection()
  const append = vi.spyOn(journal, 'append')
  const ask = anyTool({ effect, execute: (_, { suspend }) => suspend({ question: {} }), resume: () => 'ok' })
  await testAgent({ model: callThenEcho(call('ask')), tools: { ask }, store }).generate('go')
  const commit = append.mock.calls.find(([{ events }]) => events.some(({ type }) => type === 'call.suspended'))
  expect(commit?.[0].sync).toBe(synced)
})
