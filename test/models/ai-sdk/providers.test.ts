import { createAnthropic } from '@ai-sdk/anthropic'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { resolveModel } from '../../../src/models/resolve.js'
import { connect, event, serve, TOOLS } from '../server.js'
import { geminiReply, KEY, SERVICES, service } from './services.js'

vi.setConfig({ testTimeout: 30_000 })
afterEach(() => vi.unstubAllEnvs())

const ask = (option: any, request: object = {}) =>
  resolveModel(option).respond(
    { messages: [{ role: 'user', content: 'go' }], tools: TOOLS, ...request },
    { abortSignal: new AbortController().signal, onDelta() {} },
  )
const native = (name: string, id = `google.${name}`) => ({ name, description: '', inputSchema: {}, native: { id } })
const PICTURE = { type: 'file', mediaType: 'image/png', data: 'cGljdHVyZQ==' }
const HISTORY = [
  { role: 'assistant', content: 'Earlier, in short' },
  {
    role: 'user',
    content: [
      { type: 'text', text: 'half \ud83d' },
      { type: 'file', mediaType: 'application/zip', data: 'AA==' },
    ],
  },
  {
    role: 'assistant',
    content: '',
    model: 'other:m',
    calls: [{ id: 'c', wireId: 'a b', name: 'old.tool', input: {} }],
  },
  { role: 'tool', callId: 'c', name: 'old.tool', content: ' ', files: [PICTURE] },
  { role: 'system', content: 'Mind the time' },
  { role: 'assistant', content: '' },
]

describe.each(Object.keys(SERVICES))('%s', (provider) => {
  const { name, answer } = SERVICES[provider]!

  test.each([{ tools: [] }, { toolChoice: 'none' }])('takes an awkward history with %j', async (request) => {
    const { model, requests } = await service(provider, '<think>so</think>ok')
    expect((await ask(model, { messages: HISTORY, ...request })).text).toBe('ok')
    const sent = JSON.stringify(requests[0]!.body)
    for (const piece of ['Mind the time', PICTURE.data, 'cannot read', 'half \ufffd', '(the files follow)'])
      expect(sent).toContain(piece)
  })

  test('a stream that ends early is a failure', async () => {
    const whole = answer([{ tool: 0, input: {} }], ['lend'])
    const cut =
      typeof whole === 'string'
        ? whole.replace(',"finishReason":"STOP"', '').replace(/data: .*(message_stop|response.completed).*/, '')
        : whole.subarray(0, -20)
    const { ask } = await connect((response) => response.end(cut), { provider, name })
    await expect(ask()).rejects.toMatchObject({ retryable: true })
  })

  test('a refusal keeps its words and its delay, and loses the key', async () => {
    const { ask } = await connect(
      (response) => response.writeHead(429, { 'retry-after': '2' }).end('{"message":"Slow, sk-very-secret"}'),
      { provider, name },
    )
    await expect(ask()).rejects.toMatchObject({
      code: 'rate-limit',
      retryable: true,
      retryAfterMs: 2000,
      message: expect.stringContaining('Slow, [redacted]'),
    })
  })

  test.each([400, 413, 500])('a refusal with status %i carries that status', async (status) => {
    const { ask } = await connect((response) => response.writeHead(status).end('不行'), { provider, name })
    await expect(ask()).rejects.toMatchObject({ providerStatus: status, message: expect.stringContaining('不行') })
  })

  test('a silent server meets our time limit', async () => {
    const { ask } = await connect(() => {}, { provider, name, firstByteTimeoutMs: 50 })
    await expect(ask()).rejects.toMatchObject({ code: 'timeout', retryable: true })
  })

  test("another provider's tool is refused before anything is sent", async () => {
    const { model, requests } = await service(provider, 'ok')
    await expect(ask(model, { tools: [native('x', 'xai.x_search')] })).rejects.toThrow(/xai.x_search.*another provider/)
    expect(requests).toEqual([])
  })
})

test.each([
  ['anthropic', 'ANTHROPIC_API_KEY'],
  ['openai-responses', 'OPENAI_API_KEY'],
  ['google', 'GOOGLE_GENERATIVE_AI_API_KEY GEMINI_API_KEY'],
  ['vertex', 'GOOGLE_VERTEX_API_KEY GOOGLE_VERTEX_PROJECT'],
  ['bedrock', 'AWS_BEARER_TOKEN_BEDROCK AWS_ACCESS_KEY_ID'],
])('%s without a key names %s', (provider, variables) => {
  for (const variable of variables.split(' ')) vi.stubEnv(variable, '')
  expect(() => resolveModel(`${provider}:m`)).toThrow(new RegExp(variables.replace(' ', '.*')))
})

test.each([
  'prompt is too long: 210000 tokens > 200000 maximum',
  'The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).',
  'Input is too long for requested model.',
])('"%s" is a full context', async (message) => {
  const { ask } = await connect((response) => response.writeHead(400).end(JSON.stringify({ message })), {
    provider: 'google',
  })
  await expect(ask()).rejects.toMatchObject({ code: 'context-length' })
})

test('an error inside a stream fails the attempt', async () => {
  const { ask } = await connect(event({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }), {
    provider: 'anthropic',
  })
  await expect(ask()).rejects.toMatchObject({
    code: 'unavailable',
    retryable: true,
    message: expect.stringContaining('Overloaded'),
  })
})

test('a whole reply that was cut runs all but its last call', async () => {
  const use = (id: string) => ({ type: 'tool_use', id, name: 'lend', input: { id } })
  const body = {
    type: 'message',
    content: [use('a'), use('b')],
    stop_reason: 'max_tokens',
    usage: { input_tokens: 1, output_tokens: 2 },
  }
  const { ask } = await connect(JSON.stringify(body), { provider: 'anthropic', stream: false })
  expect(await ask()).toMatchObject({
    truncated: true,
    usage: { inputTokens: 1, outputTokens: 2 },
    calls: [{ input: { id: 'a' } }, { input: {}, malformed: { problem: expect.stringContaining('token limit') } }],
  })
})

test.each([
  ['anthropic', /"cache_control":\{"type":"ephemeral","ttl":"1h"\}/g, 3],
  ['bedrock', /"cachePoint":\{"type":"default","ttl":"1h"\}/g, 2],
])('promptCaching marks a request to %s', async (provider, mark, count) => {
  const { model, requests } = await service(provider, 'ok')
  await ask({ ...model, promptCaching: '1h' }, { instructions: 'Be brief' })
  expect(JSON.stringify(requests[0]!.body).match(mark)).toHaveLength(count)
})

const THINKING = { thinking: { type: 'enabled', budgetTokens: 1024 } }

test.each([THINKING, { anthropic: THINKING }])(
  '%j passes through, and rules out a forced call',
  async (providerOptions) => {
    const { model, requests } = await service('anthropic', 'ok')
    await ask({ ...model, providerOptions })
    await ask(model, { toolChoice: { name: 'lend' } })
    expect(requests.map(({ body }) => body)).toMatchObject([
      { thinking: { budget_tokens: 1024 } },
      { tool_choice: { type: 'tool', name: 'lend' } },
    ])
    await expect(ask({ ...model, providerOptions }, { toolChoice: 'required' })).rejects.toThrow('while it thinks')
  },
)

test("Bedrock's calls under toolChoice 'none' never run", async () => {
  const { model } = await service('bedrock', [{ tool: 0, input: {} }])
  await expect(ask(model, { messages: HISTORY, toolChoice: 'none' })).rejects.toThrow('cannot enforce')
})

describe.each(['google', 'vertex'])("%s takes over another model's call", (provider) => {
  test.each([
    ['gemini-3-flash-preview', true],
    ['gemini-4-argon', true],
    ['gemini-flash-latest', true],
    ['gemini-2.5-pro', false],
  ])('%s gets the placeholder signature: %s', async (name, signed) => {
    const { send } = await connect(geminiReply([{ text: 'ok' }]), { provider, name })
    expect(JSON.stringify(await send({ messages: HISTORY })).includes('skip_thought_signature_validator')).toBe(signed)
  })
})

test('Gemini searches and runs code by itself', async () => {
  const parts = [
    { executableCode: { language: 'PYTHON', code: 'print(6*7)' } },
    { codeExecutionResult: { outcome: 'OUTCOME_OK', output: '42' } },
    { text: 'It is 42' },
  ]
  const groundingMetadata = {
    webSearchQueries: ['answer'],
    groundingChunks: [{ web: { uri: 'https://example.com/', title: 'Guide' } }],
  }
  const { ask, send, requests, model } = await connect(geminiReply(parts, { groundingMetadata }), {
    provider: 'google',
    name: 'gemini-2.5-flash',
  })
  const tools = [native('google_search'), native('code_execution')]
  const reply = await ask({ tools })
  expect(requests[0]!.body.tools).toEqual([{ googleSearch: {} }, { codeExecution: {} }])
  expect(reply).toMatchObject({
    calls: [],
    sources: [{ url: 'https://example.com/', title: 'Guide' }],
    providerCalls: [
      { name: 'google_search', input: { queries: ['answer'] } },
      { name: 'code_execution', input: { code: 'print(6*7)' }, output: { output: '42' } },
    ],
  })
  const next = await send({
    tools,
    messages: [{ role: 'assistant', content: reply.text, model: model.id, echo: reply.echo }],
  })
  expect(() => SERVICES.google!.check(next)).not.toThrow()
  expect(JSON.stringify(next)).toContain('print(6*7)')
  await expect(ask({ tools: [...tools, ...TOOLS] })).rejects.toThrow(/cannot honour.*combination/)
})

test("a package's own model object works, and its key stays out of errors", async () => {
  const { model } = await service('anthropic', 'ok')
  const at = (baseURL: string) => createAnthropic({ baseURL, apiKey: KEY })(model.name)
  expect(await ask(at(model.baseURL))).toMatchObject({ text: 'ok', reasoning: 'Hmm' })
  const { origin } = await serve((response) => response.writeHead(401).end(`{"error":{"message":"Who is ${KEY}?"}}`))
  await expect(ask(at(origin))).rejects.toMatchObject({
    code: 'auth',
    providerStatus: 401,
    message: expect.stringContaining('Who is [redacted]?'),
  })
})

test('the proxy variables are honoured', async () => {
  const [proxy, target] = [await serve(geminiReply([{ text: 'ok' }])), await serve()]
  for (const name of ['no_proxy', 'NO_PROXY']) vi.stubEnv(name, '')
  vi.stubEnv('http_proxy', proxy.origin)
  await ask({ provider: 'google', name: 'm', baseURL: target.origin, apiKey: KEY })
  expect([proxy.requests.length, target.requests.length]).toEqual([1, 0])
})

test('an enum that Gemini cannot take does not sink the request', async () => {
  const { model, requests } = await service('google', 'ok')
  const properties = {
    plain: { type: 'string', enum: ['a', 'b'] },
    mixed: { enum: ['a', 1] },
    nested: { const: { a: 1 } },
    nullable: { type: ['string', 'null'], enum: ['a', null] },
    bare: { enum: ['a', null] },
    whole: { type: 'integer', enum: [1, 2] },
  }
  await ask(model, { tools: [{ name: 't', description: 't', inputSchema: { properties } }] })
  const { parameters, parametersJsonSchema } = requests[0]!.body.tools[0].functionDeclarations[0]
  expect((parameters ?? parametersJsonSchema).properties.plain.enum).toEqual(['a', 'b'])
})
