import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { toNodeHandler } from '@modelcontextprotocol/node'
import { createMcpHandler, inputRequired, Server } from '@modelcontextprotocol/server'
import { onTestFinished, vi } from 'vitest'
import { type McpOptions, type McpServer, mcpToolset } from '../../src/mcp/index.js'
import { type call, callThenEcho, testAgent } from '../support/agents.js'

export const OLD_SERVER = fileURLToPath(new URL('old-server.mjs', import.meta.url))

export function scratch(name: string) {
  const folder = mkdtempSync(join(tmpdir(), 'toolyard-mcp-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return join(folder, name)
}

/** The hand-written server, and the lines of its log that begin with some text. */
export function oldServer(...args: string[]) {
  const LOG = scratch('log')
  writeFileSync(LOG, '')
  const server = { command: process.execPath, args: [OLD_SERVER, ...args], env: { LOG, KEY: 'sk-very-secret' } }
  const logged = (start: string) =>
    readFileSync(LOG, 'utf8')
      .split('\n')
      .filter((line) => line.startsWith(start))
  return { server, logged }
}

export const agentOn = (server: McpServer, options: McpOptions, ...calls: ReturnType<typeof call>[]) =>
  testAgent({ model: callThenEcho(...calls), toolsets: [mcpToolset(server, options)] })

/** A toolset without an agent. */
export function opened(server: McpServer, options?: McpOptions) {
  const toolset = mcpToolset(server, options)
  onTestFinished(() => toolset.close?.())
  const warn = vi.fn()
  return { toolset, warn, tools: async () => toolset.tools({ warn } as any) }
}

export async function listen(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`
  const stop = () => void server.close().closeAllConnections()
  onTestFinished(stop)
  return { url, server, stop }
}

export const define = (name: string) => ({ name, inputSchema: { type: 'object' as const } })
export const text = (value: unknown) => ({ content: [{ type: 'text' as const, text: JSON.stringify(value) }] })
export const form = (message: string) => ({
  message,
  requestedSchema: { type: 'object' as const, properties: { say: { type: 'string' as const } } },
})

/** A server of revision 2026-07-28 that answers each request with its method's function, which may throw an error. */
export function scripted(methods: Record<string, (params: any) => unknown>): RequestListener {
  const discover = () => ({ supportedVersions: ['2026-07-28'], capabilities: { tools: {} } })
  return async (request, response) => {
    const { id, method, params } = (await json(request)) as any
    if (id === undefined) return response.writeHead(202).end()
    const answer = await (async () => (methods[method] ?? discover)(params))().then(
      (result) => ({ result: { resultType: 'complete', ttlMs: 0, cacheScope: 'private', ...(result as object) } }),
      (error) => ({ error }),
    )
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, ...answer }))
  }
}

/** Revision 2026-07-28, from the SDK. */
export async function modern() {
  const seen = { tools: [define('book'), { name: 'bare' }] as any[], booked: 0, stalls: false, refusesToListen: false }
  const handler = createMcpHandler(() => {
    const server = new Server({ name: 'new', version: '1' }, { capabilities: { tools: { listChanged: true } } })
    server.setRequestHandler('tools/list', () => ({ tools: seen.tools }))
    server.setRequestHandler('tools/call', async (_, { mcpReq }) => {
      if (!mcpReq.inputResponses) {
        const inputRequests = { a: inputRequired.elicit(form('First?')), b: inputRequired.elicit(form('Second?')) }
        return inputRequired({ inputRequests, requestState: 'seat 4' })
      }
      seen.booked++
      if (seen.stalls) await new Promise(() => {})
      return text([mcpReq.requestState(), mcpReq.inputResponses])
    })
    return server
  })
  onTestFinished(() => handler.close())
  const serve = toNodeHandler(handler)
  const served = await listen((request, response) => {
    const isRefused = seen.refusesToListen && request.headers['mcp-method'] === 'subscriptions/listen'
    return isRefused ? response.writeHead(503).end() : serve(request, response)
  })
  return { ...served, seen, handler }
}
