import { expect, it, vi } from 'vitest'
import { type Message, openStore } from '../../src/index.js'
import { ContentBudget } from '../../src/runtime/content/budget.js'
import { LEFT_OUT } from '../../src/runtime/content/loaded.js'
import { scriptedModel } from '../../src/testing/index.js'
import {
  anyTool,
  call,
  callThenEcho,
  collect,
  eventually,
  gate,
  journalOf,
  pendingId,
  testAgent,
} from '../support/agents.js'
import { testServer } from '../support/server.js'

const SIZE = 100_000
const big = (name: string) => name.padEnd(SIZE, ' 😀"')

/** A store whose worker has room for this many large values. A request takes two for each that it sends. */
function storeWithRoom(values = 100) {
  const store = openStore()
  Object.assign(store.connection, { contentBudget: new ContentBudget(values * SIZE * 1.3) })
  return { store, journal: store.connection.store.journal }
}

it('keeps large values out of the events, and gives every reader the whole', async () => {
  const { store, journal } = storeWithRoom()
  const file = { type: 'file', mediaType: 'image/png', data: 'AAAA'.repeat(SIZE) } as const
  const parts = Array.from({ length: 100 }, (_, at) => ({ type: 'text', text: `${at}`.repeat(1000) }) as const)
  const messages: Message[] = [
    { role: 'user', content: [file, { type: 'text', text: 'Look.' }] },
    { role: 'user', content: parts },
  ]
  const [input, output, metadata] = [{ text: big('input') }, { rows: [big('output')] }, { note: big('metadata') }]
  const execute = vi.fn((given, context) => {
    expect([given, context.metadata, context.messages]).toEqual([input, metadata, messages])
    return output
  })
  const model = callThenEcho(call('get', input))
  const agent = testAgent({ model, store, tools: { get: anyTool({ execute }) } })
  const stream = agent.stream(messages as never, { threadId: 't', metadata })
  const streamed = await collect(stream)

  expect(await stream.result).toMatchObject({ text: JSON.stringify(output), calls: [{ input, output }] })
  expect(model.requests.at(-1)?.messages).toMatchObject([...messages, { calls: [{ input }] }, { role: 'tool' }])
  const events = await journalOf(agent, 't')
  expect(events[0]).toMatchObject({ messages, metadata })
  expect(streamed.filter((event) => 'seq' in event)).toEqual(events)
  expect(JSON.stringify(await journal.read('t', 0)).length).toBeLessThan(SIZE / 10)
})

it('tells a repeated large answer from a different one', async () => {
  const agent = testAgent({ model: callThenEcho(call('get')), tools: { get: anyTool() } })
  const id = pendingId(await agent.generate('go'))
  const statusOf = async (output: unknown) => (await agent.resolve(id, output)).status
  expect(await statusOf({ a: 1, b: big('x') })).toBe('accepted')
  expect(await statusOf({ b: big('x'), a: 1 })).toBe('duplicate')
  expect(await statusOf({ a: 1, b: `${big('x')}!` })).toBe('conflict')
})

it('loads no queued message, and leaves out the oldest that cannot fit in a request', async () => {
  const { store, journal } = storeWithRoom(4)
  const slow = gate()
  const model = scriptedModel(({ messages }) => (messages.length === 1 ? slow.pass() : 'ok'))
  const agent = testAgent({ model, store, onBusy: 'queue' })
  const content = vi.spyOn(journal, 'content')
  const runs = ['hi', big('a'), big('b'), big('c')].map((text) => agent.generate(text, { threadId: 't' }))
  await slow.reached
  await agent.cancel('t')
  await Promise.all(runs)
  expect(content).not.toHaveBeenCalled()

  const { status, warnings } = await agent.generate('And now?', { threadId: 't' })
  expect([status, warnings]).toMatchObject(['done', [{ code: 'messages-withheld' }]])
  const sent = model.requests.at(-1)?.messages.map(({ content }) => content)
  expect(sent).toEqual(['hi', expect.stringContaining(LEFT_OUT), big('b'), big('c'), 'And now?'])
})

it('makes large requests take turns, and lets one that is larger than the budget run alone', async () => {
  const { store } = storeWithRoom(1)
  const slow = gate()
  const model = scriptedModel(({ messages }) => (messages[0]?.content === 'small' ? 'quick' : slow.pass()))
  const agent = testAgent({ model, store })
  const runs = ['a', 'b', 'c'].map((name) => agent.generate(big(name)))
  await slow.reached
  expect((await agent.generate('small')).text).toBe('quick')
  expect(slow.pass).toHaveBeenCalledTimes(1)
  slow.open('ok')
  expect((await Promise.all(runs)).map(({ text }) => text)).toEqual(['ok', 'ok', 'ok'])
})

it("loads no input of a call that waits for its tool's limit", async () => {
  const { store, journal } = storeWithRoom()
  const slow = gate()
  const get = anyTool({ effect: 'read', concurrency: 1, execute: slow.pass })
  const model = scriptedModel([{ calls: ['a', 'b', 'c'].map((name) => call('get', { text: big(name) })) }, 'Done.'])
  const reserve = vi.spyOn(store.connection.contentBudget, 'reserve')
  const run = testAgent({ model, store, tools: { get } }).generate('Go.', { threadId: 't' })
  await slow.reached
  await journal.thread('t')
  expect(reserve).toHaveBeenCalledOnce()
  slow.open('ok')
  expect((await run).calls.map(({ outcome }) => outcome)).toEqual(['ok', 'ok', 'ok'])
})

it('takes the history back from a tool that waits for other large work', async () => {
  const { store } = storeWithRoom(1)
  const inner = testAgent({ name: 'inner', model: scriptedModel(() => 'inner'), store })
  const ask = anyTool({ execute: async () => (await inner.generate(big('inner'))).text })
  const outer = testAgent({ model: callThenEcho(call('ask')), tools: { ask }, store })
  expect((await outer.generate(big('outer'))).text).toBe('inner')
})

it('sends large results whole in pages and streams', async () => {
  const get = anyTool({ execute: ({ name }) => name.repeat(9_000_000) })
  const model = scriptedModel([{ calls: [call('get', { name: 'a' }), call('get', { name: 'b' })] }, 'Done.'])
  const { ann } = await testServer({ model, tools: { get } })
  const session = await ann.session()
  await ann.json(202, 'POST', `${session}/messages`, { content: big('go') })
  await eventually(async () => expect((await ann.json(200, 'GET', `${session}`)).status).toBe('idle'))

  async function sizesByPage(path: string, textOf: (item: any) => string | undefined) {
    const pages: number[][] = []
    for (let query = ''; ; ) {
      const { items, nextCursor } = await ann.json(200, 'GET', `${path}${query}`)
      pages.push(items.flatMap((item: unknown) => textOf(item)?.length || []))
      if (!nextCursor) return pages
      query = `?cursor=${nextCursor}`
    }
  }
  const outputOf = ({ envelope }: any) => envelope?.data
  expect(await sizesByPage(`${session}/messages`, ({ content }) => content)).toEqual([
    [SIZE, 9e6],
    [9e6, 5],
  ])
  expect(await sizesByPage(`${session}/journal`, outputOf)).toEqual([[9e6], [9e6]])
  expect(await sizesByPage('/api/calls', outputOf)).toEqual([[9e6], [9e6]])
})

it('reads for a stream only as fast as its reader takes it', async () => {
  const { store, journal } = storeWithRoom()
  const text = big('go').repeat(10)
  const { ann } = await testServer({ model: scriptedModel(() => 'Done.'), store })
  const session = await ann.session()
  await ann.json(200, 'POST', `${session}/messages?wait=true`, { content: text })
  const content = vi.spyOn(journal, 'content')
  let received = ''
  for await (const piece of (await ann.request('GET', `${session}/events`)).body!) {
    received += Buffer.from(piece)
    expect(content.mock.calls.length).toBeLessThan(received.length / 64_000 + 3)
    if (received.includes('run.started')) break
  }
  expect(JSON.parse(/^data: (.*)$/m.exec(received)![1]!).messages).toEqual([{ role: 'user', content: text }])
})
