import { describe, expect, it, vi } from 'vitest'
import { z } from 'zod'
import { LIMITS } from '../../src/core/limits.js'
import { openStore, ToolyardError, tool, toolError, withFiles } from '../../src/index.js'
import { fakeClock, scriptedModel } from '../../src/testing/index.js'
import {
  anyTool,
  call,
  callThenEcho,
  collect,
  echo,
  journalOf,
  outcomes,
  pendingId,
  testAgent,
} from '../support/agents.js'

const PNG = 'iVBORw0KGgo='

describe('a run', () => {
  it('runs calls, adds up usage and carries the history into the next run', async () => {
    const usage = { inputTokens: 3, outputTokens: 1 }
    const model = scriptedModel([{ calls: [call('add', { a: 1 })], usage }, { text: 'three', usage }, 'bye'])
    const add = tool({
      inputSchema: z.object({ a: z.number(), b: z.number().default(2) }),
      execute: ({ a, b }) => a + b,
    })
    const agent = testAgent({ model, tools: { add } })
    const run = await agent.generate('sum', { threadId: 't' })
    expect(run).toMatchObject({ status: 'done', text: 'three', usage: { inputTokens: 6, outputTokens: 2 } })
    expect(run.calls).toMatchObject([{ name: 'add', input: { a: 1 }, outcome: 'ok', output: 3 }])
    expect(await agent.wait('t')).toEqual(run)
    await agent.generate('thanks', { threadId: 't' })
    expect(model.requests[2]?.messages.map(({ content }) => content)).toEqual(['sum', '', '3', 'three', 'thanks'])
  })

  it('is joined by the same id, at once or later', async () => {
    const model = scriptedModel(['once'])
    const agent = testAgent({ model })
    const [first, second] = await Promise.all([agent.generate('a', { id: 'm' }), agent.generate('a', { id: 'm' })])
    expect(second).toEqual(first)
    const events = await collect(agent.stream('a', { id: 'm' }))
    expect(events.filter((event) => 'seq' in event)).toEqual(await journalOf(agent, first.threadId))
    expect(model.requests).toHaveLength(1)
  })

  it('journals who called and who answered, and keeps other owners out', async () => {
    const execute = vi.fn(() => 'ok')
    const agent = testAgent({
      model: callThenEcho(call('pay')),
      tools: { pay: anyTool({ needsApproval: true, execute }) },
    })
    const caller = { owner: 'ann', permissions: ['pay'], metadata: { tier: 1 } }
    const run = await agent.generate('go', { threadId: 't', by: 'desk', config: { pay: { max: 5 } }, ...caller })
    await agent.approve(pendingId(run), { by: 'bob' })
    await agent.wait('t')
    const events = await journalOf(agent, 't')
    expect(events[0]).toMatchObject({ seq: 1, by: 'desk', ...caller })
    expect(events.find(({ type }) => type === 'call.approved').by).toBe('bob')
    expect(execute).toHaveBeenCalledWith({}, expect.objectContaining({ ...caller, config: { max: 5 } }))
    await expect(agent.generate('hi', { threadId: 't', owner: 'eve' })).rejects.toMatchObject({ code: 'wrong-owner' })
    expect((await agent.threads({ owner: 'ann' })).items).toMatchObject([{ id: 't' }])
  })

  it('ends with a returnDirect result, but takes its failure to the model', async () => {
    const execute = vi.fn().mockReturnValueOnce({ a: 1 }).mockReturnValueOnce(toolError('no'))
    const agent = testAgent({
      model: callThenEcho(call('show')),
      tools: { show: anyTool({ returnDirect: true, execute }) },
    })
    expect(await agent.generate('go')).toMatchObject({ text: '{"a":1}', direct: [{ output: { a: 1 } }] })
    expect((await agent.generate('go')).text).toBe('Error: no')
  })

  it('shows the model the files of messages, tools and clients', async () => {
    const model = callThenEcho(call('draw'), call('snap'))
    const draw = anyTool({ execute: () => withFiles('drawn', [{ data: Buffer.from(PNG, 'base64') }]) })
    const agent = testAgent({ model, tools: { draw, snap: anyTool() } })
    const run = await agent.generate({ role: 'user', content: [{ data: `data:image/png;base64,${PNG}` }] })
    await agent.resolve(pendingId(run), 'taken', { files: [{ data: PNG }] })
    await agent.wait(run.threadId)
    const files = [{ type: 'file', mediaType: 'image/png', data: PNG }]
    expect(model.requests[1]?.messages).toMatchObject([{ content: files }, {}, { files }, { files }])
  })

  it('has the model mend an answer that breaks outputSchema, twice at most', async () => {
    const model = scriptedModel(['prose', '{"n":"1"}', '```json\n{"n":1}\n```', '1', '2', '3'])
    const agent = testAgent({ model, outputSchema: z.object({ n: z.number(), unit: z.string().default('m') }) })
    expect((await agent.generate('go')).output).toEqual({ n: 1, unit: 'm' })
    expect(echo(model.requests[2]!)).toMatch(/does not fit.*\bn\b/)
    expect((await agent.generate('go')).error?.code).toBe('invalid-output')
  })

  it('stops at maxSteps with every call settled', async () => {
    const model = scriptedModel(() => ({ calls: [call('again')] }))
    const run = await testAgent({ model, maxSteps: 3, tools: { again: anyTool({ execute: () => 1 }) } }).generate('go')
    expect(run).toMatchObject({ status: 'failed', error: { code: 'max-steps' } })
    expect(outcomes(run)).toEqual(['ok', 'ok', 'ok'])
  })

  it('follows a custom strategy', async () => {
    const agent = testAgent({
      model: scriptedModel(echo),
      tools: { find: anyTool({ execute: ({ q }) => `found ${q}` }) },
      strategy: {
        next({ last, prompt }) {
          if (!last) return { type: 'propose', node: 'find', calls: [{ name: 'find', input: { q: prompt } }] }
          return last.node === 'find' ? { type: 'ask', prompt: 'sum up' } : { type: 'end', status: 'done' }
        },
      },
    })
    expect((await agent.generate('cats')).text).toBe('found cats|sum up')
  })

  it('shows a strategy plain steps, with nothing of the runtime', async () => {
    let seen: unknown
    const calls = ['find', 'nothing'].map((name) => ({ name, input: {} }))
    const agent = testAgent({
      model: scriptedModel([]),
      tools: { find: anyTool({ execute: (_, context) => context.exitLoop() ?? 'found' }) },
      strategy: {
        next({ last }) {
          seen = last
          return last ? { type: 'end', status: 'done' } : { type: 'propose', node: 'look', calls }
        },
      },
    })
    const [found, missed] = (await agent.generate('go')).calls
    expect(seen).toEqual({
      node: 'look',
      text: '',
      exitedLoop: true,
      calls: [
        { ...calls[0], id: found!.id, outcome: 'ok', output: 'found', refused: false },
        { ...calls[1], id: missed!.id, outcome: 'error', error: missed!.error, refused: true },
      ],
    })
  })
})

describe('a failing model', () => {
  const limited = (retryAfterMs?: number) =>
    new ToolyardError('rate-limit', 'slow down', { retryable: true, retryAfterMs })

  it('is asked again once Retry-After has passed', async () => {
    const clock = fakeClock()
    const model = scriptedModel([limited(10_000), 'hello'], { maxRetries: 1 })
    const running = testAgent({ model, clock }).generate('go')
    await clock.advance(9999)
    expect(model.requests).toHaveLength(1)
    await clock.advance(1001)
    expect((await running).text).toBe('hello')
  })

  it.each([
    ['its retries are used up', limited(0), 3],
    ['it asks for too long a wait', limited(LIMITS.retryAfterMs + 1), 1],
    ['another try cannot help', new ToolyardError('auth', 'bad key'), 1],
  ])('fails the run when %s', async (_, error, tries) => {
    const model = scriptedModel(() => error, { maxRetries: 2 })
    const run = await testAgent({ model }).generate('go')
    expect(run).toMatchObject({
      status: 'failed',
      error: { code: error.code, message: expect.stringContaining(error.message) },
    })
    expect(model.requests).toHaveLength(tries)
  })
})

describe('agents on one store', () => {
  it('keep to their own threads, and need different names if they differ', async () => {
    const store = openStore()
    const a = testAgent({ name: 'a', store, model: scriptedModel(['from a']) })
    const b = testAgent({ name: 'b', store, model: scriptedModel(['from b']) })
    await a.generate('hi', { threadId: 't' })
    await expect(b.wait('t')).rejects.toMatchObject({ code: 'wrong-agent' })
    expect((await b.threads()).items).toEqual([])
    expect(() => testAgent({ name: 'a', store, model: scriptedModel([]), instructions: 'x' })).toThrow(/named "a"/)
    await a.close()
    expect((await b.generate('hi')).text).toBe('from b')
  })
})
