import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it, vi } from 'vitest'
import { type AgentOptions, type Tool, ToolyardError } from '../../src/index.js'
import type { ServerConfig } from '../../src/server/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { room } from '../execution/helpers.js'
import { anyTool, call, callThenEcho, eventually, gate, outcomes, ownConnection, testAgent } from '../support/agents.js'
import { DURABLE, describeEach, freshDatabase } from '../support/databases.js'
import { testServer } from '../support/server.js'

const down = () => new ToolyardError('store-unavailable', 'The store cannot be reached', { retryable: true })

/** An agent as another process would have it, with a tool object of its own. */
function node(location: string | undefined, fields: Partial<Tool<any>>, options: Partial<AgentOptions> = {}) {
  const { store, ...rest } = ownConnection(location)
  const tools = { work: anyTool({ sharedLimits: true, ...fields }) }
  return { agent: testAgent({ model: callThenEcho(call('work')), tools, store, ...options }), ...rest }
}

describeEach([...DURABLE, 'pgbouncer'], "a tool's shared limits", (kind) => {
  it('hold its concurrency across nodes', async () => {
    const [location, seen] = [await freshDatabase(kind), room()]
    const nodes = [1, 2, 3].map(() => node(location, { concurrency: 2, execute: seen.enter() }))
    const running = Promise.all(nodes.flatMap(({ agent }) => [1, 2, 3].map(() => agent.generate('go'))))
    await eventually(() => expect(seen.inside).toBe(2))
    await sleep(200)
    seen.open()
    expect((await running).flatMap(outcomes)).toEqual(Array(9).fill('ok'))
    expect(seen.peak).toBe(2)
  })

  it('hold its rate across nodes', async () => {
    const [location, starts] = [await freshDatabase(kind), [] as number[]]
    const fields = { rateLimit: { calls: 2, perMs: 200 }, execute: () => starts.push(Date.now()) }
    const nodes = [1, 2, 3].map(() => node(location, fields))
    await Promise.all(nodes.flatMap(({ agent }) => [1, 2].map(() => agent.generate('go'))))
    expect(starts).toHaveLength(6)
    for (const [index, at] of starts.slice(2).entries()) expect(at - starts[index]!).toBeGreaterThanOrEqual(200)
  })

  it("give back a dead worker's permit, though no worker has its agent", async () => {
    const [location, stuck] = [await freshDatabase(kind), gate()]
    const dead = node(location, { concurrency: 1, execute: stuck.pass }, { name: 'dead', leaseMs: 300 })
    dead.pause()
    dead.agent.generate('go').catch(() => {})
    await stuck.reached
    const { agent } = node(location, { concurrency: 1, execute: () => 'done' }, { leaseMs: 600 })
    expect((await agent.generate('go')).text).toBe('done')
    stuck.open('late')
  })
})

it('waits out an outage, and takes one permit when answers are lost', async () => {
  const { agent, journal } = node(undefined, { concurrency: 1, execute: () => 'done' })
  const { takePermit } = journal
  const lose = (request: any) => takePermit(request).then(() => Promise.reject(down()))
  vi.spyOn(journal, 'takePermit')
    .mockRejectedValueOnce(down())
    .mockImplementationOnce(lose)
    .mockImplementationOnce(lose)
  vi.spyOn(journal, 'releasePermit').mockRejectedValueOnce(down())
  const runs = await Promise.all([agent.generate('go'), agent.generate('go')])
  expect(runs.flatMap(outcomes)).toEqual(['ok', 'ok'])
})

it("polls for one waiting call only, holds no worker's slot, and lets owners take turns", async () => {
  const [first, order] = [gate(), [] as string[]]
  const execute = (_: unknown, { threadId }: any) => (order.push(threadId) === 1 ? first.pass() : 'done')
  const { agent, journal } = node(undefined, { concurrency: 1, execute }, { worker: { concurrency: 2 } })
  const asked = vi.spyOn(journal, 'takePermit')
  const runs = Array.from({ length: 30 }, (_, index) => agent.generate('go', { threadId: `ann${index}`, owner: 'ann' }))
  runs.push(agent.generate('go', { threadId: 'bob', owner: 'bob' }))
  await eventually(async () => expect((await journal.calls({ open: true, limit: 100 })).items).toHaveLength(31))
  await sleep(100)
  expect(new Set(asked.mock.calls.map(([{ id }]) => id)).size).toBe(2)
  first.open('done')
  await Promise.all(runs)
  expect(order.indexOf('bob')).toBeLessThan(5)
})

it('takes a cancelled call out of the queue', async () => {
  const first = gate()
  const { agent, journal } = node(undefined, { concurrency: 1, execute: first.pass })
  const asked = vi.spyOn(journal, 'takePermit')
  const holder = agent.generate('go')
  await first.reached
  const waiter = agent.generate('go', { threadId: 'waiter' })
  await eventually(() => expect(asked.mock.calls.length).toBeGreaterThan(2))
  await agent.cancel('waiter')
  first.open('done')
  const runs = await Promise.all([holder, waiter, agent.generate('go')])
  expect([runs.flatMap(outcomes), first.pass.mock.calls.length]).toEqual([['ok', 'cancelled', 'ok'], 2])
})

it('asks the store nothing for a tool without the option, and refuses the option without a limit', async () => {
  const { agent, journal } = node(undefined, { sharedLimits: false, concurrency: 1, execute: () => 'done' })
  const asked = vi.spyOn(journal, 'takePermit')
  expect([(await agent.generate('go')).text, asked.mock.calls]).toEqual(['done', []])
  expect(() => node(undefined, { execute: () => 'done' })).toThrow('sharedLimits needs concurrency or rateLimit')
})

describeEach(DURABLE, "the server's quotas", (kind) => {
  /** Ann's clients of two servers on one store. */
  async function twoNodes(config: Partial<ServerConfig>) {
    const location = await freshDatabase(kind)
    const connections = [ownConnection(location), ownConnection(location)]
    const authenticate = (request: Request) => (request.headers.has('x-ann') ? { id: 'ann' } : undefined)
    const clients = []
    for (const { store } of connections) {
      const { client } = await testServer({ ...config, authenticate, store })
      clients.push(client({ 'x-ann': 'yes' }))
    }
    return { clients, journals: connections.map(({ journal }) => journal) }
  }
  const count = (responses: Response[], status: number) => responses.filter((each) => each.status === status).length

  it('count requests and failed logins across nodes', async () => {
    const { clients } = await twoNodes({ limits: { requestsPerMinute: 5, loginsPerMinute: 2 } })
    const lists = await Promise.all(
      clients.flatMap((ann) => [1, 2, 3, 4].map(() => ann.request('GET', '/api/sessions'))),
    )
    expect([count(lists, 200), count(lists, 429)]).toEqual([5, 3])
    const logIn = (ann: (typeof clients)[number]) =>
      ann.request('POST', '/api/auth/login', { name: 'ann', password: 'a wrong guess' }, { origin: 'http://localhost' })
    const logins = await Promise.all([...clients, ...clients].map(logIn))
    expect([count(logins, 401), count(logins, 429)]).toEqual([2, 2])
  })

  it('admit exactly the limit of runs that begin together', async () => {
    const thinking = gate<string>()
    const { clients } = await twoNodes({ limits: { runsPerUser: 2 }, model: scriptedModel(() => thinking.pass()) })
    const senders = [...clients, ...clients, ...clients]
    const paths = await Promise.all(senders.map((ann) => ann.session()))
    const sent = await Promise.all(
      senders.map((ann, at) => ann.request('POST', `${paths[at]}/messages`, { content: 'Go.' })),
    )
    expect([count(sent, 202), count(sent, 429)]).toEqual([2, 4])
    thinking.open('Done.')
    await eventually(() => clients[0]!.say(paths[0]!))
  })

  it("count streams across nodes for as long as they are open, and a dead node's until they lapse", async () => {
    const { clients, journals } = await twoNodes({ limits: { streamsPerUser: 1 }, leaseMs: 900 })
    const path = await clients[0]!.session()
    const follow = (at: number) =>
      clients[at]!.request('GET', `${path}/events`, undefined, { accept: 'text/event-stream' })
    const first = await follow(0)
    await sleep(1000)
    expect([first.status, (await follow(1)).status]).toEqual([200, 429])
    await first.body!.cancel()
    await eventually(async () => expect((await follow(1)).status).toBe(200))
    vi.spyOn(journals[1]!, 'keepPermits').mockResolvedValue()
    await eventually(async () => expect((await follow(0)).status).toBe(200))
  })

  it('count on each node alone while the store cannot be written', async () => {
    const { clients, journals } = await twoNodes({ limits: { requestsPerMinute: 1 } })
    vi.spyOn(journals[0]!, 'reserve').mockRejectedValue(
      new ToolyardError('store-full', 'The store has no room to write'),
    )
    await clients[0]!.json(200, 'GET', '/api/sessions')
    await clients[0]!.json(429, 'GET', '/api/sessions')
  })
})
