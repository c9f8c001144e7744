import { describe, expect, it, vi } from 'vitest'
import { z } from 'zod'
import { hybridTool, type Strategy, toolError, withFiles, wrapTool } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, testAgent } from '../support/agents.js'

const usage = { inputTokens: 10, outputTokens: 5 }

describe('after a hand-over', () => {
  function team(lead: object, member: object, reply: any = { calls: [call('look')], usage }) {
    const model = scriptedModel(() => reply)
    const tools = { look: anyTool({ execute: () => 1 }) }
    const billing = testAgent({ name: 'billing', model, tools, ...member })
    const handing = scriptedModel([{ calls: [call('hand_over', { agent: 'billing' })], usage }])
    return { model, agent: testAgent({ model: handing, team: [billing], ...lead }) }
  }

  it.each([
    [{ maxTotalTokens: 40 }, {}, 'max-tokens', 2],
    [{ maxTotalTokens: 40 }, { maxTotalTokens: 900 }, 'max-tokens', 2],
    [{ maxTotalTokens: 900 }, { maxTotalTokens: 40 }, 'max-tokens', 2],
    [{ maxSteps: 3 }, {}, 'max-steps', 2],
    [{ maxSteps: 25 }, {}, 'max-steps', 24],
    [{}, { maxSteps: 25 }, 'max-steps', 24],
  ])('the limits %j of the lead and %j of the member hold', async (lead, member, code, requests) => {
    const { agent, model } = team(lead, member)
    expect([(await agent.generate('Hi')).error?.code, model.requests.length]).toEqual([code, requests])
  })

  it("the lead's output schema holds, as does the one that it was given as a tool", async () => {
    const outputSchema = z.object({ total: z.number() })
    expect((await team({ outputSchema }, {}, 'words').agent.generate('Hi')).error?.code).toBe('invalid-output')
    const tools = { desk: team({}, {}, '{"total":7}').agent.asTool({ outputSchema }) }
    const model = scriptedModel([{ calls: [call('desk', { task: 'Add' })] }, 'done'])
    expect((await testAgent({ name: 'top', model, tools }).generate('Hi')).calls[0]?.output).toEqual({ total: 7 })
  })
})

describe('a chain of long-running outcomes', () => {
  function chain(branches: number, links: number) {
    const model = scriptedModel(({ messages }) => {
      const goesOn = messages.at(-1)?.role === 'user' && model.requests.length < 2 * links
      return goesOn ? { calls: Array(branches).fill(call('again')), usage } : { text: 'started', usage }
    })
    return { model, tools: { again: anyTool({ effect: 'read', longRunning: true, execute: () => 1 }) } }
  }

  it.each([1, 3])('shares one token budget over %i branches, and the next message has its own', async (branches) => {
    const options = chain(branches, 50)
    const agent = testAgent(options)
    for (const requests of [7, 14]) {
      await agent.generate('Go', { threadId: 't', maxTotalTokens: 100 })
      expect((await agent.wait('t', { background: true })).error?.code).toBe('max-tokens')
      expect(options.model.requests).toHaveLength(requests)
    }
  })

  it('does not share maxSteps', async () => {
    const agent = testAgent({ ...chain(1, 4), maxSteps: 2 })
    await agent.generate('Go', { threadId: 't' })
    expect((await agent.wait('t', { background: true })).status).toBe('done')
  })
})

it("runs a wrapper's before hook ahead of a tool's first phase", async () => {
  const model = scriptedModel(({ tools, messages }) => {
    if (tools.length === 0) return `${messages[0]?.content}`
    return messages.length > 1 ? 'done' : { calls: [call('draw', { what: 'cats' }), call('draw', { what: 'guns' })] }
  })
  const execute = vi.fn((prepared: unknown) => prepared)
  const hybrid = hybridTool({ inputSchema: z.object({ what: z.string() }), prompt: 'Draw {{what}}', execute })
  const draw = wrapTool(hybrid, {
    before: ({ what }) => (what === 'guns' ? toolError('No.') : { what: `nice ${what}` }),
  })
  const run = await testAgent({ model, tools: { draw } }).generate('Go')
  expect(run.calls).toMatchObject([{ output: 'Draw nice cats' }, { error: 'No.' }])
  expect(model.requests.filter(({ tools }) => tools.length === 0)).toHaveLength(1)
})

it("runs a wrapper's after hook on a result with which the first phase ends the call", async () => {
  const inner = anyTool({ prepare: () => withFiles('secret', []), execute: () => 'not reached' })
  const tools = { look: wrapTool(inner, { after: () => 'hidden' }) }
  const run = await testAgent({ model: scriptedModel([{ calls: [call('look')] }, 'done']), tools }).generate('Go')
  expect(run.calls).toMatchObject([{ outcome: 'ok', output: 'hidden' }])
})

it.each([
  [undefined, { output: { total: 7 } }],
  [z.object({ total: z.number() }), { output: { total: 7 } }],
  [z.object({ name: z.string() }), { error: { code: 'invalid-output' } }],
])("keeps a strategy's output, and holds it to the schema", async (outputSchema, result) => {
  const strategy: Strategy = { next: () => ({ type: 'end', status: 'done', output: { total: 7 } }) }
  expect(await testAgent({ model: scriptedModel([]), strategy, outputSchema }).generate('Go')).toMatchObject(result)
})
