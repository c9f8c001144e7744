import { setTimeout as sleep } from 'node:timers/promises'
import { beforeEach, expect, it, vi } from 'vitest'
import { LIMITS } from '../../src/core/limits.js'
import { type AgentOptions, createAgent } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, eventually, ownConnection, testAgent } from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'

const never = () => new Promise<never>(() => {})

beforeEach(() => {
  const usual = { ...LIMITS }
  Object.assign(LIMITS, { crashFreeMs: 200, storeFullMs: 1000 })
  return () => Object.assign(LIMITS, usual)
})

interface Process {
  /** From now on nothing that the worker does reaches the store. Another worker is started in its place. */
  die(): Promise<never>
  readonly journal: ReturnType<typeof ownConnection>['journal']
}

/** One worker at a time under a supervisor, and a node that only takes input. */
async function supervised(optionsOf: (process: Process) => Pick<AgentOptions, 'model' | 'tools'>) {
  const location = await freshDatabase('sqlite')
  const seen = { deaths: 0, onError: vi.fn() }
  function start() {
    const { store, journal } = ownConnection(location)
    let isDead = false
    function die() {
      if (isDead) return never()
      isDead = true
      for (const method of Object.keys(journal)) Object.assign(journal, { [method]: never })
      seen.deaths++
      start()
      return never()
    }
    createAgent({ ...optionsOf({ die, journal }), store, leaseMs: 300, onError: seen.onError })
  }
  const { store, journal } = ownConnection(location)
  const front = testAgent({ model: scriptedModel([]), store, worker: false })
  start()
  return { front, journal, seen }
}

it('fails the run that keeps killing its worker, and no run that only shared the process', async () => {
  const { front, seen } = await supervised(({ die }) => ({
    model: scriptedModel(({ messages }) =>
      messages.at(-1)!.content === 'poison' ? sleep(100).then(die) : sleep(300, 'fine'),
    ),
  }))
  const poisoned = front.generate('poison', { threadId: 'bad' })
  const others = await Promise.all([1, 2, 3].map(() => front.generate('hello')))
  expect(others.map(({ text }) => text)).toEqual(['fine', 'fine', 'fine'])
  expect(await poisoned).toMatchObject({ status: 'failed', error: { code: 'crashed' } })
  expect((await front.generate('hello', { threadId: 'bad' })).text).toBe('fine')
  expect(seen.deaths).toBe(5)
  expect(seen.onError.mock.calls.join()).toContain('"bad" was set aside')
})

it('stops a model that keeps calling the tool that kills, and leaves a running write in doubt', async () => {
  const { front, seen } = await supervised(({ die }) => ({
    model: scriptedModel(({ messages }) => ({
      calls: [call('crash'), ...(messages.length > 1 ? [call('pay')] : [])],
    })),
    tools: {
      crash: anyTool({ effect: 'read', execute: () => sleep(50).then(die) }),
      pay: anyTool({ concurrent: true, execute: never }),
    },
  }))
  const run = await front.generate('go')
  expect(run.error?.code).toBe('crashed')
  expect(run.calls.filter(({ name }) => name === 'pay').map(({ outcome }) => outcome)).toEqual(['unknown'])
  expect(seen.deaths).toBe(5)
})

it('fails no run that makes progress between kills', async () => {
  const { front, seen } = await supervised(({ die }) => ({
    model: scriptedModel(({ messages }) =>
      messages.length < 14 ? { calls: [call('pay', { n: messages.length })] } : 'done',
    ),
    tools: { pay: anyTool({ execute: die }) },
  }))
  expect((await front.generate('go')).text).toBe('done')
  expect(seen.deaths).toBe(7)
})

it('leaves alone a thread that kills its worker as it is loaded, until its next message', async () => {
  let isTooLarge = true
  const { front, journal, seen } = await supervised(({ die, journal }) => {
    const { read } = journal
    journal.read = (threadId, ...rest) => (threadId === 'big' && isTooLarge ? die() : read(threadId, ...rest))
    return { model: scriptedModel(() => 'fine') }
  })
  const first = front.generate('hello', { threadId: 'big' })
  await vi.waitFor(() => expect(seen.onError.mock.calls.join()).toContain('loading it kills'), 20_000)
  await eventually(async () => expect((await journal.thread('big'))?.wakeAt).toBeUndefined())
  expect((await first).error).toMatchObject({ code: 'crashed', message: expect.stringContaining('as they load') })
  expect((await front.generate('hello')).text).toBe('fine')
  expect(seen.deaths).toBe(7)
  isTooLarge = false
  expect((await front.generate('hello', { threadId: 'big' })).text).toBe('fine')
})
