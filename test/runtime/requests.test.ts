import { describe, expect, it, vi } from 'vitest'
import { type Model, type ModelRequest, ToolyardError, toolset } from '../../src/index.js'
import { resolveModel } from '../../src/models/resolve.js'
import { readRequests } from '../../src/runtime/loading/requests.js'
import { type ScriptedModel, scriptedModel } from '../../src/testing/index.js'
import { anyTool, collect, eventually, journalOf, ownConnection, testAgent } from '../support/agents.js'

const plain = (value: unknown) => JSON.parse(JSON.stringify(value))
const essence = (requests: readonly ModelRequest[]) =>
  plain(
    requests.map(({ instructions, messages, tools, toolChoice, outputSchema }) => {
      return { instructions, messages, tools, toolChoice, outputSchema }
    }),
  )
const look = anyTool({ effect: 'read', description: 'Looks. '.repeat(100), execute: () => 'seen' })
const looking = (steps: number): ScriptedModel =>
  scriptedModel(({ messages }) => (messages.length < 2 * steps ? { calls: [{ name: 'look' }] } : 'done'))

/** It streams a little, and then ignores its signal. */
const hanging: Model = {
  id: 'hanging',
  respond(_, { onDelta }) {
    onDelta({ type: 'text', text: 'Once upon' })
    return new Promise(() => {})
  },
}

describe('a recorded request', () => {
  it('is what the model was given, with large content, in a sub-agent and in a tool', async () => {
    const model = scriptedModel([
      { calls: [{ name: 'ask' }] },
      'inner',
      { calls: [{ name: 'child', input: { task: 'x' } }] },
      'childish',
      'end',
      'again',
    ])
    const ask = anyTool({
      async execute(_, { askModel, messages }) {
        await askModel({ instructions: 'Inner', messages: [...messages, { role: 'user', content: 'y'.repeat(900) }] })
        return 'z'.repeat(50_000)
      },
    })
    let day = 0
    const child = testAgent({ name: 'child', model, instructions: 'Child' }).asTool()
    const agent = testAgent({ model, tools: { ask, child }, instructions: () => `Day ${++day}`.repeat(100) })
    const { threadId } = await agent.generate('x'.repeat(40_000), { toolChoice: 'required' })
    await agent.generate('More', { threadId })
    const requests = await agent.requests(threadId)
    expect(essence(requests)).toEqual(essence(model.requests))
    expect(
      requests.map(({ purpose, status, reply }) => [purpose, status, reply?.text || reply?.calls[0]?.name]),
    ).toEqual([
      ['turn', 'answered', 'ask'],
      ['tool', 'answered', 'inner'],
      ['turn', 'answered', 'child'],
      ['turn', 'answered', 'childish'],
      ['turn', 'answered', 'end'],
      ['turn', 'answered', 'again'],
    ])
  })

  it('is kept for a refusal, the summary that follows and the changed request', async () => {
    const tooLong = new ToolyardError('context-length', 'Too long.')
    const model = scriptedModel(['a'.repeat(3000), tooLong, 'Notes', 'Fine'])
    const agent = testAgent({ model })
    const { threadId } = await agent.generate('First')
    await agent.generate('Second', { threadId })
    const requests = await agent.requests(threadId)
    expect(essence(requests)).toEqual(essence(model.requests))
    expect(requests.slice(1).map(({ purpose, error, reply }) => [purpose, error?.code ?? reply?.text])).toEqual([
      ['turn', 'context-length'],
      ['summary', 'Notes'],
      ['recovery', 'Fine'],
    ])
  })

  it('is pending while it hangs, and keeps its text when it is stopped', async () => {
    const agent = testAgent({ model: hanging })
    const running = agent.generate('Tell', { threadId: 't' })
    await eventually(async () => expect(await agent.requests('t')).toMatchObject([{ status: 'pending' }]))
    await agent.cancel('t')
    await running
    expect(await agent.requests('t')).toMatchObject([{ status: 'stopped', reply: { text: 'Once upon' } }])
  })

  it('takes no more room at a late step than at an early one, when a hook rewrites the history', async () => {
    const { store, journal } = ownConnection()
    const model = looking(60)
    const prepareRequest = (request: ModelRequest): ModelRequest => ({
      ...request,
      messages: [
        { role: 'system', content: `Step ${request.messages.length}` },
        ...request.messages.map((message) => (message.role === 'tool' ? { ...message, content: 'hidden' } : message)),
      ],
    })
    const agent = testAgent({ model, store, maxSteps: 99, toolsets: [toolset({ look }, { prepareRequest })] })
    const { threadId } = await agent.generate('Go')
    const requests = await agent.requests(threadId)
    expect(essence(requests)).toEqual(essence(model.requests))
    const events = (await journalOf(agent, threadId)).filter(({ type }) => type === 'model.requested')
    expect(JSON.stringify(events.at(-1)).length).toBeLessThan(JSON.stringify(events[5]).length + 20)
    expect(await collect(readRequests(journal, threadId, requests[40]?.seq))).toEqual(requests.slice(41))
  })

  it('shares the commit that a write has anyway, and names its tools once', async () => {
    const { store, journal } = ownConnection()
    const append = vi.spyOn(journal, 'append')
    const instructions = () => new Promise<string>((resolve) => setImmediate(() => setImmediate(resolve, 'Late')))
    await testAgent({ model: looking(3), store, instructions, tools: { look: { ...look, effect: 'write' } } }).generate(
      'Go',
    )
    const commits = append.mock.calls.map(([commit]) => commit)
    expect(commits.filter(({ events }) => events[0]?.type === 'model.requested')).toEqual([])
    expect(commits.flatMap(({ contents }) => [...(contents?.keys() ?? [])])).toHaveLength(1)
  })

  it('is read through a fork, with its instructions, after the original is deleted', async () => {
    const { store, journal } = ownConnection()
    const model = scriptedModel(() => 'Yes')
    const agent = testAgent({ model, store, instructions: 'Long. '.repeat(100), tools: { look } })
    await agent.generate('One', { threadId: 't' })
    const fork = await agent.fork('t')
    await journal.delete('t')
    await agent.generate('Two', fork)
    expect(essence(await agent.requests(fork.threadId))).toEqual(essence(model.requests))
    expect((await agent.replay(await agent.export(fork.threadId))).steps).toHaveLength(2)
  })

  it("has the model's settings, and none of its keys", async () => {
    const providerOptions = {
      reasoning_effort: 'low',
      seed: 7,
      source: { authentication: { key: 'hunter' }, id: 'sk-1' },
    }
    const real = resolveModel({
      name: 'm',
      baseURL: 'http://127.0.0.1:1',
      apiKey: 'sk-2',
      headers: { a: 'sk-3' },
      temperature: 0,
      providerOptions,
    })
    const agent = testAgent({ model: { ...real, respond: scriptedModel(['Hi']).respond } })
    const [request] = await agent.requests((await agent.generate('Hi')).threadId)
    expect(request?.settings).toEqual({
      temperature: 0,
      providerOptions: { ...providerOptions, source: { authentication: { key: '[secret]' }, id: '[secret]' } },
    })
  })
})
