import { execFile } from 'node:child_process'
import { json } from 'node:stream/consumers'
import { promisify } from 'node:util'
import { describe, expect, test } from 'vitest'
import { mcpToolset } from '../../src/mcp/index.js'
import { call, callThenEcho, eventually, outcomes, pendingId, testAgent } from '../support/agents.js'
import { agentOn, define, form, listen, modern, opened, scratch, text } from './helpers.js'

/** Revision 2025-06-18, with sessions that it can forget. */
async function withSessions() {
  const seen = { sessions: 0, valid: '', calls: [] as string[], authorization: '', ended: 0 }
  const replies = new Map<string, (result: unknown) => void>()
  const served = await listen(async (request, response) => {
    const stream = () => response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders()
    const event = (message: object) => `data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`
    if (request.method === 'GET') return stream()
    if (request.method === 'DELETE') return void response.end(String(seen.ended++))
    const { id, method, params, result } = (await json(request)) as any
    const reply = (result: object) => void response.end(event({ id, result }))
    seen.authorization = request.headers.authorization ?? ''
    if (method === 'initialize') {
      seen.valid = `s${++seen.sessions}`
      response.setHeader('mcp-session-id', seen.valid)
      stream()
      const serverInfo = { name: 'old', version: '1' }
      return reply({ protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo })
    }
    const session = request.headers['mcp-session-id']
    if (session !== seen.valid) return void response.writeHead(session ? 404 : 400).end()
    if (!method) replies.get(id)?.(result)
    if (!method || id === undefined) return void response.writeHead(202).end()
    stream()
    if (method === 'tools/list') return reply({ tools: ['pay', 'cut', 'ask'].map(define) })
    seen.calls.push(params.name)
    if (params.name === 'cut') return void response.destroy()
    if (params.name === 'pay') return reply(text('paid'))
    replies.set(`q${id}`, (answer) => reply(text(answer)))
    // The question waits for a second call, so that two are open at once.
    await eventually(() => expect(replies.size).toBe(2))
    response.write(event({ id: `q${id}`, method: 'elicitation/create', params: form(params.arguments.who) }))
  })
  return { ...served, seen }
}

describe('an older revision', () => {
  test('renews a forgotten session once, for all the calls that meet it', async () => {
    const { url, seen } = await withSessions()
    const agent = agentOn({ url }, {}, call('pay'))
    await agent.generate('go')
    seen.valid = 'none'
    const runs = await Promise.all([1, 2, 3].map(() => agent.generate('go')))
    expect([runs.flatMap(outcomes), seen.sessions, seen.calls.length]).toEqual([['ok', 'ok', 'ok'], 2, 4])
  })

  test('does not send a call again whose stream was cut', async () => {
    const { url, seen } = await withSessions()
    const run = await agentOn({ url }, {}, call('cut'), call('pay')).generate('go')
    expect([outcomes(run), seen.calls]).toEqual([
      ['unknown', 'ok'],
      ['cut', 'pay'],
    ])
    expect(run.text).toMatch(/may have happened/)
  })

  test('gives each of two threads its own question', async () => {
    const toolsets = [mcpToolset({ url: (await withSessions()).url })]
    const agents = ['Ann', 'Bo'].map((who) => testAgent({ model: callThenEcho(call('ask', { who })), toolsets }))
    const runs = await Promise.all(agents.map((agent) => agent.generate('go')))
    expect(runs.map(({ pending }) => pending[0]?.prompt)).toMatchObject([{ message: 'Ann' }, { message: 'Bo' }])
  })

  test("sends an address's password as a header, and ends its session at close", async () => {
    const { url, seen } = await withSessions()
    const { toolset, tools } = opened({ url: url.replace('//', '//me:p%40ss@') })
    await tools()
    await toolset.close!()
    expect([seen.authorization, seen.ended]).toEqual([`Basic ${btoa('me:p@ss')}`, 1])
  })
})

describe('revision 2026-07-28', () => {
  test('follows changes, also after its subscription was cut, and leaves out a broken tool', async () => {
    const { url, seen, handler, server } = await modern()
    const { tools, warn } = opened({ url })
    expect([Object.keys(await tools()), warn.mock.calls.length]).toEqual([['book'], 1])
    seen.tools = [define('second')]
    server.closeAllConnections()
    await eventually(async () => expect(await tools()).toHaveProperty('second'))
    seen.tools = [define('third')]
    handler.notify.toolsChanged()
    await eventually(async () => expect(await tools()).toHaveProperty('third'))
  })

  test('keeps no list while it cannot subscribe again', async () => {
    const { url, seen, server } = await modern()
    const { tools } = opened({ url })
    await tools()
    seen.refusesToListen = true
    server.closeAllConnections()
    for (const name of ['second', 'third']) {
      seen.tools = [define(name)]
      await eventually(async () => expect(await tools()).toHaveProperty(name))
    }
  })

  async function answeredAcrossRestarts(url: string) {
    const store = scratch('runs.db')
    const start = () => testAgent({ model: callThenEcho(call('book')), toolsets: [mcpToolset({ url })], store })
    const first = start()
    const run = await first.generate('go', { threadId: 't' })
    await first.close()
    const second = start()
    await second.resolve(pendingId(run), { say: 'yes' })
    await second.resolve(pendingId(await second.wait('t')), 'no', { isError: true })
    return { agent: second, start }
  }

  test('asks questions that survive a restart', async () => {
    const { url, seen } = await modern()
    const { agent } = await answeredAcrossRestarts(url)
    const answers = { a: { action: 'accept', content: { say: 'yes' } }, b: { action: 'decline' } }
    expect([JSON.parse((await agent.wait('t')).text), seen.booked]).toEqual([['seat 4', answers], 1])
  })

  test('does not send the answers again when their wake is repeated', async () => {
    const { url, seen } = await modern()
    seen.stalls = true
    const { agent, start } = await answeredAcrossRestarts(url)
    await eventually(() => expect(seen.booked).toBe(1))
    await agent.close({ drainMs: 0 })
    expect([(await start().wait('t')).text, seen.booked]).toEqual([expect.stringMatching(/may have happened/), 1])
  })
})

test.each([withSessions, modern])('an idle connection lets the process exit (%#)', async (serve) => {
  const script = `import { mcpToolset } from 'toolyard/mcp'
    console.log(Object.keys(await mcpToolset({ url: process.argv[1] }).tools({ warn() {} }))[0])`
  const { url } = await serve()
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, url])
  expect(stdout).toMatch(/ask|book/)
})

test('a refusal names the server and no secret', async () => {
  const { url } = await listen((request, response) => {
    response.writeHead(500).end(`${request.url} ${request.headers.authorization}`)
  })
  const server = { url: `${url}/path-secret?key=query-secret`, headers: { authorization: 'Bearer header-secret' } }
  const { error } = await agentOn(server, {}).generate('go')
  expect(error?.message).toMatch(/127\.0\.0\.1.*500/)
  expect(error?.message).not.toMatch(/secret/)
})
