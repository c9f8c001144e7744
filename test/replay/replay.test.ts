import { copyFileSync, readFileSync } from 'node:fs'
import { describe, expect, it, vi } from 'vitest'
import { artifactToolset, type ModelRequest, react, ToolyardError } from '../../src/index.js'
import { connect } from '../../src/stores/connect.js'
import { recordedModel, scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, callThenEcho, testAgent } from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'
import { REPLIES, recordedShop, shop } from './shop.js'

const FIXTURE = new URL('recording.v1.json', import.meta.url)
const fixture = () => JSON.parse(readFileSync(FIXTURE, 'utf8'))
const inOrder = { concurrency: 1 }
const plain = (value: unknown) => JSON.parse(JSON.stringify(value))

describe('export', () => {
  it('leaves out configuration and keys, wherever they were quoted', async () => {
    const recording = await (await recordedShop()).export('t')
    expect(JSON.stringify(recording)).not.toContain('0123456789')
    expect(recording.instructions).toEqual(['Help. undefined [secret]', 'Help. gold [secret]', 'Refund.'])
  })

  it('gives a masked value one placeholder, in fields and in text', async () => {
    const recording = await (await recordedShop()).export('t', { mask: ['email', 'customer.name', 'age', 'order'] })
    const [first, second, third, , fifth] = recording.steps
    expect(JSON.stringify(recording)).not.toMatch(/ann@|Ann Lee|\b7001\b/i)
    expect(first?.messages[0]?.content).toBe('I am [email-1]. Refund me.')
    expect(first?.reply.calls).toEqual([call('find', { email: '[email-1]' })])
    expect(second?.messages[1]?.content).toBe(
      '{"customer":{"name":"[customer.name-1]","age":"[age-1]"},"order":"[order-1]","name":"lamp"}',
    )
    expect(third?.messages[0]?.content).toBe('Refund order [order-1]')
    expect(fifth?.reply.text).toBe('It is refunded, [customer.name-1].')
    expect((await shop(recordedModel(recording)).agent.replay(recording, inOrder)).same).toBe(true)
  })

  it('masks thousands of values, but no word that only contains one', async () => {
    const people = Array.from({ length: 3000 }, (_, at) => ({ user: `Ann${at}` }))
    const agent = testAgent({ model: callThenEcho(call('list')), tools: { list: anyTool({ execute: () => people }) } })
    await agent.generate('ann7, Joann7, Ann7x and ?q=to%20Ann2999', { threadId: 't' })
    const { steps } = await agent.export('t', { mask: ['user'] })
    expect(steps[0]?.messages[0]?.content).toBe('[user-8], Joann7, Ann7x and ?q=to%20[user-3000]')
    expect(JSON.stringify(steps[1])).not.toContain('Ann')
  })

  it('grows as the thread does', async () => {
    const agent = testAgent({ model: scriptedModel(() => 'Yes.'), instructions: 'Long. '.repeat(50) })
    const sizes: number[] = []
    for (let turn = 1; turn <= 60; turn++) {
      await agent.generate('Again', { threadId: 't' })
      if (turn % 30 === 0) sizes.push(JSON.stringify(await agent.export('t')).length)
    }
    expect(sizes[1]).toBeLessThan(2 * sizes[0]!)
  })
})

describe('replay', () => {
  it("sends the recorded history with today's instructions, to the agent whose step it was, and runs nothing", async () => {
    const model = scriptedModel(REPLIES.map((reply) => (typeof reply === 'string' ? 'Other words.' : reply)))
    const { agent, ran } = shop(model, { instructions: 'New.' })
    expect(await agent.replay(fixture(), inOrder)).toMatchObject({ same: true, differences: [] })
    expect(
      model.requests.map(({ instructions, messages, tools }) => [instructions, messages.length, tools[0]?.name]),
    ).toEqual([
      ['New. undefined [secret]', 1, 'find'],
      ['New. gold [secret]', 3, 'find'],
      ['Refund.', 1, 'refund'],
      ['Refund.', 3, 'refund'],
      ['New. gold [secret]', 5, 'find'],
      ['New. gold [secret]', 7, 'find'],
    ])
    expect([ran, (await agent.threads()).items]).toEqual([[], []])
  })

  const straying = () =>
    scriptedModel([REPLIES[0]!, new Error('Broken'), { calls: [call('refund', {})] }, ...REPLIES.slice(3)])

  it('reports other calls, invalid calls and failures', async () => {
    const { differences } = await shop(scriptedModel([])).agent.replay(fixture(), { ...inOrder, model: straying() })
    expect(differences).toMatchObject([
      { step: 2, error: { message: 'Broken' } },
      { step: 3, invalidCalls: 1, recorded: REPLIES[2], replayed: { calls: [{ input: {} }] } },
    ])
  })

  it('takes a comparison function', async () => {
    const { differences } = await shop(straying()).agent.replay(fixture(), {
      ...inOrder,
      compare: (recorded, replayed) => recorded.calls[0]?.name === replayed.calls[0]?.name,
    })
    expect(differences.map(({ step }) => step)).toEqual([2])
  })

  it('stops at a key that is refused', async () => {
    const model = scriptedModel(() => new ToolyardError('auth', 'Wrong key.'))
    await expect(shop(model).agent.replay(fixture(), inOrder)).rejects.toThrow('Wrong key.')
    expect(model.requests).toHaveLength(1)
  })

  it("sends a strategy's steps as they were sent", async () => {
    const model = scriptedModel(() => 'Final Answer: yes')
    const agent = testAgent({ model, strategy: react(), instructions: 'Think.' })
    const { threadId } = await agent.generate('Go')
    const sent = plain(model.requests)
    await agent.replay(await agent.export(threadId), inOrder)
    expect(plain(model.requests)).toEqual([...sent, ...sent])
  })

  it('lets no hook write to the store', async () => {
    const options = () => ({
      model: callThenEcho(call('look')),
      tools: { look: anyTool({ execute: () => 'x'.repeat(500) }) },
      toolsets: [artifactToolset({ maxResultChars: 100 })],
    })
    const [first, second] = [testAgent(options()), testAgent(options())]
    await first.generate('Go', { threadId: 't' })
    expect((await second.replay(await first.export('t'))).same).toBe(true)
    expect((await second.artifacts({ threadId: 't' }).list()).items).toEqual([])
  })

  it.each<[string, (recording: any) => unknown]>([
    ['format: must be', (recording) => (recording.format = 'har')],
    ['version: is 2, and this release reads up to 1', (recording) => (recording.version = 2)],
    ['steps[1].step: is 3, and must be 2', ({ steps }) => steps.splice(1, 1)],
    ['steps[1].continues: must be', ({ steps }) => (steps[1].continues = 2)],
    ['steps[0].tools: is position 9', ({ steps }) => (steps[0].tools = 9)],
    ['steps[1].messages: call call_', ({ steps }) => steps[1].messages.pop()],
    ['steps[0].messages[0].role', ({ steps }) => (steps[0].messages[0].role = 'human')],
    ['steps[2].reply.calls[0].input: is missing', ({ steps }) => delete steps[2].reply.calls[0].input],
    ['steps[0].reply: Unrecognized key: "txet"', ({ steps }) => (steps[0].reply.txet = '')],
  ])('names the place of a fault: %s', async (place, damage) => {
    const recording = fixture()
    damage(recording)
    await expect(shop(scriptedModel([])).agent.replay(recording)).rejects.toThrow(place)
    expect(() => recordedModel(recording)).toThrow(place)
  })
})

it("says that the first release's requests were not recorded, and replays its threads from their history", async () => {
  const store = await freshDatabase('sqlite')
  copyFileSync(new URL('../release/0.1.0.db', import.meta.url), store)
  const { sessions } = JSON.parse(readFileSync(new URL('../release/0.1.0.json', import.meta.url), 'utf8'))
  await (await connect(store)).close()
  const agent = testAgent({ name: 'reader', model: scriptedModel([]), store })
  let steps = 0
  for (const path of Object.values<string>(sessions)) {
    const threadId = path.replace('/sessions/', '')
    const [requests, recording] = [await agent.requests(threadId), await agent.export(threadId)]
    const answered = requests.filter(({ status, unrecorded }) => unrecorded && status === 'answered')
    expect(answered.map(({ seq }) => seq)).toEqual(recording.steps.map(({ seq }) => seq))
    const { differences } = await agent.replay(recording, { ...inOrder, model: recordedModel(recording) })
    // This agent lacks the sub-agents.
    expect(differences.filter(({ step }) => !recording.steps[step - 1]?.via)).toEqual([])
    steps += answered.length
  }
  expect(steps).toBeGreaterThan(5)
})

describe('recordedModel', () => {
  it('plays a conversation against real tools', async () => {
    const model = recordedModel(fixture())
    const { agent, ran } = shop(model)
    const texts = []
    for (const input of model.inputs) texts.push((await agent.generate(input, { threadId: 't' })).text)
    expect([texts, ran, model.remaining]).toEqual([REPLIES.slice(-2), ['find', 'refund'], 0])
    expect((await agent.generate('More', { threadId: 't' })).error?.message).toContain('ran out')
  })

  it('answers a tool that asks the model, even in other words', async () => {
    const asking = (content: string) =>
      vi.fn(async (_: unknown, { askModel }: any) => (await askModel({ messages: [{ role: 'user', content }] })).text)
    const script = ({ messages, tools }: ModelRequest) =>
      tools.length === 0 ? 'Bonjour' : messages.length === 1 ? { calls: [call('translate')] } : 'Done'
    const first = testAgent({ model: scriptedModel(script), tools: { translate: anyTool({ execute: asking('Old') }) } })
    const model = recordedModel(await first.export((await first.generate('Go')).threadId))
    const run = await testAgent({ model, tools: { translate: anyTool({ execute: asking('New') }) } }).generate('Go')
    expect([run.calls[0]?.output, run.text]).toEqual(['Bonjour', 'Done'])
  })
})
