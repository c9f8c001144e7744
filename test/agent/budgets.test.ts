import { describe, expect, it } from 'vitest'
import { type ModelRequest, ToolyardError } from '../../src/index.js'
import { textProtocol } from '../../src/models/text/protocol.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, journalOf, testAgent } from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'

const failing = (code: any, id: string, maxRetries = 0) =>
  scriptedModel(() => new ToolyardError(code, `${id} says no`, { retryable: true, retryAfterMs: 1 }), {
    id,
    maxRetries,
  })
const tools = { look: anyTool({ execute: () => 'seen' }) }
const usage = { inputTokens: 30, outputTokens: 10 }

describe('fallback models', () => {
  it('take over after the retries, for the rest of the run only', async () => {
    const first = failing('unavailable', 'a:1', 1)
    const second = scriptedModel([{ calls: [call('look')] }, 'one', 'two'], { id: 'b:1' })
    const agent = testAgent({ model: [first, second], tools })
    const run = await agent.generate('go')
    expect([run.text, first.requests.length]).toEqual(['one', 2])
    const failures = (await journalOf(agent, run.threadId)).filter(({ type }) => type === 'model.failed')
    expect(failures.map(({ remedy }) => remedy)).toEqual([undefined, 'fallback'])
    expect([(await agent.generate('again', { threadId: run.threadId })).text, first.requests.length]).toEqual([
      'two',
      4,
    ])
  })

  it('fail with the last error, and are not used to get round a filter', async () => {
    const all = await testAgent({ model: [failing('auth', 'a:1'), failing('quota', 'b:1')] }).generate('go')
    expect(all.error).toMatchObject({ code: 'quota', message: 'b:1 says no' })
    const filtered = await testAgent({ model: [failing('filtered', 'a:1'), scriptedModel(['hi'])] }).generate('go')
    expect(filtered.error?.code).toBe('filtered')
  })

  it('serve a tool that asks the model', async () => {
    const second = scriptedModel([{ calls: [call('ask')] }, 'inner', 'done'])
    const ask = anyTool({
      execute: async (_, context) => (await context.askModel({ messages: [{ role: 'user', content: 'q' }] })).text,
    })
    const run = await testAgent({ model: [failing('unavailable', 'a:1'), second], tools: { ask } }).generate('go')
    expect(run.calls[0]?.output).toBe('inner')
  })
})

describe('budgets', () => {
  const endless = () => scriptedModel(() => ({ calls: [call('look')], usage }))

  it('stop a run before the request that it cannot pay for', async () => {
    const model = endless()
    const run = await testAgent({ model, tools, maxTotalTokens: 100 }).generate('go')
    expect([run.error?.code, model.requests.length, run.usage.inputTokens]).toEqual(['max-tokens', 3, 90])
  })

  it('can be set for one run', async () => {
    const agent = testAgent({ model: endless(), tools, maxTotalTokens: 100 })
    expect((await agent.generate('go', { maxTotalTokens: 40 })).calls).toHaveLength(1)
    expect((await agent.generate('go', { maxSteps: 2 })).error?.code).toBe('max-steps')
  })
})

describe('toolChoice', () => {
  it('forces the first step alone', async () => {
    const model = scriptedModel([{ calls: [call('look')] }, 'done'])
    await testAgent({ model, tools }).generate('go', { toolChoice: { name: 'look' } })
    expect(model.requests.map(({ toolChoice }) => toolChoice)).toEqual([{ name: 'look' }, undefined])
  })

  it('names a tool that is not offered', async () => {
    const run = await testAgent({ model: scriptedModel([]), tools, toolChoice: { name: 'leap' } }).generate('go')
    expect(run.error?.message).toMatch(/toolChoice names "leap"/)
  })
})

describe('a thread that outgrows the context window', () => {
  const sizeOf = ({ messages }: ModelRequest) => JSON.stringify(messages.map(({ content }) => content)).length
  const isSummary = ({ instructions }: ModelRequest) => instructions?.includes('notes') === true
  /** Takes 6,000 characters, and reads ten pages before it answers. */
  function narrowModel() {
    let pages = 0
    return scriptedModel((request) => {
      if (sizeOf(request) > 6000) return new ToolyardError('context-length', 'too long')
      if (isSummary(request)) return { text: 'NOTES', usage }
      return ++pages <= 10 ? { calls: [call('page'), call('page')] } : 'read'
    })
  }
  const pager = { page: anyTool({ execute: () => 'x'.repeat(500) }) }

  it('is summarised when the provider refuses it, and the journal keeps everything', async () => {
    const store = await freshDatabase('sqlite')
    const model = narrowModel()
    const agent = testAgent({ model, tools: pager, store })
    const run = await agent.generate([
      { role: 'system', content: 'Be brief' },
      { role: 'user', content: 'Read the book' },
    ])
    expect([run.status, run.calls.length]).toEqual(['done', 20])
    const [system, summary] = model.requests.at(-1)!.messages
    expect(system?.content).toBe('Be brief')
    expect(summary?.content).toMatch(/NOTES[\s\S]*Read the book/)
    const events = await journalOf(agent, run.threadId)
    expect(events.filter(({ output }) => output?.length === 500)).toHaveLength(20)
    expect(run.usage.inputTokens).toBe(
      30 * model.requests.filter((request) => isSummary(request) && sizeOf(request) <= 6000).length,
    )

    await agent.close()
    const heir = scriptedModel(['again'])
    await testAgent({ model: heir, store }).generate('More', { threadId: run.threadId })
    expect(heir.requests[0]!.messages[1]).toEqual(summary)
  })

  it('is summarised before that when contextWindow is set', async () => {
    const model = narrowModel()
    const run = await testAgent({ model, tools: pager, contextWindow: 1800 }).generate('Read the book')
    expect([run.status, model.requests.some(isSummary)]).toEqual(['done', true])
    expect(Math.max(...model.requests.map(sizeOf))).toBeLessThanOrEqual(6000)
  })

  it('is not summarised for the tokens of requests that only mended a reply', async () => {
    const inner = scriptedModel(() => 'Fine.')
    const spent = { usage: { inputTokens: 900, outputTokens: 30 }, contextTokens: 310 }
    const model = {
      id: inner.id,
      respond: async (...ask: [any, any]) => ({ ...(await inner.respond(...ask)), ...spent }),
    }
    const agent = testAgent({ model, contextWindow: 1000 })
    for (const text of ['One', 'Two', 'Three']) await agent.generate(text, { threadId: 't' })
    expect(inner.requests.map(isSummary)).toEqual([false, false, false])
  })

  it('fails on one message that is too long, and then recovers', async () => {
    const agent = testAgent({ model: narrowModel(), tools: { page: anyTool({ execute: () => '' }) } })
    const run = await agent.generate('长'.repeat(20_000))
    expect(run.error).toMatchObject({ code: 'context-length', message: 'too long' })
    expect((await agent.generate('In short?', { threadId: run.threadId })).status).toBe('done')
  })

  it('fails if summaries are off', async () => {
    const run = await testAgent({ model: narrowModel(), tools: pager, summarise: false }).generate('Read the book')
    expect(run.error?.code).toBe('context-length')
  })
})

it('counts the tokens of replies that could not be read', async () => {
  const model = textProtocol(scriptedModel(() => ({ text: 'Action: look', usage })))
  const run = await testAgent({ model, tools }).generate('go')
  expect(run).toMatchObject({ error: { code: 'bad-reply' }, usage: { inputTokens: 90, outputTokens: 30 } })
})
