import type { ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { z } from 'zod'
import { resultOf } from '../../src/mcp/results.js'
import { withoutForeignPatterns } from '../../src/schema/foreign-patterns.js'
import { checkJson, compileSchema } from '../../src/schema/schema.js'
import { call } from '../support/agents.js'
import { agentOn, define, listen, opened, scripted, text } from './helpers.js'

test('the list is sorted, goes on at an empty cursor, and is kept for ttlMs', async () => {
  let [ttlMs, lists] = [0, 0]
  const list = ({ cursor }: any) =>
    cursor === '' ? { tools: [define('a')], ttlMs } : { tools: [define(`b${++lists}`)], nextCursor: '', ttlMs: 9e6 }
  const { tools } = opened({ url: (await listen(scripted({ 'tools/list': list }))).url })
  expect(Object.keys(await tools())).toEqual(['a', 'b1'])
  ttlMs = 60_000
  expect(Object.keys(await tools())).toEqual(['a', 'b2'])
  expect(Object.keys(await tools())).toEqual(['a', 'b2'])
})

test('a pattern of another language is not checked, and the rest of the schema is', () => {
  const foreign = { type: 'string', pattern: '(?P<y>a)' }
  const properties = {
    pattern: foreign,
    own: { pattern: '^a$' },
    not: { not: foreign },
    one: { oneOf: [foreign, foreign] },
  }
  const schema: any = withoutForeignPatterns({
    properties,
    patternProperties: { '(?P<x>x)': {} },
    additionalProperties: false,
  })
  expect(checkJson(schema, { pattern: 'b', own: 'a', not: 'b', one: 'a', x: 1 })).toEqual([])
  expect(checkJson(schema, { pattern: 1, own: 'b' })).toHaveLength(2)
  expect(schema.properties.pattern.description).toBe('Must match /(?P<y>a)/.')
})

test.each([
  [['a\nb'], { result: 'a\nb' }, 'a\nb'],
  [['1', '{"n": 2}'], { result: [1, { n: 2 }] }, '1\n{"n": 2}'],
  [['Found: {"n":1,"m":2}'], { n: 1, m: 2 }, 'Found: {"n":1,"m":2}'],
  [['body'], { text: 'body', lines: 1 }, '{"text":"body","lines":1}'],
  [['Done'], { n: 1 }, 'Done\n{"n":1}'],
])('the model reads %j with the data %j once', (texts, structuredContent, content) => {
  const result = { content: texts.map((text) => ({ type: 'text' as const, text })), structuredContent }
  expect(resultOf(result, define('a')).parts).toMatchObject({ output: structuredContent, content })
})

test('the output side of a schema describes what its check gives', async () => {
  const fields = { n: z.string().transform(Number).pipe(z.number()), m: z.string().transform(Number) }
  const compiled = compileSchema(z.object({ ...fields, unit: z.string().default('kg'), at: z.date() }))
  const output = compiled.outputJson!()!
  expect(checkJson(output, { n: 1, m: 2, unit: 'kg', at: new Date().toISOString() })).toEqual([])
  expect(output).toMatchObject({ properties: { n: { type: 'number' } }, required: ['n', 'm', 'unit', 'at'] })
})

test('roots are given in a round of input', async () => {
  const inputRequests = { where: { method: 'roots/list' } }
  const { url } = await listen(
    scripted({
      'tools/list': () => ({ tools: [define('a')] }),
      'tools/call': ({ inputResponses }) =>
        inputResponses ? text(inputResponses) : { resultType: 'input_required', inputRequests },
    }),
  )
  const result = await agentOn({ url }, { roots: ['/srv/my files'] }, call('a', {})).generate('go')
  expect(JSON.parse(result.text)).toEqual({ where: { roots: [{ uri: 'file:///srv/my%20files', name: 'my files' }] } })
})

test('a proxy carries the requests, except those to this machine', async () => {
  const serve = scripted({ 'tools/list': () => ({ tools: [define('a')] }) })
  const asked = new Set<unknown>()
  const proxy = await listen((request, response) => {
    asked.add(request.url)
    serve(request, response)
  })
  vi.stubEnv('http_proxy', new URL(proxy.url).origin)
  vi.stubEnv('no_proxy', '')
  onTestFinished(() => void vi.unstubAllEnvs())
  expect(await opened({ url: 'http://tools.invalid/mcp' }).tools()).toHaveProperty('a')
  expect(await opened({ url: (await listen(serve)).url }).tools()).toHaveProperty('a')
  expect([...asked]).toEqual(['http://tools.invalid/mcp'])
})

describe('HTTP+SSE', () => {
  async function sseServer() {
    const seen = { streams: 0, keys: new Set<unknown>() }
    let stream: ServerResponse
    let callId: unknown
    const send = (message: object) => stream.write(`data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`)
    const { url } = await listen(async (request, response) => {
      seen.keys.add(request.headers.key)
      if (request.method === 'GET') {
        seen.streams++
        stream = response.writeHead(200, { 'content-type': 'text/event-stream' })
        return stream.write('event: endpoint\ndata: /messages\n\n')
      }
      if (request.url !== '/messages') return response.writeHead(405).end()
      const { id, method, params, result } = (await json(request)) as any
      response.writeHead(202).end()
      const serverInfo = { name: 'sse', version: '1' }
      if (method === 'initialize')
        send({ id, result: { protocolVersion: '2024-11-05', capabilities: { tools: {} }, serverInfo } })
      else if (method === 'tools/list') send({ id, result: { tools: [define('roots'), define('drop')] } })
      else if (params?.name === 'drop') stream.end()
      else if (method === 'tools/call') {
        callId = id
        send({ id: 'ask', method: 'roots/list' })
      } else if (result) send({ id: callId, result: text(result) })
    })
    return { url, seen }
  }

  test.each(['sse', undefined] as const)('works with type %s, with headers and roots', async (type) => {
    const { url, seen } = await sseServer()
    const result = await agentOn({ url, type, headers: { key: 'k' } }, { roots: ['/srv'] }, call('roots', {})).generate(
      'go',
    )
    expect(JSON.parse(result.text)).toEqual({ roots: [{ uri: 'file:///srv', name: 'srv' }] })
    expect([...seen.keys]).toEqual(['k'])
  })

  test('a lost stream leaves its call unknown, and the next use connects again', async () => {
    const { url, seen } = await sseServer()
    const result = await agentOn({ url, type: 'sse' }, {}, call('drop', {})).generate('go')
    expect([result.status, result.calls[0]?.outcome, seen.streams]).toEqual(['done', 'unknown', 2])
  })
})
