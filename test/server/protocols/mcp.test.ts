import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { z } from 'zod'
import { tool, withFiles } from '../../../src/index.js'
import { gate } from '../../support/agents.js'
import { as, inBackground, listening, PNG, shop } from './helpers.js'

const inputSchema = z.object({})

describe.each([
  ['2025-11-25', undefined],
  ['2026-07-28', { mode: 'auto' }],
])('revision %s', (revision, versionNegotiation) => {
  async function connect(url, user, elicit) {
    const capabilities = elicit ? { elicitation: { form: {} } } : {}
    const client = new Client({ name: 'test', version: '1' }, { capabilities, versionNegotiation })
    if (elicit) client.setRequestHandler('elicitation/create', ({ params }) => elicit(params))
    await client.connect(
      new StreamableHTTPClientTransport(new URL(`${url}/api/mcp`), { requestInit: { headers: as(user) } }),
    )
    onTestFinished(() => client.close())
    expect(client.getNegotiatedProtocolVersion()).toBe(revision)
    return client
  }

  async function start(more = {}, elicit = undefined, limits = undefined) {
    const { tools, paid } = shop()
    const server = await listening({ tools: { ...tools, ...more }, limits })
    const client = await connect(server.url, 'ann', elicit)
    const call = (name, input = {}, options = undefined) => client.callTool({ name, arguments: input }, options)
    return { ...server, client, call, paid }
  }

  test('a call with backgroundApproval is requested once, and its caller learns of a withdrawal', async () => {
    const { config, paid } = inBackground('supervisor')
    const { call, post } = await start(config.tools)
    const repeat = async () => (await call('refund', { amount: 5 }))._meta['toolyard/call']
    const { id } = await repeat()
    expect(await repeat()).toMatchObject({ id, status: 'waiting' })
    await post('ann', `/api/calls/${id}/withdraw`)
    expect([await repeat(), paid]).toEqual([{ id, status: 'cancelled' }, []])
  })

  test("serves only the server's tools that the caller may use", async () => {
    const { url, client, call } = await start({
      audit: tool({ inputSchema, permission: 'supervisor', execute: () => 1 }),
    })
    const names = async (one) => (await one.listTools()).tools.map(({ name }) => name).sort()
    expect(await names(client)).toEqual(['add', 'greet', 'pay', 'refund'])
    expect(await names(await connect(url, 'boss'))).toContain('audit')
    for (const name of ['audit', 'locate']) await expect(call(name)).rejects.toThrow('There is no tool')
  })

  test('gives structured, image and error results, and journals each call', async () => {
    const { call, get } = await start({
      draw: tool({ inputSchema, execute: () => withFiles('A dot', [{ data: PNG }]) }),
    })
    const sums = await Promise.all([1, 2].map(() => call('add', { a: 1, b: 2 })))
    expect(sums).toMatchObject([{ structuredContent: { sum: 3 } }, { structuredContent: { sum: 3 } }])
    expect((await call('draw')).content).toEqual([
      { type: 'text', text: 'A dot' },
      { type: 'image', data: PNG, mimeType: 'image/png' },
    ])
    expect(await call('add', { a: 'one' })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('Invalid input') }],
    })
    expect((await get('ann', '/api/calls')).items).toHaveLength(4)
    expect((await get('ann', '/api/sessions')).items).toEqual([])
  })

  test('counts against the limit of runs, and leaves no session for a refused call', async () => {
    const held = gate()
    const { call, get } = await start({ hold: tool({ inputSchema, execute: held.pass }) }, undefined, {
      runsPerUser: 1,
    })
    const first = call('hold')
    await vi.waitFor(async () => expect((await get('ann', '/api/calls')).items).toHaveLength(1), 5000)
    await expect(call('add', { a: 1, b: 2 })).rejects.toThrow('limit')
    held.open('Done')
    await first
    expect((await get('ann', '/api/sessions')).items).toEqual([])
  })

  test('reports progress, and cancels, which frees the stream', async () => {
    const slow = tool({
      inputSchema,
      async execute(_, { emit, abortSignal }) {
        emit({ progress: 1, total: 4 })
        emit('nearly')
        await once(abortSignal, 'abort')
      },
    })
    const { call, get } = await start({ slow }, undefined, { streamsPerUser: 1 })
    const seen = []
    const stop = new AbortController()
    const onprogress = (step) => seen.push(step) === 2 && stop.abort()
    await expect(call('slow', {}, { signal: stop.signal, onprogress })).rejects.toThrow()
    expect(seen).toMatchObject([
      { progress: 1, total: 4 },
      { progress: 2, message: 'nearly' },
    ])
    await vi.waitFor(
      async () => expect((await get('ann', '/api/calls')).items[0].envelope?.code).toBe('cancelled'),
      5000,
    )
    await vi.waitFor(() => call('add', { a: 1, b: 2 }), 5000)
  })

  test('stays for the outcome of a long-running tool', async () => {
    const later = tool({ inputSchema, longRunning: true, execute: () => sleep(20, 'Late') })
    const { call } = await start({ later })
    expect((await call('later')).content).toEqual([{ type: 'text', text: 'Late' }])
  })

  test.each([
    [{ action: 'accept', content: { approve: true } }, 'ok', [5]],
    [{ action: 'accept', content: { approve: false } }, 'denied', []],
    [{ action: 'decline' }, 'denied', []],
    [{ action: 'cancel' }, 'waiting', []],
  ])('puts an approval to the client, which says %j', async (response, status, expected) => {
    const elicit = vi.fn(() => response)
    const { call, paid } = await start({}, elicit)
    const { _meta } = await call('pay', { amount: 5 })
    expect([_meta['toolyard/call'].status, paid]).toEqual([status, expected])
    expect(elicit.mock.calls).toMatchObject([[{ message: 'Allow "pay" to run with {"amount":5}?' }]])
  })

  test("puts a tool's question to the client", async () => {
    const { call } = await start({}, () => ({ action: 'accept', content: { answer: 'Ann' } }))
    expect((await call('greet')).content).toEqual([{ type: 'text', text: 'Hello, Ann' }])
  })

  test.each([
    ['refund', 'boss', () => ({ action: 'accept', content: { approve: true } })],
    ['pay', 'ann', undefined],
  ])('%s waits for the inbox of %s, and runs once however often it is repeated', async (name, approver, elicit) => {
    const { call, post, paid } = await start({}, elicit)
    const repeat = () => call(name, { amount: 5 })
    const first = await repeat()
    const { id } = first._meta['toolyard/call']
    expect(first).toMatchObject({ isError: true, content: [{ text: expect.stringContaining(`${id} waits`) }] })
    expect([(await repeat())._meta['toolyard/call'].id, paid]).toEqual([id, []])
    await post(approver, `/api/calls/${id}/approve`)
    await vi.waitFor(() => expect(paid).toEqual([5]))
    expect((await repeat()).structuredContent).toEqual({ paid: 5 })
    const next = (await repeat())._meta['toolyard/call']
    expect([next.status, next.id === id, paid]).toEqual(['waiting', false, [5]])
  })
})

test("checks the host and the origin, and keeps a connection its user's own", async () => {
  const { server } = await listening({ publicUrl: 'https://tools.example', cors: ['https://app.example'] })
  const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } }
  const send = (base, headers, method = 'initialize') =>
    server.fetch(
      new Request(`${base}/api/mcp`, {
        method: 'POST',
        headers: {
          ...as('ann'),
          accept: 'application/json, text/event-stream',
          'content-type': 'application/json',
          ...headers,
        },
        body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
      }),
    )
  for (const [base, origin, status] of [
    ['http://localhost:3000', 'http://localhost:3000', 200],
    ['https://tools.example', 'https://app.example', 200],
    ['http://localhost:3000', 'https://other.example', 403],
    ['http://other.example', 'http://other.example', 403],
  ]) {
    expect((await send(base, { origin })).status).toBe(status)
  }
  const session = { 'mcp-session-id': (await send('http://localhost')).headers.get('mcp-session-id') }
  expect((await send('http://localhost', session, 'ping')).status).toBe(200)
  expect((await send('http://localhost', { ...session, ...as('bob') }, 'ping')).status).toBe(404)
})
