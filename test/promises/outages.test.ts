import { describe, expect, it, vi } from 'vitest'
import { artifactToolset, ToolyardError } from '../../src/index.js'
import { fakeClock, scriptedModel } from '../../src/testing/index.js'
import {
  anyTool,
  call,
  callThenEcho,
  eventually,
  gate,
  journalOf,
  outcomes,
  ownConnection,
  testAgent,
} from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'

const outage = new ToolyardError('store-unavailable', 'The store at db.internal is down.', { retryable: true })
const full = new ToolyardError('store-full', 'The disk is full.')

/** Makes the port's methods fail whenever `fault` gives an error. */
function failing(port: any, methods: string[], fault: (method: string, ...args: any[]) => Error | false) {
  for (const method of methods) {
    const real = port[method].bind(port)
    port[method] = async (...args: unknown[]) => {
      const error = fault(method, ...args)
      if (error) throw error
      return real(...args)
    }
  }
}

it('is no outcome, whichever read of the store it strikes', async () => {
  const { store, journal } = ownConnection()
  const { catalogue, artifacts } = store.connection.store
  let reads = 0
  const everyFifth = () => ++reads % 5 === 0 && outage
  failing(catalogue, ['since'], everyFifth)
  failing(journal, ['calls'], everyFifth)
  failing(artifacts, ['save', 'list'], everyFifth)
  const look = anyTool({
    eitherSide: true,
    async execute(_, context) {
      for (const name of 'abcde') await context.artifacts.save(name, name)
      return context.suspend({ afterMs: 1 })
    },
    resume: () => 'x'.repeat(30_000),
  })
  const model = scriptedModel([...Array(5).fill({ calls: [call('look')] }), 'done'])
  const placement = [async ({ pastSuccesses }: any) => void (await pastSuccesses())]
  const agent = testAgent({ model, store, tools: { look }, toolsets: [artifactToolset()], catalogue: true, placement })
  const run = await agent.generate('Go', { threadId: 't' })
  expect([run.status, outcomes(run), model.requests.length]).toEqual(['done', Array(5).fill('ok'), 6])
  expect(JSON.stringify(await journalOf(agent, 't'))).not.toContain('db.internal')
})

it('that outlasts a lease does not let another node take a finished write for lost', async () => {
  const file = await freshDatabase('sqlite')
  const pay = gate()
  const down = { holder: false, other: false }
  const node = (name: keyof typeof down) => {
    const { store, journal } = ownConnection(file)
    failing(journal, ['append', 'renew', 'due', 'claim'], () => down[name] && outage)
    const tools = { pay: anyTool({ execute: pay.pass }) }
    return {
      journal,
      agent: testAgent({ model: callThenEcho(call('pay')), tools, store, leaseMs: 2000, onError() {} }),
    }
  }
  const run = node('holder').agent.generate('Pay', { threadId: 't' })
  await pay.reached
  Object.assign(down, { holder: true, other: true })
  const other = node('other')
  pay.open('paid')
  const { journal } = ownConnection(file)
  await eventually(async () => expect(await journal.due(['default'], Date.now(), 1)).toEqual(['t']))
  const claim = vi.spyOn(other.journal, 'claim')
  down.other = false
  await eventually(() => expect(claim).toHaveResolved())
  down.holder = false
  expect(outcomes(await run)).toEqual(['ok'])
})

it('does not delay a message that comes through a node whose clock is ahead', async () => {
  const file = await freshDatabase('sqlite')
  const model = scriptedModel(['Hello'])
  testAgent({ model, store: ownConnection(file).store, clock: fakeClock(1_000_000) })
  const front = testAgent({ model, store: ownConnection(file).store, clock: fakeClock(1_020_000), worker: false })
  expect((await front.generate('Hi')).text).toBe('Hello')
})

describe('a full disk on a worker', () => {
  async function cluster(isRefused: (method: string, append: any) => boolean) {
    const file = await freshDatabase('sqlite')
    const [back, front] = [ownConnection(file), ownConnection(file)]
    const execute = vi.fn(() => 'paid')
    const options = { model: callThenEcho(call('pay')), tools: { pay: anyTool({ execute }) }, onError() {} }
    failing(back.journal, ['append', 'claim'], (method, append) => isRefused(method, append) && full)
    failing(front.journal, ['claim'], (method) => isRefused(method, undefined) && full)
    testAgent({ ...options, store: back.store })
    return { execute, run: await testAgent({ ...options, store: front.store, worker: false }).generate('Pay') }
  }
  const settles = (append: any) => append?.events?.some(({ outcome }: any) => outcome === 'ok') === true

  it('costs nothing if it soon has room', async () => {
    let refusals = 2
    const { run, execute } = await cluster((_, append) => settles(append) && refusals-- > 0)
    expect([run.text, execute.mock.calls.length]).toEqual(['paid', 1])
  })

  it.each([
    ['a result does not fit', (_: string, append: any) => settles(append)],
    ['nothing fits', () => true],
  ])('is told to a caller on another node when %s', async (_, isRefused) => {
    expect((await cluster(isRefused)).run).toMatchObject({ status: 'failed', error: { code: 'store-full' } })
  })
})
