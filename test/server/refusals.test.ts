import { expect, it } from 'vitest'
import { z } from 'zod'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool } from '../support/agents.js'
import { testServer } from '../support/server.js'

const messages = Array(200_000).fill({})
const unknown = Object.fromEntries(Array.from({ length: 20_000 }, (_, n) => [`key${n}`, 1]))
const long = 'x'.repeat(200_000)
const _meta = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': {},
}
const mcpCall = (name: string, input: object) => ({
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name, arguments: input, _meta },
})
const headers = {
  accept: 'application/json, text/event-stream',
  'mcp-protocol-version': '2026-07-28',
  'mcp-method': 'tools/call',
  'mcp-name': 'plain',
}
const tools = {
  plain: anyTool({ inputSchema: { type: 'object', additionalProperties: false }, execute: () => 1 }),
  zod: anyTool({ inputSchema: z.strictObject({}), execute: () => 1 }),
}

it.each([
  ['/api/chat', 'messages[0].id: required', { id: 'a', messages }],
  ['/api/ag-ui', 'messages[0].role: required', { threadId: 'a', runId: 'r', messages }],
  ['/api/sessions', 'Unrecognized keys', unknown],
  ['/api/tools/plain/run', 'key0: not allowed', { input: unknown }],
  ['/api/tools/zod/run', 'Unrecognized keys', { input: unknown }],
  ['/api/catalogue', 'is not an option', { [long]: 1 }],
  ['/api/mcp', 'key0: not allowed', mcpCall('plain', unknown)],
  ['/api/mcp', 'headers and body disagree', mcpCall(long, {})],
])('%s refuses a huge body briefly, with "%s"', async (path, cause, body) => {
  const { admin } = await testServer({ tools })
  const text = await (await admin.request('POST', path, body, headers)).text()
  expect(text.length).toBeLessThan(6000)
  expect(text).toContain(cause)
})

it.each([
  ['/api/chat', (parts: object[]) => ({ id: 'a', messages: [{ id: 'm', role: 'user', parts }] })],
  [
    '/api/ag-ui',
    (content: object[]) => ({ threadId: 'a', runId: 'r', messages: [{ id: 'm', role: 'user', content }] }),
  ],
])('%s takes a message of 100 parts, and no more', async (path, bodyWith) => {
  const { ann } = await testServer({ model: scriptedModel(() => 'Done.') })
  const post = (count: number) => ann.request('POST', path, bodyWith(Array(count).fill({ type: 'text', text: 'a' })))
  const refused = await post(101)
  expect([refused.status, await refused.text()]).toEqual([422, expect.stringContaining('at most 100 parts')])
  expect(await (await post(100)).text()).toContain('Done.')
})
