import { describe, expect, it } from 'vitest'
import { addUsage, formatCost, NO_USAGE } from '../../src/core/usage.js'
import { openStore, type Price, ToolyardError } from '../../src/index.js'
import { usageOf } from '../../src/models/chat/reply.js'
import { givenPrice, listPrice } from '../../src/models/price.js'
import { resolveModel } from '../../src/models/resolve.js'
import { type ScriptedReply, scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, journalOf, testAgent } from '../support/agents.js'
import { describeEach, freshDatabase, KINDS } from '../support/databases.js'

/** At this price, each reply costs one dollar. */
const PRICE = { input: 25_000, output: 50_000 }
const usage = { inputTokens: 20, outputTokens: 10 }
const says = (text: string) => ({ text, usage })
const calls = (name: string, input = {}) => ({ calls: [call(name, input)], usage })
const paid = (replies: ScriptedReply[], price: Price = PRICE) => ({
  ...scriptedModel(replies, { maxRetries: 1 }),
  price,
})
const look = anyTool({ execute: () => 'seen' })

describe('a price', () => {
  it('has rates for cache reads and writes, which default to that of input', () => {
    const cached = { inputTokens: 10e6, cachedTokens: 6e6, cacheWriteTokens: 3e6, outputTokens: 1e6 }
    expect(givenPrice({ input: 4, output: 20, cachedInput: 1, cacheWrite: 5 })(cached)).toBe(4 + 6 + 15 + 20)
    expect(givenPrice({ input: 4, output: 20 })(cached)).toBe(60)
    const gateway = { prompt_tokens: 9, prompt_tokens_details: { cached_tokens: 4, cache_write_tokens: 3 } }
    expect(usageOf(gateway)).toMatchObject({ cachedTokens: 4, cacheWriteTokens: 3 })
  })

  it.each([
    [{ input: 1 }, 'model.price.output is missing'],
    [{ input: -1, output: 1 }, 'model.price.input must be a number from 0 up'],
    [{ input: 1, output: 1, cachedInputs: 1 }, 'Did you mean cachedInput?'],
  ])('is checked: %o', (price: any, message) => {
    expect(() => resolveModel({ provider: 'ollama', name: 'm', price })).toThrow(message)
  })

  it("comes from the list only at the provider's own address", () => {
    const known = (settings: object) => resolveModel({ name: 'gpt-4o', apiKey: 'k', ...settings }).hasPrice?.()
    expect(known({ provider: 'openai', baseURL: 'https://api.openai.com/v1' })).toBe(true)
    expect(known({ provider: 'anthropic', name: 'claude-sonnet-4-5', toolProtocol: 'text' })).toBe(true)
    expect(known({ provider: 'anthropic', name: 'no-such-model' })).toBe(false)
    expect(known({ provider: 'openai', baseURL: 'http://127.0.0.1:1/v1' })).toBe(false)
  })

  it('is higher in the list for a cache that lasts an hour', () => {
    const written = { inputTokens: 1000, cacheWriteTokens: 1000, outputTokens: 0 }
    const costs = ([true, '1h'] as const).map((promptCaching) =>
      listPrice('anthropic:claude-sonnet-4-5', undefined, { promptCaching })(written),
    )
    expect(costs.map(formatCost)).toEqual(['$0.00375', '$0.0060'])
  })
})

describe("a run's cost", () => {
  it('adds up through a failed try, a tool and a sub-agent', async () => {
    const failure = new ToolyardError('unavailable', 'No.', { retryable: true, retryAfterMs: 1, usage })
    const ask = anyTool({
      execute: async (_: unknown, context: any) =>
        (await context.askModel({ messages: [{ role: 'user', content: 'hi' }] })).text,
    })
    const helper = testAgent({ name: 'helper', description: 'Helps.', model: paid([says('helped')]) })
    const model = paid([failure, calls('ask'), failure, says('inner'), calls('help', { task: 'x' }), says('done')])
    const run = await testAgent({ model, tools: { ask, help: helper.asTool() } }).generate('go')
    expect([run.text, run.usage]).toEqual(['done', { inputTokens: 140, outputTokens: 70, cost: 7 }])
  })

  it('includes the pieces of a summary that then failed', async () => {
    const model = paid([says('notes'), new ToolyardError('auth', 'No.')])
    const agent = testAgent({ model, contextWindow: 20 })
    const history = [
      { role: 'user', content: 'word '.repeat(400) },
      { role: 'assistant', content: 'ok' },
    ] as const
    const run = await agent.generate([...history, { role: 'user', content: 'b' }])
    expect([run.error?.code, run.usage.cost]).toEqual(['auth', 1])
    const requests = await agent.requests(run.threadId)
    expect(requests.map(({ purpose, status }) => `${purpose} ${status}`)).toEqual([
      'summary answered',
      'summary failed',
    ])
  })

  it('includes a summary, which is journalled with its model', async () => {
    const model = paid([says('word '.repeat(40)), ...Array(9).fill(says('notes'))])
    const agent = testAgent({ model, contextWindow: 20 })
    const { threadId } = await agent.generate('a')
    const run = await agent.generate('b', { threadId })
    const summary = (await journalOf(agent, threadId)).find(({ type }) => type === 'history.summarised')
    expect(summary).toMatchObject({ model: model.id, usage: { cost: expect.any(Number) } })
    expect(run.usage.cost).toBe(model.requests.length - 1)
  })

  it('is unknown if any part of it is, and zero for a free model', async () => {
    expect(addUsage(addUsage({ ...usage, cost: 1 }, usage), { ...usage, cost: 1 }).cost).toBeUndefined()
    expect(addUsage(NO_USAGE, { ...usage, cost: 1 }).cost).toBe(1)
    const silent = await testAgent({ model: paid([{ calls: [call('look')] }, says('a')]), tools: { look } }).generate(
      'go',
    )
    expect(silent.usage).toEqual(usage)
    const free = await testAgent({ model: paid([says('a')], { input: 0, output: 0 }) }).generate('go')
    expect(free.usage.cost).toBe(0)
  })
})

describe('maxCost', () => {
  const looking = () => paid(Array(9).fill(calls('look')))

  it("stops the run, and a run's own replaces the agent's", async () => {
    const agent = testAgent({ model: looking(), tools: { look }, maxCost: 1.5 })
    expect((await agent.generate('go')).error).toEqual({
      code: 'max-cost',
      message: 'The run has cost $2.00, and maxCost is $1.50.',
    })
    expect((await agent.generate('go', { maxCost: 3 })).usage.cost).toBe(3)
  })

  it('holds for a sub-agent', async () => {
    const help = testAgent({ name: 'helper', description: 'Helps.', model: looking(), tools: { look } }).asTool()
    const run = await testAgent({ model: paid([calls('help', { task: 'x' })]), tools: { help }, maxCost: 3 }).generate(
      'go',
    )
    expect([run.error?.code, run.usage.cost]).toEqual(['max-cost', 3])
  })

  it('fails before any request to a model without a price', async () => {
    const run = await testAgent({ model: { name: 'm', baseURL: 'http://127.0.0.1:1' }, maxCost: 1 }).generate('go')
    expect(run.error).toMatchObject({ code: 'max-cost', message: expect.stringContaining(':m has no known price') })
  })

  it('fails or warns when only a reply shows that the cost is unknown', async () => {
    const agent = testAgent({ model: scriptedModel([calls('look'), 'done']), tools: { look }, maxCost: 1 })
    expect((await agent.generate('go')).error?.message).toContain('no known price')
    expect(JSON.stringify((await agent.generate('go')).warnings)).toContain('did not report')
  })
})

describeEach(KINDS, 'the totals', (kind) => {
  it("count a fork's shared past once, and outlast both threads", async () => {
    const store = openStore(await freshDatabase(kind))
    const agent = testAgent({ model: paid(Array(3).fill(says('a'))), store })
    const { threadId } = await agent.generate('one')
    await agent.generate('two', { threadId })
    const fork = await agent.fork(threadId)
    expect((await agent.generate('three', fork)).usage.cost).toBe(1)
    const { journal } = store.connection.store
    await journal.delete(threadId)
    const cost = async () => (await journal.usage({ since: 0, until: Date.now() + 1 })).totals.cost
    expect(await cost()).toBe(3)
    await journal.delete(fork.threadId)
    expect(await cost()).toBe(3)
  })
})
