import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { describe, expect, it } from 'vitest'
import { fakeClock } from '../../src/testing/index.js'
import { anyTool, call, callThenEcho, gate, outcomes, testAgent } from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'

describe('close', () => {
  it('refuses a wrong option, and stays open', async () => {
    const agent = testAgent({ model: callThenEcho(call('work')) })
    await expect(agent.close({ drainMs: Number.NaN })).rejects.toThrow(/drainMs must be/)
    await expect(agent.close({ drain: 60_000 } as any)).rejects.toThrow(/Did you mean drainMs/)
    expect((await agent.threads()).items).toEqual([])
  })

  it.each([
    ['lets a running write finish', 'write', 30_000, 'ok'],
    ['waits for a write without limit', 'write', Infinity, 'ok'],
    ['gives up on a write after drainMs', 'write', 0, 'unknown'],
    ['leaves a read to the next worker', 'read', 30_000, 'ok'],
  ] as const)('%s', async (_, effect, drainMs, outcome) => {
    const slow = gate()
    const options = {
      model: callThenEcho(call('work')),
      tools: { work: anyTool({ effect, execute: slow.pass }) },
      store: await freshDatabase('sqlite'),
      leaseMs: 600_000,
    }
    const agent = testAgent(options)
    const running = agent.generate('go', { threadId: 't' }).catch((error) => error.code)
    await slow.reached
    const closing = agent.close({ drainMs })
    await (effect === 'write' && drainMs > 0 ? fakeClock().advance(0) : closing)
    slow.open('done')
    await closing
    expect(await running).toBe('closed')
    await expect(agent.generate('more')).rejects.toMatchObject({ code: 'closed' })
    expect(outcomes(await testAgent(options).wait('t'))).toEqual([outcome])
    expect(slow.pass).toHaveBeenCalledTimes(effect === 'read' ? 2 : 1)
  })

  it.each([
    ['after close, with a follower', "agent.events('t')[Symbol.asyncIterator]().next(); await agent.close()"],
    ['without close', ''],
  ])('lets a process with a waiting run exit %s', async (_, ending) => {
    const script = `
      import { createAgent } from 'toolyard'
      const model = { id: 'test:model', respond: async () => ({ text: '', calls: [{ name: 'ask', input: {} }] }) }
      const agent = createAgent({ model, store: process.argv[1], tools: { ask: { inputSchema: { type: 'object' } } } })
      console.log((await agent.generate('go', { threadId: 't' })).status)
      ${ending}`
    const args = ['--input-type=module', '-e', script, await freshDatabase('sqlite')]
    const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 50_000 })
    expect(stdout.trim()).toBe('waiting')
  })
})
