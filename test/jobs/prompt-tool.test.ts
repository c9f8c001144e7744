import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { z } from 'zod'
import { hybridTool, promptTool } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { call, callThenEcho, eventually, gate, ownConnection, testAgent } from '../support/agents.js'
import { inputSchema, parrot, scratch } from './helpers.js'

const base = { inputSchema, prompt: 'Write about {{key}}' }
const WHOLE = 'prepared:Write about tea'
const outputSchema = z.object({ n: z.string().transform(Number) })

test('a prompt tool is a read that streams to a consumer, and gives the whole without one', async () => {
  const write = promptTool(base)
  const agent = testAgent({ model: parrot(), tools: { write } })
  const onToken = vi.fn()
  const { data, meta } = await agent.runTool('write', { key: 'tea' }, { onToken })
  expect([write.effect, data, onToken.mock.calls.map(([text]) => text).join('')]).toEqual(['read', WHOLE, WHOLE])
  expect(onToken.mock.calls[1]?.[1]).toEqual({ toolName: 'write', callId: meta.callId, offset: 8 })
  expect(await agent.runTool('write', { key: 'tea' })).toMatchObject({ ok: true, data: WHOLE })
})

test("in a run it streams from its own model, and a consumer's failure stops nothing", async () => {
  const [onError, tokens] = [vi.fn(), [] as string[]]
  const tools = { write: promptTool({ ...base, model: parrot() }) }
  const agent = testAgent({ model: callThenEcho(call('write', { key: 'tea' })), tools, onError })
  const run = await agent.generate('go', { onToken: (text) => tokens.push(text) && Promise.reject(new Error('gone')) })
  expect([run.text, tokens.join(''), onError.mock.calls[0]?.[0].message]).toEqual([WHOLE, WHOLE, 'gone'])
})

test('a consumer gets the whole when another process ran the tool', async () => {
  const [file, held] = [join(scratch(), 'runs.db'), gate()]
  const open = (store: any) => testAgent({ model: scriptedModel(held.pass), tools: { write: promptTool(base) }, store })
  const [here, there] = [ownConnection(file), ownConnection(file)]
  vi.spyOn(here.journal, 'claim').mockResolvedValue(undefined)
  const onToken = vi.fn()
  open(there.store)
  const running = open(here.store).runTool('write', { key: 'tea' }, { onToken })
  held.open('a reply of some length')
  await running
  expect(onToken.mock.calls).toMatchObject([['a reply of some length', { offset: 0 }]])
})

test('an asynchronous prompt tool gives its id first and its tokens later', async () => {
  const [held, tokens] = [gate(), [] as string[]]
  const write = promptTool({ ...base, asynchronous: true })
  const agent = testAgent({ model: scriptedModel(held.pass), tools: { write } })
  expect((await agent.runTool('write', { key: 'k' }, { onToken: (text) => tokens.push(text) })).code).toBe('started')
  held.open(WHOLE)
  await eventually(() => expect(tokens.join('')).toBe(WHOLE))
})

test('a typed result is asked for again with its errors, and transformed once', async () => {
  const model = scriptedModel(['no', '{"n":1}', '```json\r\n{"n":"2"}\r\n```'])
  const agent = testAgent({ model, tools: { count: promptTool({ ...base, outputSchema }) } })
  expect((await agent.runTool('count', { key: 'k' })).data).toEqual({ n: 2 })
  expect(model.requests[2]?.messages.at(-1)?.content).toMatch(/does not fit the schema: n/)
})

test('a preparation that never fits is asked for three times, and nothing runs', async () => {
  const [model, execute] = [scriptedModel(() => '{}'), vi.fn()]
  const make = hybridTool({ ...base, preparedSchema: outputSchema, execute, effect: 'idempotent' })
  const { code, message } = await testAgent({ model, tools: { make } }).runTool('make', { key: 'k' })
  expect([code, model.requests.length, execute.mock.calls]).toEqual(['error', 3, []])
  expect(message).toMatch(/does not fit the schema: n/)
})

test('a synchronous hybrid tool gets the checked preparation, and a retry does not prepare again', async () => {
  const model = scriptedModel(['{"n":"4"}'])
  const execute = vi.fn(({ n }) => n + 1).mockRejectedValueOnce(new Error('busy'))
  const make = hybridTool({ ...base, preparedSchema: outputSchema, execute, effect: 'idempotent', retryDelayMs: 1 })
  expect((await testAgent({ model, tools: { make } }).runTool('make', { key: 'k' })).data).toBe(5)
})

test.each([
  [() => promptTool({ inputSchema }), /give a prompt.*use tool\(\)/],
  [() => promptTool({ inputSchema, prompt: ' ' }), /give a prompt/],
  [() => promptTool({ inputSchema, prompt: '{{kye}}' }), /\{\{kye\}\}.*key/],
  [() => promptTool(undefined as never), /must be an object/],
  [() => hybridTool({ ...base, submit() {} }), /submit with poll or onCallback/],
  [() => hybridTool({ ...base, submit() {}, execute() {} }), /execute alone/],
  [() => hybridTool({ ...base, execute() {}, pollMs: -1 }), /pollMs must be/],
])('a wrong definition is refused (%#)', (define, message) => expect(define).toThrow(message))
