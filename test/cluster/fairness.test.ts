import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it, onTestFinished } from 'vitest'
import type { AgentOptions } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, eventually, gate, ownConnection, testAgent } from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'
import { needs } from './installed.js'
import { startServer } from './servers.mjs'

/** Calls `work` when told to, with the message as its input. */
const obedient = () =>
  scriptedModel(({ messages }) => {
    const { role, content } = messages.at(-1)!
    return role === 'user' && content !== 'hello' ? { calls: [call('work', { who: content })] } : 'done'
  })

describe.each(['no queue', 'Redis'])('a worker with %s', (kind) => {
  async function cluster(context: Parameters<typeof needs>[0], work: ReturnType<typeof anyTool>) {
    let queue: string | undefined
    if (kind === 'Redis') {
      needs(context, 'redis')
      const redis = await startServer('redis')
      onTestFinished(redis.remove)
      queue = redis.url
    }
    const location = await freshDatabase('sqlite')
    const model = obedient()
    const node = (worker: AgentOptions['worker']) =>
      testAgent({ model, tools: { work }, store: ownConnection(location).store, queue, worker, onError() {} })
    node({ concurrency: 2 })
    return { front: node(false), model }
  }

  it('gives no slot to calls that wait for a limit', async (context) => {
    const work = anyTool({ effect: 'read', rateLimit: { calls: 1, perMs: 3_600_000 }, execute: () => 'ok' })
    const { front, model } = await cluster(context, work)
    await front.generate('ann')
    for (let n = 0; n < 6; n++) front.generate('ann').catch(() => {})
    await eventually(() => expect(model.requests).toHaveLength(8))
    expect((await front.generate('hello')).text).toBe('done')
  })

  it("serves one owner's thread before the rest of another's backlog", async (context) => {
    let served = 0
    const work = anyTool({ effect: 'read', execute: () => sleep(200).then(() => ++served) })
    const { front } = await cluster(context, work)
    for (let n = 0; n < 150; n++) front.generate('ann', { owner: 'ann' }).catch(() => {})
    await eventually(() => expect(served).toBeGreaterThan(0))
    await front.generate('hello', { owner: 'bob' })
    expect(served).toBeLessThan(75)
  })
})

it("gives a tool's limit to the owners in turn", async () => {
  const order: string[] = []
  const first = gate()
  const work = anyTool({ concurrency: 1, execute: ({ who }) => (order.push(who) === 1 ? first.pass() : 'ok') })
  const model = obedient()
  const agent = testAgent({ model, tools: { work }, worker: { concurrency: 2 }, leaseMs: 200 })
  const runs = []
  for (const owner of ['ann', 'ann', 'ann', 'ann', 'bob', 'bob']) {
    runs.push(agent.generate(owner, { owner }))
    await eventually(() => expect(model.requests).toHaveLength(runs.length))
  }
  await agent.generate('hello')
  first.open('ok')
  await Promise.all(runs)
  expect(order).toEqual(['ann', 'ann', 'bob', 'ann', 'bob', 'ann'])
})
