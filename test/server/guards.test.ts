import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { expect, it, onTestFinished } from 'vitest'
import { block, type Guards } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call } from '../support/agents.js'
import { testServer } from '../support/server.js'

const CARD = '4111-1111'
const hide = (text: string) => text.replaceAll(CARD, '[card]')
const guards: Guards = { input: (text) => (text.includes('rhubarb') ? block('Not here.') : hide(text)) }
const echo = () => scriptedModel(({ messages }) => `You said ${JSON.stringify(messages.at(-1)!.content)}`)
const message = (id: string, text: string) => ({ id, role: 'user', content: text, parts: [{ type: 'text', text }] })

it('guards the messages and titles of every agent and protocol, and memory', async () => {
  const { ann, logs } = await testServer({ model: echo(), guards, agents: { other: {} } })
  const read = async (path: string, body?: object) => (await ann.request(body ? 'POST' : 'GET', path, body)).text()
  const messages = [message('m', CARD)]
  const seen = [
    await read(`${await ann.session()}/messages?wait=true`, { content: CARD }),
    await read(`${await ann.session({ agent: 'other' })}/messages?wait=true`, { content: CARD }),
    await read('/api/chat', { id: 'chat', messages }),
    await read('/api/ag-ui', { threadId: 'ag', runId: 'r', messages, tools: [], context: [] }),
    await read('/api/memory', { text: CARD }),
    await read('/api/sessions', { title: CARD }),
    JSON.stringify(await ann.json(200, 'PATCH', await ann.session(), { title: CARD })),
    await read('/api/sessions'),
  ]
  for (const text of seen) expect(text).toContain('[card]')
  expect(JSON.stringify([seen, logs])).not.toContain(CARD)
})

it('tells a user why their message was blocked, and keeps none of it', async () => {
  const model = scriptedModel([{ calls: [call('pay')] }])
  const { ann, logs } = await testServer({ model, guards, tools: { pay: anyTool({ needsApproval: true }) } })
  const session = await ann.session()
  expect((await ann.say(session, 'rhubarb')).error).toEqual({ code: 'blocked', message: 'Not here.' })
  expect((await ann.say(session, 'Pay')).status).toBe('waiting')
  const refusal = await ann.json(422, 'POST', `${session}/messages`, { content: 'rhubarb' })
  expect(refusal).toMatchObject({ code: 'blocked', detail: 'Not here.' })
  expect(await ann.json(200, 'GET', session)).toMatchObject({ title: 'Pay', pending: [{ name: 'pay' }] })
  await ann.json(422, 'POST', '/api/memory', { text: 'rhubarb' })
  expect(JSON.stringify([await ann.json(200, 'GET', `${session}/journal`), logs])).not.toContain('rhubarb')
})

it('lets a useChat page retry, edit or go on after a blocked message', async () => {
  const { ann } = await testServer({ model: echo(), guards })
  const send = async (id: string, messages: object[], more = {}) =>
    (await ann.request('POST', '/api/chat', { id, messages, ...more })).text()
  const blocked = message('m1', 'rhubarb')
  for (const id of ['retry', 'edit', 'on']) expect(await send(id, [blocked])).toContain('Not here.')
  expect(await send('retry', [blocked], { trigger: 'regenerate-message' })).toContain('Not here.')
  expect(await send('edit', [message('m1', 'quince')], { trigger: 'submit-message', messageId: 'm1' })).toContain(
    'quince',
  )
  expect(await send('on', [blocked, message('m2', 'quince')])).toContain('quince')
})

it("guards an MCP client's call", async () => {
  const tools = { echo: anyTool({ effect: 'read', execute: (input) => input }) }
  const { ann, url } = await testServer({ guards, tools }, { listen: true })
  const client = new Client({ name: 'test', version: '1' })
  await client.connect(
    new StreamableHTTPClientTransport(new URL(`${url}/api/mcp`), { requestInit: { headers: ann.headers } }),
  )
  onTestFinished(() => client.close())
  const send = async (text: string) => JSON.stringify(await client.callTool({ name: 'echo', arguments: { text } }))
  expect(await send(CARD)).toContain('[card]')
  expect(await send('rhubarb')).toContain('Not here.')
})

it('takes a repeated message for a repeat, and not an edit, when a guard has replaced its text', async () => {
  const model = echo()
  const { ann } = await testServer({ model, guards })
  const send = async (runId: string, text: string) => {
    const body = { threadId: 'ag', runId, messages: [message('m', text)], tools: [], context: [] }
    await (await ann.request('POST', '/api/ag-ui', body)).text()
    return model.requests.length
  }
  expect([await send('a', CARD), await send('b', CARD), await send('c', `Not ${CARD}`)]).toEqual([1, 1, 2])
})
