import { describe, expect, it, vi } from 'vitest'
import { z } from 'zod'
import { openStore, type Tool, toolset } from '../../src/index.js'
import { fakeClock } from '../../src/testing/index.js'
import { anyTool, call, callThenEcho, collect, gate, journalOf, outcomes, pendingId } from '../support/agents.js'
import { caller, lastSaid, offered, scripted, tokens, twoDeep } from './helpers.js'

describe('an agent as a tool', () => {
  it('has its own transcript, and streams aside', async () => {
    const child = scripted('child', ['inner'])
    const root = scripted('root', [{ calls: [call('ask', { task: 'Count' })] }, 'outer'], {
      tools: { ask: child.asTool() },
    })
    const events: any[] = await collect(root.stream('A secret'))
    expect(child.requests[0]?.messages).toEqual([{ role: 'user', content: 'Count' }])
    expect(events.filter(({ type }) => /^(text|aside)/.test(type)).map(({ type, text }) => `${type} ${text}`)).toEqual([
      'aside.delta inner',
      'text.delta outer',
    ])
  })

  it('validates its input and output, and can skip the summary', async () => {
    const child = scripted('child', ['many', '{"n":"3"}'])
    const schemas = { inputSchema: z.object({ of: z.string() }), outputSchema: z.object({ n: z.coerce.number() }) }
    const tools = { count: child.asTool({ ...schemas, skipSummarization: true }) }
    const script = [{ calls: [call('count')] }, { calls: [call('count', { of: 'cats' })] }]
    const run = await scripted('root', script, { tools }).generate('go')
    expect([outcomes(run), run.text, lastSaid(child.requests[0]!)]).toEqual([
      ['error', 'ok'],
      '{"n":3}',
      '{"of":"cats"}',
    ])
  })

  it("keeps the shape of a child's direct result", async () => {
    const child = caller('child', anyTool({ returnDirect: true, execute: () => ({ n: 1 }) }))
    const run = await caller('root', child.asTool({ outputSchema: z.object({ n: z.number() }) })).generate('go')
    expect(run.calls[0]).toMatchObject({ outcome: 'ok', output: { n: 1 } })
  })

  it.each([
    ['approve', { needsApproval: true, execute: () => 'paid' }, [], /^paid$/],
    ['deny', { needsApproval: true, execute: () => 'paid' }, [{ reason: 'Too dear' }], /denied.*Too dear/],
    ['resolve', {}, ['Oslo'], /^Oslo$/],
  ])('shows a call two deep at the root, to %s by its id', async (verb, fields, rest, text) => {
    const root: any = twoDeep(anyTool(fields))
    const run = await root.generate('go')
    expect([run.status, run.pending.length]).toEqual(['waiting', 1])
    expect((await root[verb](pendingId(run), ...rest)).status).toBe('accepted')
    expect((await root.wait(run.threadId)).text).toMatch(text)
  })

  it("acts with the caller's permissions and no more", async () => {
    const root = twoDeep(anyTool({ permission: 'admin', execute: () => 'ran' }))
    expect((await root.generate('go')).text).toMatch(/no tool named/)
    expect((await root.generate('go', { permissions: ['admin'] })).text).toBe('ran')
  })

  it('stops agents that call each other at the depth limit', async () => {
    const tools: Record<string, Tool> = {}
    const model = callThenEcho(call('self', { task: 'go' }))
    const agent = scripted('self', [], { model, toolsets: [toolset(() => tools)] })
    tools.self = agent.asTool()
    expect((await agent.generate('go')).text).toMatch(/only 8 deep/)
    expect(model.requests).toHaveLength(18)
  })

  it('is cancelled from the root, down to the running tool', async () => {
    const held = gate()
    const root = twoDeep(anyTool({ execute: held.pass }))
    const running = root.generate('go', { threadId: 't' })
    await held.reached
    await root.cancel('t')
    expect((await running).status).toBe('cancelled')
    expect(held.pass.mock.calls[0]![1].abortSignal.aborted).toBe(true)
    const endings = (await journalOf(root, 't')).filter(({ type }) => type === 'run.ended')
    expect(endings.map(({ status }) => status)).toEqual(['cancelled', 'cancelled', 'cancelled'])
  })

  it('times out, and withdraws what its child waits for', async () => {
    const clock = fakeClock()
    const root = caller('root', caller('child', anyTool()).asTool({ timeoutMs: 1000 }), { clock })
    const run = await root.generate('go')
    await clock.advance(2000)
    expect(outcomes(await root.wait(run.threadId))).toEqual(['timeout'])
    expect((await root.resolve(pendingId(run), 'late')).status).toBe('conflict')
  })

  it("spends the root's budget, and reports its usage there", async () => {
    const tools = { again: anyTool({ execute: () => 1 }) }
    const leaf = scripted('leaf', () => ({ calls: [call('again')], usage: tokens(10) }), { tools })
    const run = await caller('root', caller('middle', leaf.asTool()).asTool()).generate('go', { maxTotalTokens: 25 })
    expect([run.error?.code, run.usage, leaf.requests.length]).toEqual(['max-tokens', tokens(30), 3])
  })
})

describe('a team', () => {
  const handTo = (agent: string) => ({ calls: [call('hand_over', { agent })] })

  it('keeps a handover across runs and restarts, in that thread alone', async () => {
    const store = openStore()
    const tools = { refund: anyTool({ execute: () => 'ok' }) }
    const billing = scripted('billing', ['b1', 'b2', 'b3', handTo('desk')], { tools })
    const first = scripted('desk', [handTo('billing')], { store, team: [billing] })
    const { threadId, text } = await first.generate('Refund me')
    expect([text, (await first.generate('And?', { threadId })).text]).toEqual(['b1', 'b2'])
    expect(offered(billing.requests[0])).toEqual(['refund', 'hand_over'])
    await first.close()

    const second = scripted('desk', () => 'desk here', { store, team: [billing] })
    expect((await second.generate('Still there?', { threadId })).text).toBe('b3')
    expect((await second.generate('Hello')).text).toBe('desk here')
    expect((await second.generate('Back', { threadId })).text).toBe('desk here')
  })

  it('finishes the calls beside a handover with the tools that they were made for', async () => {
    const tools = { log: anyTool({ needsApproval: true, execute: () => 'logged' }) }
    const script = [{ calls: [...handTo('other').calls, call('log')] }]
    const lead = scripted('lead', script, { tools, team: [scripted('other', ['hi'])] })
    const run = await lead.generate('go')
    await lead.approve(pendingId(run))
    expect(await lead.wait(run.threadId)).toMatchObject({ text: 'hi', calls: [{}, { output: 'logged' }] })
  })

  it('stops members that pass the conversation to and fro', async () => {
    const lead = scripted('a', () => handTo('b'), { team: [scripted('b', () => handTo('a'))] })
    expect((await lead.generate('go')).error?.code).toBe('max-steps')
  })
})

describe('actions', () => {
  it('count only when the call succeeds', async () => {
    const execute = vi.fn((_, context) => {
      context.setState({ n: 1 })
      context.skipSummarization()
      context.exitLoop()
      context.handOver('nobody')
    })
    const agent = caller('a', anyTool({ execute }))
    const run = await agent.generate('go')
    expect(run.text).toMatch(/no member "nobody"/)
    expect((await journalOf(agent, run.threadId)).map(({ type }) => type)).not.toContain('state.changed')
  })

  it("share the thread's state with children, and can skip the summary", async () => {
    const child = caller('child', anyTool({ execute: (_, context) => context.setState({ city: 'Oslo' }) ?? 'set' }))
    const read = anyTool({ execute: (_, context) => context.skipSummarization() ?? context.state.city })
    const script = [{ calls: [call('ask', { task: 'x' })] }, { calls: [call('read')] }]
    expect((await scripted('root', script, { tools: { ask: child.asTool(), read } }).generate('go')).text).toBe('Oslo')
  })
})
