import { describe, expect, test } from 'vitest'
import type { Message } from '../../src/core/messages.js'
import { simplifySchema } from '../../src/schema/simplify.js'
import { call, connect, DONE, toolsNamed } from './server.js'

const user = (content: string): Message => ({ role: 'user', content })
const step = (id: string, wireId?: string, model?: string, result: object = {}): Message[] => [
  { role: 'assistant', content: '', model, calls: [{ id, wireId, name: 'old.tool', input: {} }] },
  { role: 'tool', callId: id, name: 'old.tool', content: '', ...result },
]
const namesIn = (body: any): string[] => body.tools.map((tool: any) => tool.function.name)
const rolesIn = (body: any) => body.messages.map((message: any) => message.role)
const IMAGE = { type: 'file', mediaType: 'image/png', data: 'AAAA' } as const

describe('names', () => {
  test('are valid, distinct, stable and mapped back', async () => {
    const { send } = await connect()
    const [alias] = namesIn(await send({ tools: toolsNamed('a.b') }))
    const tools = toolsNamed('a.b', 'a_b', 'a/b', '查询', '删除', `x${'y'.repeat(80)}`, `z${'y'.repeat(80)}`)
    const names = namesIn(await send({ tools }))
    expect(names.slice(0, 2)).toEqual([alias, 'a_b'])
    expect(new Set(names.filter((name) => /^[\w-]{1,64}$/.test(name))).size).toBe(tools.length)
    const { ask } = await connect(names.map((name, at) => call(at, `c${at}`, name, '{}')).join('') + DONE)
    expect((await ask({ tools })).calls.map(({ name }) => name)).toEqual(tools.map(({ name }) => name))
  })

  test('that are valid win over an alias', async () => {
    const { send } = await connect()
    const [alias] = namesIn(await send({ tools: toolsNamed('a.b') }))
    const [moved, kept] = namesIn(await send({ tools: toolsNamed('a.b', alias!) }))
    expect([moved === alias, kept]).toEqual([false, alias])
  })
})

describe('the history', () => {
  test.each([
    ['openai', 'call_1', 'openai:other', /^call_1$/],
    ['openai', 'x'.repeat(41), 'openai:m', /^\w{9}$/],
    ['openai', 'call_1', 'deepseek:m', /^\w{9}$/],
    ['mistral', 'call_1', 'mistral:m', /^[a-zA-Z\d]{9}$/],
    ['ollama', undefined, 'ollama:m', /^\w{9}$/],
  ])('on %s pairs the id %s from %s with its result, once', async (provider, wireId, model, pattern) => {
    const { send } = await connect(undefined, { provider })
    const { messages } = await send({ messages: [...step('1', wireId, model), ...step('2', wireId, model)] })
    const [first, second] = [messages[0].tool_calls[0], messages[2].tool_calls[0]]
    expect(first.id).toMatch(pattern)
    expect(first.id).not.toBe(second.id)
    expect(first.function).toEqual({ name: expect.stringMatching(/^old_tool_\w+$/), arguments: '{}' })
    expect(messages[1]).toEqual({ role: 'tool', tool_call_id: first.id, content: '(no output)' })
    expect(messages[3].tool_call_id).toBe(second.id)
  })

  test('is bridged for Mistral, which gets no foreign field', async () => {
    const body = await (await connect(undefined, { provider: 'mistral' })).send({
      messages: [...step('1'), user('Hi')],
    })
    expect(rolesIn(body)).toEqual(['assistant', 'tool', 'assistant', 'user'])
    expect(Object.keys(body)).toEqual(['model', 'stream', 'messages', 'tools'])
  })

  test('gives DeepSeek the field it demands on a turn with calls', async () => {
    const { send } = await connect(undefined, { provider: 'deepseek' })
    expect((await send({ messages: step('1') })).messages[0].reasoning_content).toBe('')
  })

  test("holds a tool's files until the step's last result", async () => {
    const calls = ['1', '2'].map((id) => ({ id, name: 'lend', input: {} }))
    const results = calls.map(
      ({ id, name }): Message => ({ role: 'tool', callId: id, name, content: '', files: [IMAGE] }),
    )
    const body = await (await connect()).send({ messages: [{ role: 'assistant', content: '', calls }, ...results] })
    expect(rolesIn(body)).toEqual(['assistant', 'tool', 'tool', 'user'])
    expect(body.messages[3].content.map((part: any) => part.type)).toEqual(['text', 'image_url', 'text', 'image_url'])
  })

  test("carries a user's files", async () => {
    const pdf = { ...IMAGE, mediaType: 'application/pdf', name: 'a.pdf' }
    const csv = { ...IMAGE, mediaType: 'Text/CSV', data: Buffer.from('\ufeffa,b', 'utf16le').toString('base64') }
    const { messages } = await (await connect()).send({ messages: [{ role: 'user', content: [IMAGE, pdf, csv] }] })
    expect(messages[0].content).toEqual([
      { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } },
      { type: 'file', file: { filename: 'a.pdf', file_data: 'data:application/pdf;base64,AAAA' } },
      { type: 'text', text: 'File (text/csv):\na,b' },
    ])
  })

  test('loses half surrogate pairs and nothing else', async () => {
    const { messages } = await (await connect()).send({ messages: [user('\ud83d 🙂 \\ud83d "\0')] })
    expect(messages[0].content).toBe('\ufffd 🙂 \\ud83d "\0')
  })

  test('is the same from the cache as afresh, when it grows, forks, shrinks or changes', async () => {
    const [a, b, c] = [user('a'), step('1', 'x', 'openai-compatible:m', { files: [IMAGE] }), user('书'.repeat(5000))]
    const { send } = await connect()
    for (const messages of [[a], [a, ...b], [a, ...b], [a, ...b, c], [a, c], [a], [c, ...b], [a, ...b, c]]) {
      const instructions = messages.length % 2 ? 'Be brief' : undefined
      const fresh = await (await connect()).send({ instructions, messages })
      expect(await send({ instructions, messages })).toEqual(fresh)
    }
  })
})

describe('tools', () => {
  test('beyond the limit are refused before anything is sent', async () => {
    const tools = toolsNamed(...Array.from({ length: 129 }, (_, at) => `t${at}`))
    const { ask, requests } = await connect()
    await expect(ask({ tools })).rejects.toThrow(/129 tools.*128/)
    expect(requests).toEqual([])
    expect((await (await connect(undefined, { maxTools: 200 })).send({ tools })).tools).toHaveLength(129)
  })

  test('can be forced, or the refusal says why not', async () => {
    const force = async (settings: object, name = 'a.b') =>
      (await connect(undefined, settings)).send({ tools: toolsNamed('a.b'), toolChoice: { name } })
    const body = await force({ provider: 'deepseek', providerOptions: { thinking: { type: 'disabled' } } })
    expect(body.tool_choice).toEqual({ type: 'function', function: { name: namesIn(body)[0] } })
    await expect(force({ provider: 'deepseek' })).rejects.toThrow(/while it thinks/)
    await expect(force({ provider: 'zhipu' })).rejects.toThrow(/cannot be made/)
    await expect(force({}, 'absent')).rejects.toThrow(/not on offer/)
  })

  test("are withheld where 'none' is not honoured", async () => {
    expect((await (await connect()).send({ toolChoice: 'none' })).tool_choice).toBe('none')
    const body = await (await connect(undefined, { provider: 'ollama' })).send({ toolChoice: 'none' })
    expect([body.tools, body.tool_choice]).toEqual([undefined, undefined])
  })

  test('go with a response format only where that is safe', async () => {
    const request = { outputSchema: { type: 'object' } }
    expect((await (await connect(undefined, { provider: 'openai' })).send(request)).response_format.type).toBe(
      'json_schema',
    )
    expect((await (await connect()).send(request)).response_format).toBeUndefined()
  })
})

describe('schemas', () => {
  test('get a plain object at the root, and items for arrays', () => {
    const branch = (kind: string, extra: string) => ({
      properties: { kind: { const: kind }, [extra]: { type: 'array' } },
      required: ['kind', extra],
    })
    const list = { type: 'array', items: { description: 'Any JSON value' } }
    expect(simplifySchema({ $schema: 'x', oneOf: [branch('a', '$schema'), branch('b', 'not')] }, 'full')).toEqual({
      type: 'object',
      properties: { kind: { anyOf: [{ const: 'a' }, { const: 'b' }] }, $schema: list, not: list },
      required: ['kind'],
    })
  })

  test('follow a reference that is escaped as in a URL', () => {
    const properties = { a: { $ref: '#/$defs/%E4%B9%A6~1x' }, b: { $ref: '#/$defs/100%' } }
    const $defs = { '书/x': { type: 'string' }, '100%': { type: 'number' } }
    expect(simplifySchema({ properties, $defs }, 'subset').properties).toEqual({ a: $defs['书/x'], b: $defs['100%'] })
  })

  test('lose references and rare keywords in the subset, even when they recur', () => {
    const node = { type: 'object', properties: { next: { $ref: '#/$defs/node' }, v: { const: 1, multipleOf: 1 } } }
    expect(simplifySchema({ properties: { head: { $ref: '#/$defs/node' } }, $defs: { node } }, 'subset')).toEqual({
      type: 'object',
      properties: { head: { type: 'object', properties: { next: { type: 'object' }, v: { enum: [1] } } } },
    })
  })
})
