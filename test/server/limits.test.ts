import { afterEach, expect, it, vi } from 'vitest'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, callThenEcho, eventually, gate } from '../support/agents.js'
import { readEvents, testServer } from '../support/server.js'

afterEach(() => void vi.useRealTimers())

it('refuses a body that is too large, too deep or wrong, as a problem that names the field', async () => {
  const { ann, fetch, url } = await testServer({ limits: { bodyBytes: 10_000 } }, { listen: true })
  const path = `${await ann.session()}/messages`
  await ann.json(413, 'POST', path, { content: 'x'.repeat(10_000) })
  const body = new Blob(['x'.repeat(20_000)]).stream()
  expect((await fetch(url + path, { method: 'POST', headers: ann.headers, body, duplex: 'half' } as any)).status).toBe(
    413,
  )
  await ann.json(413, 'POST', path, '['.repeat(4000) + ']'.repeat(4000))
  await ann.json(400, 'POST', path, '{"content":')
  await ann.json(422, 'POST', path, { content: ' ' })
  await ann.json(422, 'GET', '/api/sessions?cursor=x')
  await ann.json(404, 'GET', '/api/sessions/%00%ff')
  await ann.json(202, 'POST', path, '\ufeff{"content":"Hi"}')
  const response = await ann.request('POST', path, { content: 5 }, { 'x-request-id': 'mine' })
  expect(response.headers.get('content-type')).toBe('application/problem+json')
  expect(await response.json()).toMatchObject({ status: 422, requestId: 'mine', errors: [{ path: 'content' }] })
})

it('measures the shape of a body before it parses it, and not inside strings', async () => {
  const { ann, nobody } = await testServer()
  const path = `${await ann.session()}/messages`
  const nested = (levels: number) => `{"content":"Hi","metadata":${'{"a":'.repeat(levels - 1)}1${'}'.repeat(levels)}`
  await ann.json(202, 'POST', path, nested(64))
  await ann.json(413, 'POST', path, nested(65))
  await ann.json(202, 'POST', path, { content: `\\"${'['.repeat(100)}\\` })
  for (const route of [path, '/api/chat', '/api/ag-ui', '/api/mcp']) {
    await ann.json(413, 'POST', route, '['.repeat(100))
    await ann.json(413, 'POST', route, `[${'0,'.repeat(1_000_000)}0]`)
  }
  await nobody.json(413, 'POST', '/api/auth/login', { name: 'ann', password: 'x'.repeat(70_000) })
})

it('pages through calls, and refuses a cursor that no page gave', async () => {
  const calls = [{ name: 'locate' }, { name: 'locate' }]
  const tools = { locate: { inputSchema: { type: 'object' } } }
  const { ann } = await testServer({ model: scriptedModel([{ calls }]), tools })
  await ann.say(await ann.session())
  const { nextCursor } = await ann.json(200, 'GET', '/api/calls?limit=1')
  expect((await ann.json(200, 'GET', `/api/calls?cursor=${nextCursor}`)).items).toHaveLength(1)
  await ann.json(422, 'GET', '/api/calls?cursor=zz')
})

it('tells only an admin and the log why a run failed, on every way in', async () => {
  function instructions(): string {
    throw new Error('no route to postgres://app:hush@inner-db/app')
  }
  const { ann, admin, logs } = await testServer({ instructions })
  const session = await ann.session()
  const message = { id: 'm', role: 'user', content: 'Hi', parts: [{ type: 'text', text: 'Hi' }] }
  const post = async (path: string, body: object) => (await ann.request('POST', path, body)).text()
  const seen = [
    await post(`${session}/messages?wait=true`, { content: 'Hi' }),
    await post(`${session}/messages?stream=true`, { content: 'Hi' }),
    await post('/api/chat', { id: 'a', messages: [message] }),
    await post('/api/ag-ui', { threadId: 'b', runId: 'r', messages: [message] }),
    JSON.stringify(await ann.json(200, 'GET', `${session}/journal`)),
    JSON.stringify(await readEvents(await ann.request('GET', `${session}/events`))),
  ]
  for (const text of seen) {
    expect(text).toContain('Something went wrong on the server.')
    expect(text).not.toContain('inner-db')
  }
  expect((await admin.say(await admin.session())).error.message).toContain('inner-db')
  expect(JSON.stringify(logs)).toContain('inner-db')
  expect(JSON.stringify(logs)).not.toContain('hush')
})

it("limits each user's requests in a minute", async () => {
  const { ann, bob } = await testServer({ limits: { requestsPerMinute: 2 } })
  vi.setSystemTime(Date.now())
  for (const status of [200, 200, 429]) await ann.json(status, 'GET', '/api/me')
  expect((await ann.request('GET', '/api/me')).headers.get('retry-after')).toBe('60')
  await bob.json(200, 'GET', '/api/me')
  vi.setSystemTime(Date.now() + 60_000)
  await ann.json(200, 'GET', '/api/me')
})

it("limits each user's runs, and does not keep a refused message", async () => {
  const reply = gate()
  const { ann, bob } = await testServer({ model: scriptedModel(reply.pass), limits: { runsPerUser: 1 } })
  const [first, second] = [await ann.session(), await ann.session()]
  await ann.json(202, 'POST', `${first}/messages`, { content: 'Hi' })
  await ann.json(429, 'POST', `${second}/messages`, { content: 'Hi' })
  expect((await ann.json(200, 'GET', `${second}/messages`)).items).toEqual([])
  await bob.json(202, 'POST', `${await bob.session()}/messages`, { content: 'Hi' })
  reply.open('Done.')
  await eventually(() => ann.say(second))
})

it('counts a run that an answer carries on, whichever way the answer comes', async () => {
  const work = gate()
  const tools = { pay: anyTool({ needsApproval: true, execute: work.pass }) }
  const { ann } = await testServer({ model: callThenEcho(call('pay'), call('pay')), tools, limits: { runsPerUser: 1 } })
  const approve = (status: number, run: any, index = 0) =>
    ann.json(status, 'POST', `/api/calls/${run.pending[index].id}/approve`, {})
  const messages = [{ id: 'm', role: 'user', content: 'Hi' }]
  const agUi = (more = {}) => ann.request('POST', '/api/ag-ui', { threadId: 'ag', runId: 'r', messages, ...more })
  const { interrupts } = (await readEvents(await agUi())).at(-1)!.data.outcome
  const [first, second] = [await ann.say(await ann.session()), await ann.say(await ann.session())]

  await approve(200, first)
  await work.reached
  await approve(429, second)
  await ann.json(429, 'POST', `${await ann.session()}/messages`, { content: 'Hi' })
  const resume = [{ interruptId: interrupts[0].id, status: 'resolved', payload: { approved: true } }]
  expect((await agUi({ resume })).status).toBe(429)
  expect((await ann.json(200, 'GET', '/api/calls?pending=true')).items).toHaveLength(5)
  // The run that has the place may still be answered, and a repeat gets its receipt.
  expect(await approve(200, first, 1)).toEqual({ status: 'accepted' })
  expect(await approve(200, first)).toEqual({ status: 'duplicate' })

  work.open('Paid.')
  await eventually(() => approve(200, second))
})

it('counts a run that begins by itself, after a long-running tool', async () => {
  const [work, reply] = [gate(), gate()]
  const tools = { render: anyTool({ longRunning: true, execute: work.pass }) }
  const model = scriptedModel(({ messages }) => {
    if (messages.length === 1) return { calls: [call('render')] }
    return JSON.stringify(messages).includes('Rendered.') ? reply.pass() : 'Started.'
  })
  const { ann, bob } = await testServer({ model, tools, limits: { runsPerUser: 1 } })
  await ann.say(await ann.session())
  work.open('Rendered.')
  await reply.reached
  const second = await ann.session()
  await ann.json(429, 'POST', `${second}/messages`, { content: 'Hi' })
  await bob.json(202, 'POST', `${await bob.session()}/messages`, { content: 'Hi' })
  reply.open('Done.')
  await eventually(() => ann.say(second))
})

it("limits one call's callbacks, whatever wrong tokens and other calls do", async () => {
  const paths: string[] = []
  const tools = { sign: anyTool({ announce: ({ id, token }) => void paths.push(`/api/callbacks/${id}/${token}`) }) }
  const model = callThenEcho(call('sign'), call('sign'))
  const { ann, nobody } = await testServer({ model, tools, limits: { callbacksPerMinute: 2 } })
  await ann.say(await ann.session())
  await eventually(() => expect(paths).toHaveLength(2))
  const [first, second] = paths
  for (const status of [404, 404, 429]) await nobody.json(status, 'POST', `${first}x`, {})
  await nobody.json(200, 'POST', first!, {})
  await nobody.json(200, 'POST', first!, {})
  await nobody.json(429, 'POST', first!, {})
  await nobody.json(200, 'POST', second!, {})
})

it('sends heartbeats to a reader that waits, and cuts off one that has stopped', async () => {
  const { ann } = await testServer({ limits: { streamsPerUser: 2 } })
  const [quiet, busy] = [await ann.session(), await ann.session()]
  await ann.say(busy)
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] })
  const waiting = (await ann.request('GET', `${quiet}/events`)).body!.getReader()
  const stalled = await ann.request('GET', `${busy}/events`)
  await ann.json(429, 'GET', `${busy}/events`)
  for (let beat = 0; beat < 6; beat++) {
    expect(Buffer.from((await waiting.read()).value!).toString()).toBe(':\n\n')
    vi.advanceTimersByTime(15_000)
  }
  await expect(stalled.text()).rejects.toThrow('too slow')
  expect((await readEvents(await ann.request('GET', `${busy}/events`))).at(-1)!.data.status).toBe('done')
  await waiting.cancel()
})

it('ends the stream of a revoked key within a minute', async () => {
  const { ann } = await testServer()
  const session = await ann.session()
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
  const frames = readEvents(await ann.request('GET', `${session}/events`))
  await ann.json(204, 'DELETE', `/api/keys/${(await ann.json(200, 'GET', '/api/keys')).items[0].id}`)
  vi.advanceTimersByTime(60_000)
  expect(await frames).toEqual([])
})

it('is closed to other origins unless they are named', async () => {
  const allowed = async (cors: string[] | undefined, method: string) => {
    const headers = { origin: 'https://app.example', 'access-control-request-method': 'POST' }
    const response = await (await testServer({ cors })).nobody.request(method, '/api/sessions', undefined, headers)
    return response.headers.get('access-control-allow-origin')
  }
  for (const method of ['OPTIONS', 'GET']) {
    expect(await allowed(undefined, method)).toBeNull()
    expect(await allowed(['https://other.example'], method)).toBeNull()
    expect(await allowed(['https://app.example'], method)).toBe('https://app.example')
  }
})

it("logs a failure without an error's secrets, and tells the client nothing of it", async () => {
  const { ann, store, logs } = await testServer()
  const error = Object.assign(new Error('no route to postgres://app:hush@db/app'), { headers: { key: 'hush' } })
  vi.spyOn(store.directory.sessions, 'list').mockRejectedValue(error)
  expect(JSON.stringify(await ann.json(500, 'GET', '/api/sessions'))).not.toContain('postgres')
  expect(JSON.stringify(logs)).toContain('no route to')
  expect(JSON.stringify(logs)).not.toContain('hush')
})

it('ends its streams and fails its health check when it closes', async () => {
  const { ann, nobody, server } = await testServer()
  const stream = await ann.request('GET', `${await ann.session()}/events`)
  await nobody.json(200, 'GET', '/healthz')
  await server.close()
  expect(await readEvents(stream)).toEqual([])
  await nobody.json(503, 'GET', '/healthz')
})
