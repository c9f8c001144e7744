import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it, vi } from 'vitest'
import type { Agent, ThreadsQuery } from '../../src/index.js'
import { anyTool, call, callThenEcho, eventually, ownConnection, pendingId, testAgent } from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'

const model = callThenEcho(call('refund'))

it('finds threads by the status of their latest run, and by a tool that failed', async () => {
  const refund = anyTool({ needsApproval: true, execute: () => Promise.reject(new Error('Declined')) })
  const agent = testAgent({ model, tools: { refund } })
  const find = async (query: ThreadsQuery) => (await agent.threads(query)).items.map(({ id }) => id).join()
  const first = await agent.generate('go', { threadId: 'a' })
  await agent.generate('go', { threadId: 'b' })
  expect(await find({ status: 'waiting' })).toBe('b,a')
  await agent.approve(pendingId(first))
  await agent.wait('a')
  await agent.cancel('b')
  expect([await find({ status: 'done' }), await find({ status: 'cancelled' })]).toEqual(['a', 'b'])
  expect(await find({ failedTool: 'refund' })).toBe('a')
  await expect(find({ status: 'broken' as never })).rejects.toThrow(/status/)
})

describe('with an approved call that no worker has taken', () => {
  async function approved() {
    const store = await freshDatabase('sqlite')
    const execute = vi.fn(() => 'Refunded')
    const tools = { refund: anyTool({ needsApproval: true, execute }) }
    const first = testAgent({ model, tools, store })
    const run = await first.generate('go', { threadId: 't' })
    await first.close()
    const front = testAgent({ model, tools, store, worker: false })
    await front.approve(pendingId(run))
    await front.close()
    return { store, tools, execute }
  }

  it('programs that only read never claim its thread, until one is given work', async () => {
    const { store, tools, execute } = await approved()
    const reads: [object, (agent: Agent) => unknown][] = [
      [{}, (agent) => agent.threads()],
      [{}, (agent) => agent.events('t')[Symbol.asyncIterator]().next()],
      [{ tools }, (agent) => agent.threads()],
      [{ tools }, (agent) => agent.requests('t')],
    ]
    const readers = []
    for (const [options, read] of reads) {
      const connection = ownConnection(store)
      const claim = vi.spyOn(connection.journal, 'claim')
      const agent = testAgent({ model, ...options, store: connection.store })
      await read(agent)
      readers.push({ agent, claim })
    }
    await sleep(1300)
    for (const { claim } of readers) expect(claim).not.toHaveBeenCalled()
    expect(execute).not.toHaveBeenCalled()
    expect((await readers[3]!.agent.wait('t')).text).toBe('Refunded')
  })

  it.each([undefined, true])('a program that stays up takes it, with worker: %s', async (worker) => {
    const { store, tools, execute } = await approved()
    const agent = testAgent({ model, tools, store, worker })
    if (worker) await agent.requests('t')
    await eventually(() => expect(execute).toHaveBeenCalledOnce())
  })
})
