import { describe, expect, it } from 'vitest'
import { define } from '../../src/agent/definition.js'
import { openStore, type ToolContext, ToolyardError, toolError } from '../../src/index.js'
import { fakeClock, scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, callThenEcho, gate, journalOf, outcomes, pendingId, testAgent } from '../support/agents.js'

describe('a suspended call', () => {
  it('is polled, and only news is journalled', async () => {
    const clock = fakeClock()
    const reports = [0, 0, 50, 50]
    const job = anyTool({
      execute: (_, { suspend }) => suspend({ afterMs: 2000, state: 'job-1', progress: 0 }),
      resume: ({ state }, { suspend }) =>
        reports.length > 0 ? suspend({ afterMs: 2000, state, progress: reports.shift() }) : `${state} done`,
    })
    const agent = testAgent({ model: callThenEcho(call('job')), tools: { job }, clock })
    const running = agent.generate('go', { threadId: 't' })
    await clock.advance(10_000)
    expect((await running).text).toBe('job-1 done')
    const events = await journalOf(agent, 't')
    expect(events.filter(({ type }) => type === 'call.suspended').map(({ progress }) => progress)).toEqual([0, 50])
  })

  it('times out when its polls outlast the deadline', async () => {
    const clock = fakeClock()
    const job = anyTool({
      execute: (_, { suspend }) => suspend({ afterMs: 2000, timeoutMs: 5000 }),
      resume: (_, { suspend }) => suspend({ afterMs: 2000 }),
    })
    const running = testAgent({ model: callThenEcho(call('job')), tools: { job }, clock }).generate('go')
    await clock.advance(5000)
    expect(outcomes(await running)).toEqual(['timeout'])
  })

  it('asks a question and gets a valid answer', async () => {
    const ask = anyTool({
      execute: (_, { suspend }) => suspend({ question: { prompt: 'How many?', schema: { type: 'number' } } }),
      resume: ({ answer }) => `got ${answer?.output}`,
    })
    const agent = testAgent({ model: callThenEcho(call('ask')), tools: { ask } })
    const run = await agent.generate('go')
    expect(run.pending).toMatchObject([{ prompt: 'How many?', waitingFor: 'result' }])
    expect((await agent.resolve(pendingId(run), 'x')).status).toBe('invalid')
    await agent.resolve(pendingId(run), 3)
    expect((await agent.wait(run.threadId)).text).toBe('got 3')
  })
})

describe('a tool', () => {
  it.each([
    ['read', 3],
    ['write', 1],
  ] as const)('that is a %s and hangs is tried %i times', async (effect, tries) => {
    const clock = fakeClock()
    const { pass } = gate()
    const tools = { hang: anyTool({ effect, timeoutMs: 100, execute: pass }) }
    const running = testAgent({ model: callThenEcho(call('hang')), tools, clock }).generate('go')
    await clock.advance(5000)
    const run = await running
    expect(outcomes(run)).toEqual(['timeout'])
    expect(run.text.includes('may or may not')).toBe(effect === 'write')
    expect(pass.mock.calls.map(([, context]) => context.abortSignal.aborted)).toEqual(Array(tries).fill(true))
  })

  it('keeps to its concurrency across runs', async () => {
    const slow = gate()
    const agent = testAgent({
      model: callThenEcho(call('one')),
      tools: { one: anyTool({ concurrency: 1, execute: slow.pass }) },
    })
    const runs = Promise.all([agent.generate('a'), agent.generate('b')])
    await slow.reached
    await fakeClock().advance(0)
    expect(slow.pass).toHaveBeenCalledOnce()
    slow.open('ok')
    expect(await runs).toMatchObject([{ text: 'ok' }, { text: 'ok' }])
  })

  it('changes the session state only when it succeeds', async () => {
    const count = anyTool({
      execute({ fail }, context) {
        context.setState({ n: Number(context.state.n ?? 0) + 1 })
        return fail ? toolError('no') : context.state.n
      },
    })
    const model = callThenEcho(call('count'), call('count', { fail: true }))
    const agent = testAgent({ model, tools: { count }, instructions: ({ state }) => `n=${state.n}` })
    await agent.generate('go', { threadId: 't' })
    expect((await agent.generate('go', { threadId: 't' })).text).toBe('2|Error: no')
    expect(model.requests.at(-1)?.instructions).toBe('n=2')
  })

  it('asks the model, with retries, at the run’s cost', async () => {
    const usage = { inputTokens: 7, outputTokens: 2 }
    const down = new ToolyardError('unavailable', 'down', { retryable: true, retryAfterMs: 0 })
    const model = scriptedModel([{ calls: [call('think')] }, down, { text: 'idea', usage }, 'end'], { maxRetries: 1 })
    const think = anyTool({
      execute: async (_, { askModel }) => (await askModel({ messages: [{ role: 'user', content: '?' }] })).text,
    })
    expect(await testAgent({ model, tools: { think } }).generate('go')).toMatchObject({
      usage,
      calls: [{ output: 'idea' }],
    })
  })
})

describe('a child run', () => {
  async function delegated() {
    const child = define({
      model: callThenEcho(call('pay')),
      tools: { pay: anyTool({ needsApproval: true, execute: (_, { owner }) => `paid for ${owner}` }) },
    })
    const delegate = anyTool({
      agents: { child },
      execute: (_, { runChild }) => runChild({ agent: 'child', messages: [{ role: 'user', content: 'pay' }] }),
      resume: (wake) => `child: ${wake.child?.text}`,
    })
    const options = { model: callThenEcho(call('delegate')), tools: { delegate }, store: openStore() }
    const first = testAgent(options)
    const run = await first.generate('go', { threadId: 't', owner: 'ann' })
    await first.close()
    return { run, agent: testAgent(options) }
  }

  it('shows its approval at the root, and goes on after a restart', async () => {
    const { agent, run } = await delegated()
    expect(run.pending).toMatchObject([{ name: 'pay', waitingFor: 'approval' }])
    await agent.approve(pendingId(run))
    expect(await agent.wait('t')).toMatchObject({ runId: run.runId, text: 'child: paid for ann' })
  })

  it('is cancelled with its parent', async () => {
    const { agent } = await delegated()
    await agent.cancel('t')
    const endings = (await journalOf(agent, 't')).flatMap((event) => event.outcome ?? event.status ?? [])
    expect(endings).toEqual(Array(4).fill('cancelled'))
  })
})

describe('a context that a wrapper passes on', () => {
  it.each<[string, (context: ToolContext) => ToolContext]>([
    ['spread', (context) => ({ ...context })],
    ['as a prototype', (context) => Object.create(context)],
    ['behind a proxy', (context) => new Proxy(context, {})],
  ])('keeps every port, %s', async (_, passOn) => {
    const wrapped = anyTool({
      async execute(_, context) {
        context.setState({ seen: 1 })
        const { state, messages, abortSignal, artifacts, memory, setState } = passOn(context)
        setState({ again: 2 })
        const found = [(await artifacts.list()).items, (await memory.search('anything')).entries]
        return { state, after: context.state, said: messages.length, aborted: abortSignal.aborted, found }
      },
    })
    const run = await testAgent({ model: callThenEcho(call('wrapped')), tools: { wrapped } }).generate('go')
    const after = { seen: 1, again: 2 }
    expect(run.calls[0]?.output).toEqual({ state: { seen: 1 }, after, said: 1, aborted: false, found: [[], []] })
  })

  it("keeps to the run's owner, whatever owner it is given", async () => {
    const peek = anyTool({
      execute: async (_, context) => (await Object.assign(context, { owner: 'bo' }).memory.search('tide')).entries,
    })
    const agent = testAgent({ model: callThenEcho(call('peek')), tools: { peek } })
    await agent.memory({ owner: 'bo' }).remember('The tide turns at noon.')
    expect((await agent.generate('go', { owner: 'al' })).calls[0]?.output).toEqual([])
  })
})
