import { expect, test } from 'vitest'
import { resolveModel } from '../../../src/models/resolve.js'
import { TOOLS } from '../server.js'

const STOP = { type: 'finish', finishReason: { unified: 'stop' } }
const say = (delta: string) => ({ type: 'text-delta', id: 't', delta })

function connect(parts: object[], specificationVersion = 'v3', settings: object = {}) {
  const calls: any[] = []
  const doStream = async (call: object) => {
    calls.push(call)
    // It never closes, and ignores the signal.
    return { stream: new ReadableStream({ start: (stream) => void parts.map((part) => stream.enqueue(part)) }) }
  }
  const sdk = { specificationVersion, provider: 'acme', modelId: 'm', doStream, doGenerate: doStream }
  const model = resolveModel({ model: sdk, ...settings } as any)
  const ask = (messages: any[] = [{ role: 'user', content: 'go' }], signal = new AbortController().signal) =>
    model.respond({ messages, tools: TOOLS }, { abortSignal: signal, onDelta() {} })
  return { ask, calls }
}

test.each([
  ['v3', (data: unknown) => data],
  ['v4', (data: unknown) => ({ type: 'data', data })],
])('a %s model gets its reply back in order, files included', async (version, dataOf) => {
  const signed = { acme: { signature: 's' } }
  const ran = { toolCallId: 'p', toolName: 'browse' }
  const parts = [
    { type: 'reasoning-delta', id: 'r', delta: 'Hmm' },
    { type: 'reasoning-end', id: 'r', providerMetadata: signed },
    { type: 'tool-call', ...ran, input: '{"q":1}', providerExecuted: true },
    { type: 'tool-result', ...ran, result: ['page'] },
    say('Here'),
    { type: 'file', mediaType: 'image/png', data: dataOf(Buffer.from('hi')) },
    STOP,
  ]
  const { ask, calls } = connect(parts, version, { temperature: 0, providerOptions: { acme: { seed: 1 } } })
  const { text, reasoning, echo, files, providerCalls } = await ask()
  expect(files).toEqual([{ type: 'file', mediaType: 'image/png', data: 'aGk=' }])
  expect(providerCalls).toEqual([{ name: 'browse', input: { q: 1 }, output: ['page'] }])
  for (const model of ['acme:m', 'other:m'])
    await ask([
      { role: 'user', content: files },
      { role: 'assistant', content: text, reasoning, echo, model },
    ])
  const file = { type: 'file', mediaType: 'image/png', data: dataOf('aGk=') }
  expect(calls[1]).toMatchObject({ temperature: 0, providerOptions: { acme: { seed: 1 } } })
  expect(calls[1].prompt[0].content).toEqual([file])
  expect(calls[1].prompt[1].content).toEqual([
    { type: 'reasoning', text: 'Hmm', providerOptions: signed },
    { type: 'tool-call', ...ran, input: { q: 1 }, providerExecuted: true },
    { type: 'tool-result', ...ran, output: { type: 'json', value: ['page'] } },
    { type: 'text', text: 'Here' },
    file,
  ])
  expect(calls[2].prompt[1].content).toEqual([{ type: 'text', text: 'Here' }])
})

test('arguments that are broken or never confirmed do not run', async () => {
  const { ask } = connect([
    { type: 'tool-call', toolCallId: 'a', toolName: 'lend', input: '{"id":' },
    { type: 'tool-input-start', id: 'b', toolName: 'lend' },
    { type: 'tool-input-delta', id: 'b', delta: '{}' },
    STOP,
  ])
  expect((await ask()).calls).toMatchObject([{ malformed: { text: '{"id":' } }, { malformed: { text: '{}' } }])
})

test.each([
  ['timeout', [say('a')]],
  ['filtered', [{ type: 'finish', finishReason: { unified: 'content-filter', raw: 'refusal' } }]],
  ['too-large', Array(17).fill(say('x'.repeat(2 ** 20)))],
  ['too-large', Array(257).fill({ type: 'tool-call', toolCallId: 'a', toolName: 'lend', input: '{}' })],
])('a reply fails with %s', async (code, parts) => {
  await expect(connect(parts, 'v4', code === 'timeout' ? { idleTimeoutMs: 20 } : {}).ask()).rejects.toMatchObject({
    code,
  })
})

test('a model that ignores the signal is left behind', async () => {
  await expect(connect([]).ask(undefined, AbortSignal.timeout(10))).rejects.toMatchObject({ name: 'TimeoutError' })
})

test('the text protocol wraps a model object', async () => {
  const { ask, calls } = connect([say('Action: lend\nAction Input: {"id":1}'), STOP], 'v3', { toolProtocol: 'text' })
  expect((await ask()).calls).toMatchObject([{ name: 'lend', input: { id: 1 } }])
  expect(calls[0].tools).toBeUndefined()
})

test('an old specification, and an address beside a model object, are refused', () => {
  expect(() => connect([], 'v2')).toThrow(/version v2.*Upgrade/)
  expect(() => connect([], 'v3', { baseURL: 'x' })).toThrow('model.baseURL is not an option')
})

test('a text file saved as UTF-16 is read as text', async () => {
  const { ask, calls } = connect([say('ok'), STOP])
  const data = Buffer.from('\ufeff潮 tide', 'utf16le').toString('base64')
  await ask([{ role: 'user', content: [{ type: 'file', mediaType: 'text/plain', name: 'a.txt', data }] }])
  expect(calls[0].prompt[0].content).toEqual([{ type: 'text', text: 'File a.txt:\n潮 tide' }])
})

test.each([
  ['filtered', 'sensitive'],
  ['unavailable', 'network_error'],
  ['unavailable', 'insufficient_system_resource'],
])('a finish that the package does not know fails with %s: %s', async (code, raw) => {
  const { ask } = connect([say('Half'), { type: 'finish', finishReason: { unified: 'other', raw } }])
  await expect(ask()).rejects.toMatchObject({ code })
})
