import { expect, it } from 'vitest'
import { openStore } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call } from '../support/agents.js'
import { History } from './history.js'
import { LEASE_MS, Machine, Node, storeBehind } from './node.js'
import { SOURCE } from './simulate.js'
import { between, inVirtualTime, sleep } from './time.js'

const KILLS = 300
const RUNS = 12

it.each([1, 2, 3])('fails no run when its worker is killed soon after every start (seed %i)', async (seed) => {
  const history = new History(seed)
  const store = storeBehind(openStore())
  await store.directory.users.list({})

  function start(worker: boolean) {
    const node = new Node(SOURCE, history, new Machine('A', worker), 'new')
    const model = scriptedModel(async ({ messages }) => {
      await node.spend(between(50, 1000))
      return messages.length < 10 ? { calls: [call('look', { n: messages.length })] } : 'Done.'
    })
    const tools = { look: anyTool({ effect: 'read', execute: () => node.spend(between(0, 500)) }) }
    const options = { store: node.connect(store, () => {}), clock: node.clock, leaseMs: LEASE_MS / 10, onError() {} }
    return { node, agent: SOURCE.createAgent({ ...options, model, tools, worker }) }
  }

  await inVirtualTime(seed, async () => {
    const front = start(false)
    const runs = Promise.all(Array.from({ length: RUNS }, (_, n) => front.agent.generate('Go.', { threadId: `t${n}` })))
    for (let kill = 0; kill < KILLS; kill++) {
      const { node } = start(true)
      await sleep(between(200, 900))
      node.kill()
    }
    const last = start(true)
    expect((await runs).map(({ status, error }) => error?.code ?? status)).toEqual(Array(RUNS).fill('done'))
    for (const { node } of [front, last]) node.kill()
  })
  await store.close()
})
