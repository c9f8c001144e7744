import { once } from 'node:events'
import { createServer } from 'node:http'
import { getRequestListener } from '@hono/node-server'
import { pino } from 'pino'
import { expect, it, onTestFinished, vi } from 'vitest'
import { type Client, type ClientOptions, createClient, type SessionEvent } from '../../src/client/index.js'
import { type ServerConfig, createServer as serve } from '../../src/server/index.js'
import { anyTool, call, callThenEcho, eventually, gate } from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'
import { testServer } from '../support/server.js'

async function setUp(config: Partial<ServerConfig> = {}) {
  const server = await testServer(config, { listen: true })
  const connect = (options: ClientOptions = {}) =>
    createClient({ baseURL: server.url, apiKey: server.ann.key, ...options })
  const { sessionCode: code } = await connect().sessions.create()
  return { ...server, connect, code }
}

/** Follows a session until the test ends. */
function watch(client: Client, code: string) {
  const stop = new AbortController()
  const events: SessionEvent[] = []
  const connections: boolean[] = []
  const reading = (async () => {
    const onConnection = (up: boolean) => void connections.push(up)
    for await (const event of client.sessions.events(code, { signal: stop.signal, onConnection })) events.push(event)
  })()
  onTestFinished(() => {
    stop.abort()
    return reading
  })
  const ended = (count = 1) =>
    eventually(() => events.filter(({ type }) => type === 'run.ended')[count - 1] ?? expect.fail('No run has ended.'))
  return { events, connections, ended }
}

const locating = () => ({ model: callThenEcho(call('locate')), tools: { locate: anyTool() } })

it('sends an answer again when the server has no room for its run yet', async () => {
  const { ann, connect } = await setUp(locating())
  const { pending } = await ann.say(await ann.session())
  const full = Response.json({ code: 'too-many' }, { status: 429, headers: { 'retry-after': '0' } })
  const send = vi.fn(fetch).mockResolvedValueOnce(full)
  expect(await connect({ fetch: send }).calls.resolve(pending[0].id, 'Oban')).toEqual({ status: 'accepted' })
  expect(send).toHaveBeenCalledTimes(2)
})

it('manages roles and sessions', async () => {
  const { roles, sessions } = (await setUp()).connect()
  const { id } = await roles.create({ name: 'Guide', systemPrompt: 'Guide.' })
  await roles.update(id, { name: '向导', systemPrompt: 'Guide.' })
  expect([await roles.get(id), ...(await roles.list()).items]).toMatchObject([{ name: '向导' }, { id }])
  const { sessionCode: code } = await sessions.create({ roleId: id })
  expect(await sessions.generate(code, 'Hi')).toMatchObject({ status: 'done', text: 'Hello.' })
  expect((await sessions.messages(code)).items.map(({ content }) => content)).toEqual(['Hi', 'Hello.'])
  expect((await sessions.rename(code, 'Trip')).title).toBe('Trip')
  expect(await sessions.cancel(code)).toEqual({ status: 'duplicate' })
  await sessions.end(code)
  await expect(sessions.send(code, 'More')).rejects.toMatchObject({ status: 409, code: 'session-ended' })
  await sessions.delete(code)
  await roles.delete(id)
  expect((await sessions.list()).items).toHaveLength(1)
})

it('follows a run through a restart, with nothing lost or doubled', async () => {
  const config = { ...locating(), store: await freshDatabase('sqlite'), leaseMs: 500 }
  let current = await testServer(config)
  const listener = getRequestListener((request) => current.server.fetch(request), { overrideGlobalObjects: false })
  const http = createServer(listener).listen(0, '127.0.0.1')
  onTestFinished(() => http.close().closeAllConnections())
  await once(http, 'listening')
  const { port } = http.address() as any
  const held = gate()
  const client = createClient({
    baseURL: `http://127.0.0.1:${port}/`,
    apiKey: current.ann.key,
    tools: { locate: { execute: held.pass } },
  })
  const { sessionCode: code } = await client.sessions.create()
  const { events, connections, ended } = watch(client, code)
  await client.sessions.send(code, 'Where?')
  await held.reached

  http.close().closeAllConnections()
  await current.server.close()
  current = { ...current, server: serve({ ...config, logger: pino({ level: 'silent' }) }) }
  onTestFinished(() => current.server.close())
  await current.server.ready()
  held.open('Paris')
  await eventually(() => expect(connections).toContain(false))
  await once(http.listen(port, '127.0.0.1'), 'listening')

  expect(await ended()).toMatchObject({ status: 'done' })
  expect(events.findLast(({ type }) => type === 'model.responded')).toMatchObject({ text: 'Paris' })
  const { items } = await client.request<any>('GET', `/api/sessions/${code}/journal`)
  expect(events.filter((event) => 'seq' in event)).toEqual(items)
  expect(held.pass).toHaveBeenCalledOnce()
})

it('runs registered and declared tools in generate, and tells the model of one that throws', async () => {
  const model = callThenEcho(call('locate'), call('pick', { kind: 'pdf' }), call('fail'))
  const { connect, code } = await setUp({ ...locating(), model })
  const inputSchema = { type: 'object' }
  const tools = {
    locate: { execute: () => '巴黎' },
    pick: { inputSchema, execute: ({ kind }: any) => `a.${kind}` },
    fail: { inputSchema, execute: () => Promise.reject(new Error('No camera.')) },
  }
  const run = await connect({ tools }).sessions.generate(code, 'Go')
  expect(run.calls).toMatchObject([{ output: '巴黎' }, { output: 'a.pdf' }, { outcome: 'error', error: 'No camera.' }])
  expect(run.status).toBe('done')
})

it('lets only one of several clients run each call', async () => {
  const { connect, code } = await setUp(locating())
  const execute = vi.fn(() => 'Paris')
  const tabs = [1, 2, 3].map(() => watch(connect({ tools: { locate: { execute } } }), code))
  for (let turn = 1; turn <= 3; turn++) {
    await connect().sessions.send(code, 'Where?')
    for (const tab of tabs) await tab.ended(turn)
    expect(execute).toHaveBeenCalledTimes(turn)
  }
})

it('gives the run as it is now when someone else answered first', async () => {
  const { connect, code } = await setUp(locating())
  const execute = vi.fn()
  const client = connect({
    tools: { locate: { execute } },
    async fetch(url, init) {
      const [, id] = /calls\/(.+)\/claim/.exec(url) ?? []
      if (id) await connect().calls.resolve(id, 'Rome')
      return fetch(url, init)
    },
  })
  expect(await client.sessions.generate(code, 'Where?')).toMatchObject({ status: 'done', text: 'Rome' })
  expect(execute).not.toHaveBeenCalled()
})

it("leaves a run waiting on another client's claim", async () => {
  const { connect, code } = await setUp(locating())
  const { pending } = await connect().sessions.generate(code, 'Where?', { id: 'one' })
  await connect().calls.claim(pending[0]!.id)
  const client = connect({ tools: { locate: { execute: () => 'Paris' } } })
  expect((await client.sessions.generate(code, 'Where?', { id: 'one' })).status).toBe('waiting')
})

it('repeats nothing when every first reply is lost', async () => {
  const { connect, code } = await setUp(locating())
  const execute = vi.fn(() => 'Paris')
  const seen = new Set()
  const client = connect({
    tools: { locate: { execute } },
    async fetch(url, init) {
      const response = await fetch(url, init)
      if (seen.has(url)) return response
      seen.add(url)
      throw new TypeError('fetch failed')
    },
  })
  expect((await client.sessions.generate(code, 'Where?')).text).toBe('Paris')
  expect(execute).toHaveBeenCalledOnce()
  expect((await connect().sessions.messages(code)).items.filter(({ role }) => role === 'user')).toHaveLength(1)
})

it.each([
  ['breaks its schema', 7, 'refused'],
  ['is too large', 'x'.repeat(5000), 'limit'],
  ['cannot be written as JSON', { toJSON: () => expect.fail('no form') }, 'no form'],
])('tells the model of a result that %s', async (_, output, reason) => {
  const tools = { locate: anyTool({ outputSchema: { type: 'string' } }) }
  const { connect, code } = await setUp({ ...locating(), tools, limits: { bodyBytes: 2000 } })
  const run = await connect({ tools: { locate: { execute: () => output } } }).sessions.generate(code, 'Where?')
  expect(run.calls).toMatchObject([{ outcome: 'error', error: expect.stringContaining(reason) }])
})

it('runs a tool only once it is approved, and gives receipts', async () => {
  const tools = {
    locate: anyTool({ needsApproval: true, inputSchema: { type: 'object', additionalProperties: false } }),
  }
  const { connect, code } = await setUp({ ...locating(), tools })
  const execute = vi.fn(() => 'Paris')
  const client = connect({ tools: { locate: { execute } } })
  const { calls } = client
  const { ended } = watch(client, code)
  expect((await client.sessions.generate(code, 'Where?')).status).toBe('waiting')
  const { id } = (await calls.inbox()).items[0]!
  expect(await calls.approve(id, { input: { extra: 1 } })).toMatchObject({ status: 'invalid', issues: [{}] })
  expect(execute).not.toHaveBeenCalled()
  const receipts = [await calls.approve(id), await calls.approve(id), await calls.deny(id), await calls.deny('no/such')]
  expect(receipts.map(({ status }) => status)).toEqual(['accepted', 'duplicate', 'conflict', 'unknown-call'])
  await ended()
  expect((await calls.get(id)).envelope?.data).toBe('Paris')
})

it('stops waiting for its own tool when generate is aborted', async () => {
  const { connect, code } = await setUp(locating())
  const [held, stop] = [gate(), new AbortController()]
  const running = connect({ tools: { locate: { execute: held.pass } } }).sessions.generate(code, 'Go', {
    signal: stop.signal,
  })
  await held.reached
  stop.abort()
  await expect(running).rejects.toMatchObject({ name: 'AbortError' })
})

it('uploads and downloads bytes', async () => {
  const client = (await setUp()).connect()
  const bytes = new Uint8Array([0, 255, 1])
  for (const body of [bytes, bytes.buffer, new Blob([bytes])]) {
    await client.request('PUT', '/api/artifacts/a.bin', { body })
    expect(new Uint8Array(await (await client.response('GET', '/api/artifacts/a.bin')).arrayBuffer())).toEqual(bytes)
  }
})

it('throws what the server refused', async () => {
  const { connect, code } = await setUp()
  await expect(connect({ apiKey: 'wrong' }).sessions.list()).rejects.toMatchObject({ name: 'ApiError', status: 401 })
  await expect(connect().sessions.events('nothing')[Symbol.asyncIterator]().next()).rejects.toMatchObject({
    status: 404,
  })
  await expect(connect().sessions.send(code, 5 as any)).rejects.toMatchObject({
    status: 422,
    issues: [{ path: 'content' }],
  })
})

it('tells a mistake from an outage', async () => {
  const cause = new TypeError('fetch failed')
  const down = createClient({ fetch: () => Promise.reject(cause) })
  await expect(down.sessions.create()).rejects.toMatchObject({ status: 0, code: 'unreachable', cause })
  for (const baseURL of [undefined, 'localhost:3000'])
    await expect(createClient({ baseURL }).sessions.list()).rejects.toThrow('baseURL')
  await expect(down.sessions.send('code', 'Hi', { id: '第一' })).rejects.toThrow(TypeError)
  for (const id of ['.', '..']) await expect(down.sessions.cancel(id)).rejects.toThrow('An id cannot be')
  const page = createClient({ fetch: async () => new Response('<!doctype html>') })
  await expect(page.sessions.list()).rejects.toMatchObject({ code: 'invalid-reply' })
  await expect(page.sessions.events('code')[Symbol.asyncIterator]().next()).rejects.toMatchObject({
    code: 'invalid-reply',
  })
})

it("sends the bytes and large numbers in a tool's result whole", async () => {
  const { connect, code } = await setUp(locating())
  const csv = new File([Buffer.from('b1b1bea9', 'hex')], 'a.csv', { type: 'text/csv; charset=gbk' })
  const execute = () => ({ id: 2n ** 63n + 1n, tags: new Set(['a']), csv, raw: new Uint8Array([0, 1, 2]).buffer })
  const { calls } = await connect({ tools: { locate: { execute } } }).sessions.generate(code, 'Where?')
  expect(calls).toMatchObject([
    {
      output: { id: '9223372036854775809', tags: ['a'], raw: '[File 2: 3 bytes]' },
      files: [
        { name: 'a.csv', mediaType: 'text/csv; charset=gbk', data: 'sbG+qQ==' },
        { mediaType: 'application/octet-stream', data: 'AAEC' },
      ],
    },
  ])
})
