import { describe, expect, it, vi } from 'vitest'
import {
  filterTools,
  placeBy,
  prefixTools,
  requireApproval,
  searchableToolset,
  type Toolset,
  toolset,
} from '../../src/index.js'
import { anyTool, call, callThenEcho, journalOf, outcomes, pendingId, testAgent } from '../support/agents.js'
import { offered, scripted } from './helpers.js'

const says = (text: string, fields = {}) => anyTool({ execute: vi.fn(() => text), ...fields })

describe('what is offered', () => {
  it('follows the session state, and a tool that was not offered cannot be called', async () => {
    const pay = says('paid')
    const login = anyTool({ execute: (_, context) => context.setState({ user: 'ann' }) })
    const tools = toolset(({ state }) => (state.user ? { pay } : { login, pay: undefined }))
    const script = [{ calls: [call('login'), call('pay')] }, { calls: [call('pay'), call('login')] }, 'done']
    const agent = scripted('shop', script, { toolsets: [tools] })
    expect(outcomes(await agent.generate('buy'))).toEqual(['ok', 'error', 'ok', 'error'])
    expect(agent.requests.map(offered)).toEqual([['login'], ['pay'], ['pay']])
    expect(pay.execute).toHaveBeenCalledOnce()
  })

  it.each([
    ['names', ['read']],
    ['a predicate', async ({ name }: any, { metadata }: any) => name === metadata.only],
  ])('is filtered by %s', async (_, keep) => {
    const model = callThenEcho(call('fs_read'), call('fs_write'), call('read'))
    const toolsets = [prefixTools(filterTools(toolset({ read: says('r'), write: says('w') }), keep), 'fs_')]
    const run = await testAgent({ model, toolsets }).generate('go', { metadata: { only: 'read' } })
    expect(outcomes(run)).toEqual(['ok', 'error', 'error'])
  })

  it('loses what a hook takes out, through any wrapper', async () => {
    const model = callThenEcho(call('a'), call('b'))
    const inner = toolset(
      { a: says('a'), b: says('b') },
      { prepareRequest: (request) => ({ ...request, instructions: 'Brief.', tools: request.tools.slice(0, 1) }) },
    )
    const run = await testAgent({ model, toolsets: [filterTools(inner, () => true)] }).generate('go')
    expect([outcomes(run), model.requests[0]?.instructions]).toEqual([['ok', 'error'], 'Brief.'])
  })

  it('is the same object at each step, under all the wrappers', async () => {
    const model = callThenEcho(call('x_a'))
    const wrapped = prefixTools(
      requireApproval(filterTools(toolset({ a: says('a') }), ['a']), () => false),
      'x_',
    )
    expect((await testAgent({ model, toolsets: [wrapped] }).generate('go')).text).toBe('a')
    expect(model.requests[1]?.tools).toBe(model.requests[0]?.tools)
  })

  it('refuses twins with both origins', async () => {
    const [one, two] = ['one', 'two'].map((name) => toolset({ a: says(name) }, { name })) as [Toolset, Toolset]
    const errorOf = async (options: object) => (await scripted('x', ['hi'], options).generate('go')).error?.message
    expect(await errorOf({ toolsets: [one, filterTools(two, ['a'])] })).toMatch(/"a".*\(one\).*\(two\)/)
    expect(await errorOf({ tools: { a: says('a') }, toolsets: [one] })).toMatch(/in tools and .*\(one\)/)
    expect(await errorOf({ toolsets: [one, prefixTools(two, 'b_')] })).toBeUndefined()
  })

  it('fails the run by name when a toolset fails, and warns once a run', async () => {
    const list = vi.fn(({ warn }) => warn('slow') ?? { a: says('a') }).mockReturnValueOnce(undefined)
    const agent = testAgent({ model: callThenEcho(call('a')), toolsets: [toolset(list, { name: 'crm' })] })
    const { error, threadId } = await agent.generate('go')
    expect(error).toMatchObject({ code: 'toolset-failed', message: expect.stringMatching(/crm.*record of tools/) })
    expect((await agent.generate('again', { threadId })).text).toBe('a')
    expect((await journalOf(agent, threadId)).filter(({ type }) => type === 'run.warned')).toHaveLength(1)
  })
})

describe('requireApproval', () => {
  it.each([
    ['all', undefined, ['a', 'b', 'own']],
    ['names', ['b'], ['b', 'own']],
    ['a rule', ({ name, input }: any) => name === 'a' && input.big, ['a', 'own']],
  ])("gates %s, and keeps a tool's own rule", async (_, which, gated) => {
    const same = says('ok')
    const tools = toolset({ a: same, b: same, own: says('own', { needsApproval: () => true }) })
    const model = callThenEcho(call('a', { big: true }), call('b'), call('own'))
    const agent = testAgent({ model, toolsets: [requireApproval(tools, which)] })
    const run = await agent.generate('go')
    expect(run.pending.map(({ name }) => name)).toEqual(gated)
    for (const index of gated.keys()) await agent.approve(pendingId(run, index))
    expect((await agent.wait(run.threadId)).text).toBe('ok|ok|own')
  })
})

describe('a listed name that no tool has', () => {
  it('fails the run under requireApproval, before the tool that was meant can run', async () => {
    const pay = says('paid')
    const toolsets = [requireApproval(toolset({ pay }, { name: 'bank' }), ['pya'])]
    const { error } = await testAgent({ model: callThenEcho(call('pay')), toolsets }).generate('go')
    expect(error).toMatchObject({
      code: 'invalid-option',
      message: expect.stringContaining('"bank" has no tool "pya"'),
    })
    expect(pay.execute).not.toHaveBeenCalled()
  })

  it('is no mistake while the toolset is empty', async () => {
    const agent = scripted('x', ['hi'], { toolsets: [requireApproval(toolset({}), ['pay'])] })
    expect((await agent.generate('go')).text).toBe('hi')
  })

  const tools = { get_weather: says('sun', { eitherSide: true }), get_weather2: says('rain') }
  it.each([
    ['filterTools', { toolsets: [filterTools(toolset(tools), ['get_weather', 'get_wether'])] }, 1],
    ['always', { toolsets: [searchableToolset(tools, { always: ['get_weather', 'get_wether'] })] }, 1],
    ['placeBy', { tools, placement: [placeBy.toolName({ client: ['get_wether'] })] }, 1],
    [
      'placeBy, unless it is far or real',
      { tools, placement: [placeBy.toolName({ client: ['x', 'get_weather2'] })] },
      0,
    ],
  ])('gives a warning in %s', async (_, options, count) => {
    const agent = testAgent({ model: callThenEcho(call('get_weather')), ...options })
    const run = await agent.generate('go')
    const warnings = (await journalOf(agent, run.threadId)).filter(({ type }) => type === 'run.warned')
    expect(run.text).toBe('sun')
    expect(warnings.map(({ message }) => message)).toEqual(Array(count).fill(expect.stringContaining('"get_wether"')))
  })
})

describe('closing', () => {
  async function closesAfter(wrap: (shared: Toolset, index: number) => Toolset) {
    const close = vi.fn(async () => {})
    const shared = toolset({ a: says('a') }, { close })
    const agents = [0, 1].map((index) => scripted('x', ['hi'], { toolsets: [wrap(shared, index)] }))
    for (const agent of agents) await agent.generate('go')
    const counts = []
    for (const agent of agents) counts.push(await agent.close().then(() => close.mock.calls.length))
    return counts
  }

  it('waits for the last agent', async () => expect(await closesAfter((shared) => shared)).toEqual([0, 1]))

  it('waits for the last agent, whatever wrappers each used', async () => {
    expect(await closesAfter((shared, index) => (index ? shared : prefixTools(shared, 'p_')))).toEqual([0, 1])
  })

  it('reaches the toolset through its wrappers', async () => {
    const close = vi.fn(async () => {})
    await scripted('x', [], { toolsets: [prefixTools(requireApproval(toolset({}, { close })), 'p_')] }).close()
    expect(close).toHaveBeenCalledOnce()
  })
})

it.each([
  [() => toolset([] as never), /toolset: tools must be/],
  [() => toolset({}, { nmae: 'x' } as never), /nmae is not an option/],
  [() => filterTools({ a: says('a') } as never, []), /first argument must be a toolset/],
  [() => filterTools(toolset({}), 'a' as never), /the filter must be a list/],
  [() => prefixTools(toolset({}), ''), /the prefix must be/],
  [() => requireApproval(toolset({}), false as never), /the rule must be/],
])('refuses bad arguments: %#', (make, message) => expect(make).toThrow(message))
