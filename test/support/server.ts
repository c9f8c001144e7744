import { once } from 'node:events'
import { createServer as createHttpServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { pino } from 'pino'
import { expect, onTestFinished } from 'vitest'
import { openStore, StoreHandle } from '../../src/agent/store-handle.js'
import { addUser, userNamed } from '../../src/server/auth/accounts.js'
import { issue } from '../../src/server/auth/credentials.js'
import { createServer, type ServerConfig } from '../../src/server/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { expectDocumented } from './documented.js'

export type Headers = Record<string, string>
export type TestServer = Awaited<ReturnType<typeof testServer>>
export type TestUser = Awaited<ReturnType<TestServer['user']>>

/** A server with the users admin, ann and bob, which closes when the running test ends. With `listen` it has a port. */
export async function testServer(config: Partial<ServerConfig> = {}, { listen = false } = {}) {
  const logs: any[] = []
  const logger = pino({ level: 'debug' }, { write: (line) => void logs.push(JSON.parse(line)) })
  const handle = config.store instanceof StoreHandle ? config.store : openStore(config.store)
  const server = createServer({ model: scriptedModel(() => 'Hello.'), logger, ...config, store: handle })
  const { store } = handle.connection
  const http = listen ? createHttpServer(getRequestListener(server.fetch, { overrideGlobalObjects: false })) : undefined
  onTestFinished(async () => {
    await server.close({ drainMs: 0 })
    http?.close().closeAllConnections()
  })
  if (http) await once(http.listen(0, '127.0.0.1'), 'listening')
  const url = http ? `http://127.0.0.1:${(http.address() as AddressInfo).port}` : 'http://localhost'
  const fetch: typeof globalThis.fetch = http
    ? globalThis.fetch
    : (input, init) => server.fetch(new Request(input, init))

  /** Someone who sends these headers with every request. A body that is not text or bytes is sent as JSON. */
  function client(always: Headers = {}) {
    async function request(method: string, path: string, body?: unknown, headers?: Headers, signal?: AbortSignal) {
      const raw = body === undefined || typeof body === 'string' || body instanceof Uint8Array
      const response = await fetch(url + path, {
        method,
        headers: { 'content-type': 'application/json', ...always, ...headers },
        body: raw ? (body as string) : JSON.stringify(body),
        signal,
      })
      await expectDocumented(method, path, response)
      return response
    }
    /** Checks the status, and gives the JSON. */
    async function json(status: number, ...args: Parameters<typeof request>): Promise<any> {
      const response = await request(...args)
      const text = await response.text()
      expect(response.status, `${args[0]} ${args[1]}: ${text.slice(0, 500)}`).toBe(status)
      return text ? JSON.parse(text) : undefined
    }
    /** The path of a new session. */
    const session = async (body = {}) => `/api/sessions/${(await json(201, 'POST', '/api/sessions', body)).sessionCode}`
    /** Sends a message, and gives the run's result. */
    const say = (path: string, content = 'Go.', more = {}) =>
      json(200, 'POST', `${path}/messages?wait=true`, { content, ...more })
    /** Sends one request over a new MCP connection, and gives its JSON-RPC response. */
    async function mcp(method: string, params = {}) {
      const accept = { accept: 'application/json, text/event-stream', host: new URL(url).host }
      const hello = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } }
      const post = (message: object, headers = {}) =>
        request('POST', '/api/mcp', { jsonrpc: '2.0', id: 1, ...message }, { ...accept, ...headers })
      const { headers } = await post({ method: 'initialize', params: hello })
      const frames = await readEvents(
        await post({ method, params }, { 'mcp-session-id': headers.get('mcp-session-id') }),
      )
      return frames.at(-1)?.data
    }
    return { mcp, headers: always, request, json, session, say }
  }

  async function user(name: string, fields: { admin?: boolean; permissions?: string[] } = {}) {
    // Another server on the same store may have added the user.
    const { id } = (await addUser(store.directory, { name, ...fields })) ?? (await userNamed(store.directory, name))!
    const { secret: key } = await issue(store.directory, id, 'key')
    return { id, name, key, ...client({ authorization: `Bearer ${key}` }) }
  }

  const [admin, ann, bob] = [await user('admin', { admin: true }), await user('ann'), await user('bob')]
  return { server, store, url, fetch, logs, client, user, admin, ann, bob, nobody: client() }
}

/** The frames of an event stream that hold data, up to and with the first of type `last`. */
export async function readEvents(response: Response, last = 'run.ended') {
  expect(response.headers.get('content-type')).toContain('text/event-stream')
  const frames: { id?: number | string; data: any }[] = []
  let rest = ''
  for await (const text of response.body!.pipeThrough(new TextDecoderStream())) {
    const blocks = (rest + text).split('\n\n')
    rest = blocks.pop()!
    for (const block of blocks) {
      const [id, data] = ['id', 'data'].map((field) => new RegExp(`^${field}: ?(.*)$`, 'm').exec(block)?.[1])
      if (data === undefined) continue
      frames.push({
        id: id && /^\d+$/.test(id) ? Number(id) : id,
        data: data.startsWith('{') ? JSON.parse(data) : data,
      })
      if (frames.at(-1)!.data.type === last) return frames
    }
  }
  return frames
}
