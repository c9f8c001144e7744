import { expect, it } from 'vitest'
import { readMessages } from '../../src/server/message-view.js'
import { scriptedModel } from '../../src/testing/index.js'
import { ownConnection, testAgent } from '../support/agents.js'

const user = { role: 'user', content: 'Where?' }
const calling = (...ids: string[]) => ({
  role: 'assistant',
  content: null,
  tool_calls: ids.map((id) => ({ id, type: 'function', function: { name: 'track', arguments: `{"parcel":"${id}"}` } })),
})
const result = (id: string, content = `at ${id}`) => ({ role: 'tool', tool_call_id: id, content })
const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='

function setUp() {
  const model = scriptedModel(() => 'ok')
  const { store, journal } = ownConnection()
  const agent = testAgent({ model, store })
  async function sent(history: any[]) {
    expect((await agent.generate(history, { threadId: 't', id: 'first' })).status).toBe('done')
    return model.requests[0]!.messages
  }
  return { agent, journal, sent }
}

it('takes chat-completions messages, and puts results in the order of their calls', async () => {
  const { journal, sent } = setUp()
  const system = { role: 'developer', content: [{ type: 'text', text: 'Be brief.' }] }
  const picture = { role: 'user', content: [{ type: 'image_url', image_url: { url: `data:image/png;base64,${PNG}` } }] }
  const history = [system, user, calling('a', 'b'), result('b'), result('a'), calling('a'), result('a', ''), picture]
  expect(await sent(history)).toMatchObject([
    { role: 'system', content: 'Be brief.' },
    user,
    { content: '', calls: [{ wireId: 'a', name: 'track', input: { parcel: 'a' } }, { wireId: 'b' }] },
    { role: 'tool', name: 'track', content: 'at a' },
    { content: 'at b' },
    { calls: [{ wireId: 'a' }] },
    { content: '' },
    { content: [{ type: 'file', mediaType: 'image/png', data: PNG }] },
  ])
  const { items } = await readMessages(journal, 't', 0, 20)
  expect(items[3]).toMatchObject({ callId: items[2]!.calls![0]!.id, outcome: 'ok' })
})

it("takes the AI SDK's messages", async () => {
  const call = (toolCallId: string) => ({ type: 'tool-call', toolCallId, toolName: 'track', input: { n: 1 } })
  const done = (toolCallId: string, output: object) => ({ type: 'tool-result', toolCallId, toolName: 'track', output })
  const image = { type: 'image-data', data: PNG, mediaType: 'image/png' }
  const inReply = [call('web'), done('web', { type: 'json', value: { hits: 2 } }), { type: 'text', text: 'Checking.' }]
  const history = [
    { role: 'user', content: [{ type: 'image', image: new URL('https://example.com/a.png') }] },
    { role: 'assistant', content: [{ type: 'reasoning', text: 'Hm.' }, ...inReply, call('a'), call('b'), call('c')] },
    {
      role: 'tool',
      content: [done('a', { type: 'error-text', value: 'Lost' }), done('b', { type: 'execution-denied' })],
    },
    { role: 'tool', content: [done('c', { type: 'content', value: [{ type: 'text', text: 'A map' }, image] })] },
  ]
  expect(await setUp().sent(history)).toMatchObject([
    { content: [{ url: 'https://example.com/a.png' }] },
    { content: '', calls: [{ input: { n: 1 } }] },
    { content: '{"hits":2}' },
    { content: 'Checking.', calls: [{}, {}, {}] },
    { content: 'Lost', isError: true },
    { content: 'The call was denied and did not run.', isError: true },
    { content: 'A map', files: [{ data: PNG }] },
  ])
})

it('stores large inputs and results apart, and sends them whole', async () => {
  const { journal, sent } = setUp()
  const long = 'x'.repeat(100_000)
  const step = { role: 'assistant', content: '', calls: [{ id: 'a', name: 'track', input: { long } }] }
  const messages = await sent([user, step, result('a', long), user])
  expect(messages).toMatchObject([user, { calls: [{ input: { long } }] }, { content: long }, user])
  expect(JSON.stringify(await journal.read('t', 0)).length).toBeLessThan(10_000)
})

it('takes calls only as the first input, which may be sent again', async () => {
  const { agent, sent } = setUp()
  const history: any[] = [user, calling('a'), result('a'), user]
  await sent(history)
  await sent(history)
  await expect(agent.generate(history, { threadId: 't' })).rejects.toThrow('Only a new thread takes calls')
})

it.each<[any[], string]>([
  [
    [user, calling('a', 'b'), result('a'), user],
    'The call "b" (track) in messages[1] has no result before messages[3].',
  ],
  [[user, calling('a')], 'has no result by the end of the history'],
  [[user, result('a')], 'messages[1] is a result for "a", but no call with that id awaits one.'],
  [[user, calling('a'), result('a'), result('a')], 'messages[3] is a result for "a"'],
  [[user, { role: 'assistant', tool_calls: [{ id: 'a' }] }], 'messages[1].tool_calls[0] needs the name of a tool.'],
  [[user, { role: 'tool', content: 'x' }], 'messages[1] needs a tool_call_id'],
  [[{ role: 'user', parts: [] }], 'convertToModelMessages'],
])('refuses a broken history, and stores nothing (%#)', async (history, message) => {
  const { agent } = setUp()
  await expect(agent.generate(history)).rejects.toMatchObject({
    code: 'invalid-input',
    message: expect.stringContaining(message),
  })
  expect((await agent.threads()).items).toEqual([])
})
