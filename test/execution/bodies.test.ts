import { Readable } from 'node:stream'
import { expect, test, vi } from 'vitest'
import { z } from 'zod'
import { cached, threadTool, withFiles, wrapTool } from '../../src/index.js'
import { wireFileOf } from '../../src/models/wire.js'
import { anyTool, call, callThenEcho, pendingId, testAgent } from '../support/agents.js'

const PNG = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex')
const IMAGE = { type: 'file', mediaType: 'image/png', data: PNG.toString('base64') }
const NOTE = '[File 1: image/png, 16 bytes]'

const agentWith = (get: any) => testAgent({ model: callThenEcho(call('get')), tools: { get } })
const callOf = async (get: any) => (await agentWith(get).generate('go')).calls[0]!
const returning = (execute: () => unknown, fields = {}) => callOf(anyTool({ execute, ...fields }))

test.each<[string, () => unknown]>([
  ['a Buffer', () => PNG],
  ['an ArrayBuffer', () => new Uint8Array(PNG).buffer],
  ['a DataView', () => new DataView(PNG.buffer, PNG.byteOffset, PNG.length)],
  ['a Blob', () => new Blob([PNG], { type: 'image/jpeg' })],
  ['a Response', () => new Response(PNG)],
  ['a web stream', () => new Blob([PNG]).stream()],
  ['a Node stream', () => Readable.from([PNG.subarray(0, 3), PNG.subarray(3)])],
])('%s becomes a file, at the top or nested', async (_, make) => {
  expect(await returning(make)).toMatchObject({ output: NOTE, files: [IMAGE] })
  const nested = await returning(() => new Map([['rows', [{ id: 1, avatar: make() }]]]))
  expect(nested).toMatchObject({ output: { rows: [{ id: 1, avatar: NOTE }] }, files: [IMAGE] })
})

test.each<[() => unknown, unknown]>([
  [() => Buffer.from('中文'), '中文'],
  [
    () => new Response(Buffer.from('b1b1bea9', 'hex'), { headers: { 'content-type': 'text/csv; charset=gbk' } }),
    '北京',
  ],
  [() => new Response('{"id":9007199254740993}'), '{"id":9007199254740993}'],
  [() => new Response('Gone', { status: 410 }), { status: 410, body: 'Gone' }],
  [() => new Response(null, { status: 204 }), { status: 204, body: '' }],
  [() => Readable.from(['a', 'b']), 'ab'],
  [() => ({ rows: Readable.from([{ a: 1 }, { a: 2 }]) }), { rows: [{ a: 1 }, { a: 2 }] }],
  [
    () => ({ hash: Buffer.from('00ff10', 'hex'), rgb: new Float32Array([0.5, 1]) }),
    { hash: '[3 bytes: 00ff10]', rgb: [0.5, 1] },
  ],
])('%# needs no file', async (make, output) => {
  const settled = await returning(make)
  expect([settled.output, settled.files]).toEqual([output, undefined])
})

test('a long text is cut for the model, and kept whole for the caller', async () => {
  const { output, files } = await returning(() => Buffer.alloc(1_000_000, 'a'))
  expect(output).toMatch(/^a{100000}\n\[Cut after 100000 of 1000000 characters\.\] \[File 1/)
  expect(wireFileOf(files![0]!).text).toBeUndefined()
  expect(Buffer.from(files![0]!.data!, 'base64')).toHaveLength(1_000_000)
})

test('text in a charset that nobody stated is kept for the caller', async () => {
  const { output, files } = await returning(() => new File([Buffer.from('b1b1bea9', 'hex')], 'a.csv'))
  expect([output, files]).toMatchObject([expect.stringContaining('could not be read as utf-8'), [{ data: 'sbG+qQ==' }]])
})

test('the files of withFiles come first', async () => {
  const { output, files } = await returning(() => withFiles({ chart: PNG }, [{ data: 'a, b', name: 'a.csv' }]))
  expect([output, files]).toMatchObject([{ chart: NOTE.replace('1', '2') }, [{ mediaType: 'text/csv' }, IMAGE]])
})

test.each(['body', 'stream'])(
  'an endless %s is closed at the size limit, and the tool is not run again',
  async (kind) => {
    const cancel = vi.fn()
    const pull = (stream: ReadableStreamDefaultController) => stream.enqueue(new Uint8Array(2 ** 20))
    const stream = new ReadableStream({ pull, cancel })
    const execute = vi.fn(() => (kind === 'body' ? new Response(stream) : stream))
    const { outcome, error } = await returning(execute, { effect: 'read' })
    expect([outcome, error]).toEqual(['error', expect.stringContaining('more than the limit')])
    expect([execute.mock.calls.length, cancel.mock.calls.length]).toEqual([1, 1])
  },
)

test('a body that stalls is closed at the time limit', async () => {
  const cancel = vi.fn()
  const fields = { effect: 'read', timeoutMs: 20, maxRetries: 0 }
  expect((await returning(() => new Response(new ReadableStream({ cancel })), fields)).outcome).toBe('timeout')
  expect(cancel).toHaveBeenCalled()
})

test('an output schema sees the bytes, and a JSON Schema the JSON', async () => {
  const make = () => ({ id: 2n ** 64n, image: PNG })
  const json = { type: 'object', properties: { id: { type: 'string' }, image: { type: 'string' } } }
  for (const outputSchema of [z.object({ id: z.any(), image: z.any().refine(Buffer.isBuffer) }), json]) {
    expect(await returning(make, { outputSchema })).toMatchObject({
      output: { id: '18446744073709551616', image: NOTE },
      files: [IMAGE],
    })
  }
})

test('a cached Response is whole on a miss and on a hit', async () => {
  const execute = vi.fn(() => new Response(PNG))
  const agent = agentWith(cached(anyTool({ effect: 'read', execute }), { ttlMs: 60_000 }))
  for (const _ of ['miss', 'hit']) {
    expect((await agent.generate('go', { owner: 'ann' })).calls).toMatchObject([{ output: NOTE, files: [IMAGE] }])
  }
  expect(execute).toHaveBeenCalledOnce()
})

test('a wrapper gets the Response itself', async () => {
  const after = (response: any) => response.json()
  expect((await callOf(wrapTool(anyTool({ execute: () => Response.json([1]) }), { after }))).output).toEqual([1])
})

test.each([undefined, { type: 'object' }])('bodies cross from a thread, with the schema %j', async (outputSchema) => {
  const module = new URL('fixtures/download.mjs', import.meta.url)
  const { output, files } = await callOf(threadTool({ module, inputSchema: { type: 'object' }, outputSchema }))
  expect(output).toEqual({ page: 'Hello', raw: '[File 1: application/octet-stream, 100 bytes]' })
  expect(files).toHaveLength(1)
})

test('resolve takes bodies too', async () => {
  const agent = agentWith(anyTool())
  const run = await agent.generate('go')
  expect(await agent.resolve(pendingId(run), { photo: new Blob([PNG]) })).toMatchObject({ status: 'accepted' })
  expect((await agent.wait(run.threadId)).calls).toMatchObject([{ output: { photo: NOTE }, files: [IMAGE] }])
})
