import { json } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { call } from '../support/agents.js'
import { agentOn, listen, oldServer } from './helpers.js'

const ID = '9007199254740993'
const SCHEMA = '{"type":"object","properties":{"id":{"type":"integer","maximum":9223372036854775807}}}'
const RESULTS: Record<string, string> = {
  initialize: '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}',
  'tools/list': `{"tools":[{"name":"get","inputSchema":${SCHEMA},"outputSchema":${SCHEMA}}]}`,
  'tools/call': `{"content":[],"structuredContent":{"id":${ID}}}`,
}

/** As text, since this process would round the number too. */
function replyTo(results: Record<string, string>, { id, method }: any) {
  const field = results[method] ? `"result":${results[method]}` : '"error":{"code":-32601,"message":"Unknown"}'
  return `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${field}}`
}

async function overHttp(type: string) {
  const { url } = await listen(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(405).end()
    const message: any = await json(request)
    if (message.id === undefined) return void response.writeHead(202).end()
    const reply = replyTo(RESULTS, message)
    const event = `id: 1\r\ndata: ${reply.replace(',', ',\r\ndata: ')}\r\n\r\n`
    response.writeHead(200, { 'content-type': type }).end(type === 'application/json' ? reply : event)
  })
  return { url }
}

function overStdio() {
  const program = `readline.createInterface({ input: process.stdin }).on('line', (line) => {
    const message = JSON.parse(line)
    if (message.id !== undefined) console.log((${replyTo})(${JSON.stringify(RESULTS)}, message))
  })`
  return { command: process.execPath, args: ['-e', program] }
}

test.each([
  ['stdio', overStdio],
  ['HTTP', () => overHttp('application/json')],
  ['an event stream', () => overHttp('text/event-stream')],
])('a large number keeps its digits over %s', async (_, serve) => {
  const { calls, text } = await agentOn(await serve(), {}, call('get', { id: 1 })).generate('go')
  expect(calls).toMatchObject([{ outcome: 'ok', output: { id: ID } }])
  expect(text).toContain(ID)
})

test("a resource is read in its charset, and an image's bytes win over its label", async () => {
  const content = [
    { type: 'resource', resource: { uri: 'file:///a.csv', mimeType: 'text/csv; charset=gbk', blob: 'sbG+qQ==' } },
    { type: 'image', mimeType: 'image/jpeg', data: 'iVBORw0KGgoAAAANSUhEUg==' },
  ]
  const { calls } = await agentOn(oldServer().server, {}, call('give', { content })).generate('go')
  expect(calls).toMatchObject([{ output: 'Resource file:///a.csv:\n北京', files: [{ mediaType: 'image/png' }] }])
})
