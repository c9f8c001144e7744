import { describe, expect, test } from 'vitest'
import type { Message } from '../../src/core/messages.js'
import { createAgent } from '../../src/index.js'
import type { ModelSettings } from '../../src/models/resolve.js'
import { needForResponses } from '../../src/models/responses/choose-api.js'
import { testAgent } from '../support/agents.js'
import { connect, DONE, event, say, serve } from './server.js'

const USE_RESPONSES = 'Function tools are not supported in /v1/chat/completions. Use /v1/responses.'
const thought = (id: string, ...texts: string[]) => ({
  type: 'reasoning',
  id,
  summary: texts.map((text) => ({ type: 'summary_text', text })),
  encrypted_content: `sealed-${id}`,
})
const said = (text: string) => ({
  type: 'message',
  id: 'msg_1',
  role: 'assistant',
  status: 'completed',
  phase: 'commentary',
  content: [{ type: 'output_text', text, annotations: [] }],
})
const called = (id: string, name: string, args: unknown) => ({
  type: 'function_call',
  id: `fc_${id}`,
  call_id: id,
  name,
  arguments: args,
})
const whole = (output: object[], more = {}) => JSON.stringify({ status: 'completed', error: null, output, ...more })

function streamed(output: any[], more = {}, last = 'completed') {
  const events = output.flatMap((item, output_index) => {
    const deltas = (type: string, text: string) => [...text].map((delta) => ({ type: `response.${type}.delta`, delta }))
    const summary = item.summary?.flatMap(({ text }: any, summary_index: number) => [
      { type: 'response.reasoning_summary_part.added', summary_index },
      ...deltas('reasoning_summary_text', text),
    ])
    return [
      {
        type: 'response.output_item.added',
        item: { ...item, arguments: '', content: [], encrypted_content: 'partial' },
      },
      ...(summary ??
        (item.content
          ? deltas('output_text', item.content[0].text)
          : deltas('function_call_arguments', item.arguments))),
      { type: 'response.output_item.done', item },
    ].map((each) => ({ ...each, output_index }))
  })
  return [...events, { type: `response.${last}`, response: { output, ...more } }].map(event).join('')
}

type Answer = string | [status: number, message: string]

/** Refuses chat completions, and gives the answers in turn, the last one for ever. */
function responsesOnly(...answers: Answer[]) {
  return (response: any, request: any) => {
    const next = () => (answers.length > 1 ? answers.shift() : answers[0]) as Answer
    const answer: Answer = request.url.includes('/responses') ? next() : [400, USE_RESPONSES]
    if (typeof answer === 'string') response.end(answer)
    else response.writeHead(answer[0]).end(JSON.stringify({ error: { message: answer[1] } }))
  }
}

const FINE = whole([said('ok')])
const open = (answers: Answer[], settings: Partial<ModelSettings> = {}) =>
  connect(responsesOnly(...answers), { provider: 'openai', ...settings })
const replyTo = async (answer: Answer) => (await open([answer])).ask()
const OUTPUT = [
  thought('rs_1', 'One.', 'Two.'),
  said('Looking.'),
  called('a', 'find_book', '{"n":1}'),
  thought('rs_2', 'Three.'),
  called('b', 'lend', '{}'),
]

describe.each([
  ['streamed', streamed],
  ['whole', whole],
])('a %s response', (_, write) => {
  test('gives text, reasoning, calls and usage, and deltas that add up to them', async () => {
    const usage = {
      input_tokens: 9,
      output_tokens: 5,
      input_tokens_details: { cached_tokens: 4 },
      output_tokens_details: { reasoning_tokens: 3 },
    }
    const { ask, deltas } = await open([write(OUTPUT, { usage })])
    const reply = await ask()
    expect(reply).toMatchObject({
      text: 'Looking.',
      reasoning: 'One.\n\nTwo.\n\nThree.',
      calls: [
        { wireId: 'a', name: 'find_book', input: { n: 1 } },
        { wireId: 'b', name: 'lend', input: {} },
      ],
      usage: { inputTokens: 9, outputTokens: 5, cachedTokens: 4, reasoningTokens: 3 },
    })
    expect(reply.warnings).toBeUndefined()
    const sum = (type: string) => deltas.map((delta) => (delta.type === type ? delta.text : '')).join('')
    expect(['text', 'reasoning', 'call'].map(sum)).toEqual([reply.text, reply.reasoning, '{"n":1}{}'])
  })

  test('goes back as it came, with the results after it', async () => {
    const { origin, requests } = await serve(responsesOnly(write(OUTPUT), FINE))
    const tool = { inputSchema: { type: 'object' }, execute: () => 'done' }
    const agent = createAgent({
      model: { provider: 'openai', name: 'm', baseURL: origin, apiKey: 'k' },
      tools: { find_book: tool, lend: tool },
    })
    expect(await agent.generate('go')).toMatchObject({ status: 'done', text: 'ok' })
    await agent.close()
    expect(requests.map(({ url }) => url)).toEqual(['/chat/completions', '/responses', '/responses'])
    const results = ['a', 'b'].map((call_id) => ({ type: 'function_call_output', call_id, output: 'done' }))
    expect(requests[2]?.body.input.slice(-8)).toEqual([{ role: 'user', content: 'go' }, ...OUTPUT, ...results])
  })
})

describe('a response that is not complete', () => {
  const cut = (reason: string, output: object[]) => streamed(output, { incomplete_details: { reason } }, 'incomplete')

  test('is marked, and its cut call does not run', async () => {
    const reply = await replyTo(cut('max_output_tokens', [called('a', 'lend', '{"n":1}'), called('b', 'lend', '')]))
    expect(reply).toMatchObject({ truncated: true, calls: [{ input: { n: 1 } }, { malformed: {} }] })
    expect((await replyTo(cut('steered', [said('So')]))).warnings).toEqual([expect.stringContaining('steered')])
  })

  test.each<[Answer, object]>([
    [cut('content_filter', []), { code: 'filtered' }],
    [
      streamed([], { error: { code: 'server_error', message: 'Oops' } }, 'failed'),
      { code: 'unavailable', retryable: true },
    ],
    [
      whole([], { status: 'failed', error: { code: 'invalid_image', message: 'No' } }),
      { code: 'bad-request', providerStatus: 400 },
    ],
    [event({ type: 'error', code: 'rate_limit_exceeded', message: 'Wait' }), { code: 'rate-limit' }],
    [event({ type: 'response.output_text.delta', delta: 'So' }) + DONE, { code: 'bad-reply' }],
    [[401, 'Not sk-very-secret'], { code: 'auth', message: expect.not.stringContaining('sk-very-secret') }],
  ])('fails (%#)', async (answer, failure) => {
    await expect(replyTo(answer)).rejects.toMatchObject(failure)
  })
})

test("a model's refusal is its answer", async () => {
  expect((await replyTo(whole([{ type: 'message', content: [{ type: 'refusal', refusal: 'No.' }] }]))).text).toBe('No.')
})

test('a long number in arguments that come as an object is never rounded, on either protocol', async () => {
  const long = (body: string) => body.replace('"LONG"', '{"id":100000000000000000001}')
  const chat = await connect(
    long(event({ choices: [{ delta: { tool_calls: [{ function: { name: 'lend', arguments: 'LONG' } }] } }] })) + DONE,
  )
  for (const { calls } of [await chat.ask(), await replyTo(long(whole([called('a', 'lend', 'LONG')])))]) {
    expect(calls[0]?.malformed?.problem).toContain('too long to keep exactly')
  }
})

describe('a request', () => {
  test('has the options of chat completions under their new names', async () => {
    const providerOptions = { reasoning_effort: 'high', verbosity: 'low', seed: 1, user: 'u' }
    const { send } = await open([FINE], { maxOutputTokens: 99, providerOptions })
    const tools = [{ name: 'todo.add', description: 'Adds', inputSchema: { type: 'object' } }]
    const body = await send({
      tools,
      instructions: 'Be brief',
      toolChoice: { name: 'todo.add' },
      outputSchema: { type: 'object' },
    })
    const name = expect.stringMatching(/^todo_add_\w+$/)
    const schema = expect.objectContaining({ type: 'object' })
    expect(body).toEqual({
      model: 'm',
      stream: true,
      store: false,
      include: ['reasoning.encrypted_content'],
      max_output_tokens: 99,
      user: 'u',
      reasoning: { effort: 'high', summary: 'auto' },
      text: { verbosity: 'low', format: { type: 'json_schema', name: 'answer', schema, strict: false } },
      input: [
        { role: 'system', content: 'Be brief' },
        { role: 'user', content: 'go' },
      ],
      tools: [{ type: 'function', name, description: 'Adds', parameters: schema, strict: false }],
      tool_choice: { type: 'function', name },
    })
  })

  test('carries images and documents, and describes audio', async () => {
    const content = ['image/png', 'application/pdf', 'audio/wav'].map((mediaType) => ({
      type: 'file' as const,
      mediaType,
      data: 'AAAA',
    }))
    const { input } = await (await open([FINE])).send({ messages: [{ role: 'user', content }] })
    expect(input[0].content).toEqual([
      { type: 'input_image', image_url: 'data:image/png;base64,AAAA', detail: 'auto' },
      { type: 'input_file', filename: 'file.pdf', file_data: 'data:application/pdf;base64,AAAA' },
      { type: 'input_text', text: expect.stringContaining('audio/wav') },
    ])
  })

  const history = (model: string, echo: any): Message[] => [
    { role: 'assistant', content: '', model, echo, calls: [{ id: 'c', wireId: 'a', name: 'lend', input: {} }] },
    { role: 'tool', callId: 'c', name: 'lend', content: 'done' },
  ]
  const ECHO = { items: [thought('rs_1'), { type: 'function_call', id: 'fc_a' }] }
  const PLAIN = [
    { type: 'function_call', call_id: 'a', name: 'lend', arguments: '{}' },
    { type: 'function_call_output', call_id: 'a', output: 'done' },
  ]

  test.each([
    ['chat completions', 'openai:m', { field: 'reasoning' }],
    ['another model', 'openai:other', ECHO],
    ['a reply whose calls were changed', 'openai:m', { items: [thought('rs_1')] }],
  ])('has plain items for a turn from %s', async (_, model, echo) => {
    expect((await (await open([FINE])).send({ messages: history(model, echo) })).input).toEqual(PLAIN)
  })

  test('to chat completions has nothing of a turn that came as items', async () => {
    const body = await (await connect(undefined, { provider: 'openai' })).send({
      messages: history('openai:other', ECHO),
    })
    expect(Object.keys(body.messages[0])).toEqual(['role', 'content', 'tool_calls'])
  })

  test('goes on without summaries that the provider refuses', async () => {
    const { send, requests } = await open([[400, 'Be verified to generate reasoning summaries.'], FINE])
    for (const count of [3, 4]) expect([(await send()).reasoning, requests.length]).toEqual([undefined, count])
  })

  test('has no sampling settings for a model that refuses them while it reasons', async () => {
    const settings = { name: 'gpt-5.6-luna', temperature: 0, topP: 1 }
    const { send, requests } = await open([FINE], settings)
    await send()
    expect(JSON.stringify(requests)).not.toMatch(/temperature|top_p/)
    const plain = await connect(undefined, { ...settings, providerOptions: { reasoning_effort: 'none' } })
    expect(await plain.send()).toMatchObject({ temperature: 0, top_p: 1 })
  })

  test('goes straight to the Responses API in a thread whose last reply came from there', async () => {
    const { send, requests } = await open([FINE])
    expect((await send({ messages: history('openai:m', ECHO), tools: [] })).input[0]).toEqual(thought('rs_1'))
    expect(requests).toHaveLength(1)
  })
})

describe('a thread', () => {
  const tools = { lend: { inputSchema: { type: 'object', properties: { n: { minimum: 1 } } }, execute: () => 'done' } }
  async function start(answer: Parameters<typeof serve>[0], name = 'm') {
    const { origin, requests } = await serve(answer)
    const agent = testAgent({ model: { provider: 'openai', name, baseURL: origin, apiKey: 'k' }, tools })
    return { requests, generate: (input: any = 'go') => agent.generate(input, { threadId: 't' }) }
  }

  test.each<[number, string]>([
    [400, 'The encrypted content for item rs_1 could not be verified.'],
    [400, "Item 'fc_a' of type 'function_call' was provided without its required 'reasoning' item: 'rs_1'."],
    [404, "Item with id 'rs_1' not found. Items are not persisted when `store` is set to false."],
  ])('goes on without reasoning that is refused with %s %s', async (...refusal) => {
    const first = whole([thought('rs_1'), called('a', 'lend', '{}')])
    const { generate, requests } = await start(responsesOnly(first, refusal, FINE))
    expect(await generate()).toMatchObject({ text: 'ok', warnings: [{ code: 'request-simplified' }] })
    await generate()
    expect(requests.map(({ body }) => JSON.stringify(body).includes('rs_1'))).toEqual([
      false,
      false,
      true,
      false,
      false,
    ])
  })

  test.each<[string, string, Answer[]]>([
    ['after a pointer', 'm', [[400, 'No']]],
    [
      'after refused summaries',
      'm',
      [
        [400, 'No reasoning summaries'],
        [400, 'No'],
      ],
    ],
    ['in unknown words', 'gpt-6-luna', []],
  ])('makes at most five extra requests when it is always refused %s', async (_, name, answers) => {
    const refuse = answers.length ? responsesOnly(...answers) : (response: any) => response.writeHead(400).end('No')
    const { generate, requests } = await start(refuse, name)
    const image = (name: string) => ({ type: 'file', mediaType: 'image/png', data: 'AAAA', name })
    const said = [
      { role: 'user', content: 'Hi' },
      { role: 'user', content: [image('a'), image('b')] },
    ]
    expect((await generate(said)).status).toBe('failed')
    expect(requests.length).toBeGreaterThan(3)
    expect(requests.length).toBeLessThanOrEqual(6)
  })
})

describe('the choice of protocol', () => {
  test.each([
    ['', undefined, '/openai/v1/responses', 'm'],
    ['', '2025-04-01-preview', '/openai/responses?api-version=2025-04-01-preview', 'm'],
    ['/openai/deployments/prod', '2024-10-21', '/openai/v1/responses', 'prod'],
  ])('on Azure at "%s" with version %s leads to %s', async (path, apiVersion, url, model) => {
    const { origin, requests } = await serve(responsesOnly(FINE))
    await (await connect('', { provider: 'azure', baseURL: origin + path, apiVersion })).ask()
    expect(requests[1]).toMatchObject({ url, body: { model }, headers: { 'api-key': 'sk-very-secret' } })
  })

  test.each<[string, string, number, string]>([
    ['openai', 'gpt-6-luna', 400, 'Upstream request failed'],
    ['openai-compatible', 'openai/gpt-6-luna', 422, '请求无效'],
    ['openai', 'm', 404, 'Cannot POST'],
    ['azure', 'prod', 400, 'The requested operation is unsupported.'],
    ['azure', 'prod', 400, '设置 reasoning_effort 时不能使用工具'],
    ['azure', 'prod', 500, '请改用Responses接口'],
  ])('for %s:%s is the Responses API after %s %s', async (provider, name, status, words) => {
    const { ask, requests } = await connect(
      (response, { url }) => (url?.endsWith('/responses') ? response.end(FINE) : response.writeHead(status).end(words)),
      { provider, name },
    )
    for (const count of [2, 3]) expect([(await ask()).text, requests.length]).toEqual(['ok', count])
  })

  test.each([400, 403, 404, 502])('stays open to chat completions when /responses answers %s', async (status) => {
    const { ask, requests } = await connect(
      (response, { url }) => {
        if (url?.endsWith('/responses')) response.writeHead(status).end('No such route')
        else if (requests.at(-1)?.body.tools) response.writeHead(400).end(USE_RESPONSES)
        else response.end(say('ok') + DONE)
      },
      { provider: 'openai' },
    )
    for (const _ of [1, 2]) await expect(ask()).rejects.toThrow(/Function tools.*No such route/)
    expect((await ask({ tools: [] })).text).toBe('ok')
  })

  test('stays with a gateway that takes chat completions', async () => {
    const { ask, requests } = await connect(say('ok') + DONE, { provider: 'openai', name: 'gpt-6-astra' })
    await ask()
    expect(requests.map(({ url }) => url)).toEqual(['/chat/completions'])
  })

  test('reports both refusals where there is no Responses API, and starts again with chat', async () => {
    const { ask, requests } = await open([[404, 'No such route']])
    for (const _ of [1, 2]) await expect(ask()).rejects.toThrow(/Function tools.*No such route/)
    expect(requests[2]?.url).toBe('/chat/completions')
  })

  test.each([
    ['https://api.openai.com', 'gpt-6.2-sol', 'certain'],
    ['https://mine.openai.azure.com', 'gpt-5.6-luna', 'certain'],
    ['https://mine.openai.azure.com', 'gpt-35-turbo', 'unknown'],
    ['https://api.openai.com', 'gpt-5.5', 'unknown'],
    ['https://gateway.example', 'gpt-6.2-sol', 'likely'],
  ])('at %s for %s has a need that is %s', (origin, name, need) => {
    expect(needForResponses(origin, { name })).toBe(need)
  })
})
