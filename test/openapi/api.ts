import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import type { Tool, Toolset } from '../../src/index.js'
import { type OpenapiOptions, openapiToolset } from '../../src/openapi/index.js'
import { call, callThenEcho, testAgent } from '../support/agents.js'

export interface Seen {
  readonly method: string
  readonly url: string
  readonly headers: IncomingHttpHeaders
  readonly body: Buffer
}
export type Answer = (response: ServerResponse, request: Seen) => unknown

export const json = (response: ServerResponse, value: unknown, status = 200) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value))

/** An API on loopback, and the requests that it got. */
export async function api(answer: Answer = (response) => json(response, { fine: true })) {
  const seen: Seen[] = []
  const server = createServer(async (request, response) => {
    seen.push({ method: request.method!, url: request.url!, headers: request.headers, body: await buffer(request) })
    answer(response, seen.at(-1)!)
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return { seen, baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}` }
}

export const documentOf = (paths: object, more: object = {}) => ({ openapi: '3.1.0', paths, ...more })

export const takes = (type: string, schema?: object, more = {}) => ({
  requestBody: { content: { [type]: { schema, ...more } } },
})

export async function list(toolset: Toolset) {
  const warnings: string[] = []
  const tools = await toolset.tools({ warn: (message: string) => warnings.push(message) } as never)
  return { tools: tools as Record<string, Tool & { inputSchema: any }>, warnings }
}

interface Setup {
  readonly method?: string
  readonly path?: string
  readonly root?: object
  readonly answer?: Answer
  readonly options?: OpenapiOptions
}

/** Has a model call the one operation of a document. */
export async function callOne(operation: object, input: object, setup: Setup = {}) {
  const { method = 'get', path = '/x', root, answer, options } = setup
  const { seen, baseURL } = await api(answer)
  const document = documentOf({ [path]: { [method]: { operationId: 'op', ...operation } } }, root)
  const toolset = openapiToolset(document, { baseURL, tools: { op: { retryDelayMs: 1 } }, ...options })
  const agent = testAgent({ model: callThenEcho(call('op', input)), toolsets: [toolset] })
  await agent.artifacts({ owner: 'ann' }).save('logo.bin', new Uint8Array([0, 1, 2, 255]))
  const run = await agent.generate('Go', { owner: 'ann' })
  return { call: run.calls[0]!, text: run.text, seen, request: seen[0]! }
}
