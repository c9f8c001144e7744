import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { anyTool, testAgent } from '../support/agents.js'
import { call, connect, DONE, delta, finish, say, serve } from './server.js'

/** Says what is wrong with a request, if anything. */
type Rule = (body: any) => string | false

const turns = (body: any, role: string): any[] => body.messages.filter((message: any) => message.role === role)
const callsIn = (body: any): any[] => turns(body, 'assistant').flatMap((turn) => turn.tool_calls ?? [])
const callTurns = (body: any) => turns(body, 'assistant').filter((turn) => turn.tool_calls)

const ids =
  (pattern: RegExp): Rule =>
  (body) =>
    callsIn(body).some(({ id }) => !pattern.test(id)) && 'bad call id'
const without =
  (...fields: string[]): Rule =>
  (body) =>
    fields.find((field) => field in body) ?? false
const returns =
  (field: string, value: unknown): Rule =>
  (body) =>
    callTurns(body).some((turn) => JSON.stringify(turn[field]) !== JSON.stringify(value)) && `${field} must come back`
const turnFields =
  (...extra: string[]): Rule =>
  (body) =>
    body.messages
      .flatMap(Object.keys)
      .find((key: string) => !['role', 'content', 'tool_calls', 'tool_call_id', ...extra].includes(key))
const oneSystemTurn: Rule = (body) =>
  body.messages.slice(1).some(({ role }: any) => role === 'system') && 'late system turn'
const noUserAfterTool: Rule = ({ messages }) =>
  messages.some(({ role }: any, at: number) => role === 'user' && messages[at - 1]?.role === 'tool') &&
  'user after tool'
const alwaysReasons: Rule = (body) =>
  turns(body, 'assistant').some((turn) => typeof turn.reasoning_content !== 'string') && 'reasoning_content is missing'
const shortDescriptions: Rule = ({ tools }) =>
  tools.some((tool: any) => tool.function.description.length > 1024) && 'too long'

const EVERYWHERE: Rule[] = [
  ({ tools }) => tools.some((tool: any) => !/^[\w-]{1,64}$/.test(tool.function.name)) && 'bad tool name',
  ({ tools }) => tools.some((tool: any) => tool.function.parameters.type !== 'object') && 'the root is no object',
  ({ tools }) =>
    tools.some((tool: any) => tool.function.parameters.properties?.tags?.items === undefined) && 'no items',
  (body) => new Set(callsIn(body).map(({ id }) => id)).size < callsIn(body).length && 'repeated call id',
  (body) => callsIn(body).some((one) => one.type !== 'function' || !JSON.parse(one.function.arguments)) && 'bad call',
  ({ messages }) =>
    messages.some((turn: any, at: number) =>
      turn.tool_calls?.some(({ id }: any, n: number) => messages[at + n + 1]?.tool_call_id !== id),
    ) && 'a call lacks its result',
]

const THOUGHT = { reasoning_content: 'hm' }
const DETAILS = [{ type: 'reasoning.text', text: 'hm', signature: 'sig', index: 0 }]
const openai = [ids(/^.{1,40}$/), without('max_tokens'), turnFields()]

interface Server {
  provider?: string
  base?: string
  path?: string
  keyHeader?: [string, string]
  /** What it sends before its calls. */
  thinks?: object
  /** The index and id that it gives the nth call. */
  marks?: (n: number) => [number, string]
  rules: Rule[]
}

const SERVERS: Record<string, Server> = {
  OpenAI: { provider: 'openai', rules: openai },
  Azure: {
    provider: 'azure',
    base: '',
    path: '/openai/v1',
    keyHeader: ['api-key', 'dummy'],
    rules: [...openai, shortDescriptions],
  },
  DeepSeek: {
    provider: 'deepseek',
    base: '',
    thinks: THOUGHT,
    rules: [returns('reasoning_content', 'hm'), alwaysReasons],
  },
  ZhiPu: {
    provider: 'zhipu',
    base: '/api/paas/v4',
    thinks: THOUGHT,
    rules: [returns('reasoning_content', 'hm'), without('stream_options', 'max_completion_tokens', 'tool_choice')],
  },
  MiniMax: {
    provider: 'minimax',
    thinks: { content: '<think>hm</think>\n' },
    rules: [returns('content', '<think>hm</think>\n'), oneSystemTurn],
  },
  Mistral: {
    provider: 'mistral',
    marks: (n) => [0, `abcDEF12${n}`],
    rules: [
      ids(/^[a-z\d]{9}$/i),
      without('stream_options', 'max_completion_tokens'),
      turnFields(),
      noUserAfterTool,
      oneSystemTurn,
    ],
  },
  Ollama: {
    provider: 'ollama',
    thinks: { reasoning: 'hm' },
    marks: (n) => [0, `call_${n}`],
    rules: [without('tool_choice', 'max_completion_tokens'), oneSystemTurn],
  },
  vLLM: { thinks: { reasoning: 'hm' }, rules: [returns('reasoning', 'hm'), oneSystemTurn] },
  'llama.cpp': { thinks: THOUGHT, marks: (n) => [n, 'same'], rules: [oneSystemTurn] },
  Qwen: { base: '/compatible-mode/v1', thinks: THOUGHT, rules: [oneSystemTurn] },
  Groq: { base: '/openai/v1', thinks: { reasoning: 'hm' }, rules: [turnFields('reasoning')] },
  OpenRouter: {
    base: '/api/v1',
    thinks: { reasoning: 'hm', reasoning_details: DETAILS },
    rules: [returns('reasoning_details', DETAILS)],
  },
}

test.each(Object.entries(SERVERS))('%s: two steps of parallel calls, each across a restart', async (_, server) => {
  const { provider, base = '/v1', path = base, keyHeader = ['authorization', 'Bearer dummy'], thinks = {} } = server
  const { marks = (n: number): [number, string] => [n, `call_${n}`], rules } = server
  const { origin, requests } = await serve((response) => {
    const { url, headers, body } = requests.at(-1)!
    const broken =
      (url !== `${path}/chat/completions` && 'wrong path') ||
      (headers[keyHeader[0]] !== keyHeader[1] && 'wrong key') ||
      [...EVERYWHERE, ...rules].map((rule) => rule(body)).find(Boolean)
    if (broken) return response.writeHead(400).end(JSON.stringify({ error: { message: broken } }))
    const results = turns(body, 'tool').map(({ content }) => content)
    if (results.length === 4) return response.end(say(results.join()) + finish() + DONE)
    const calls = body.tools.map((tool: any, n: number) =>
      call(...marks(n), tool.function.name, `{"tags":[${results.length}]}`),
    )
    return response.end(delta(thinks) + calls.join('') + finish('tool_calls') + DONE)
  })
  const folder = mkdtempSync(join(tmpdir(), 'toolyard-presets-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  const fields = {
    description: 'long '.repeat(300),
    inputSchema: { type: 'object', properties: { tags: { type: 'array' } } },
  }
  const open = () =>
    testAgent({
      model: { provider, name: 'm', baseURL: origin + base, apiKey: 'dummy', maxOutputTokens: 99 },
      store: join(folder, 'runs.db'),
      instructions: 'Be brief.',
      tools: { 'shelf.find': anyTool({ ...fields, execute: ({ tags }) => `found ${tags}` }), 询问: anyTool(fields) },
    })

  let agent = open()
  const opening = [
    { role: 'user', content: 'hi' },
    { role: 'assistant', content: 'hello' },
    { role: 'system', content: 'It is Monday.' },
    { role: 'user', content: 'go' },
  ] as const
  let run = await agent.generate(opening, { threadId: 't' })
  for (const answer of ['yes', 'no']) {
    expect([run.error, run.status]).toEqual([undefined, 'waiting'])
    await agent.close()
    agent = open()
    await agent.resolve(run.pending[0]!.id, answer)
    run = await agent.wait('t')
  }
  expect(run).toMatchObject({ status: 'done', text: 'found 0,yes,found 2,no' })
  expect(requests).toHaveLength(3)
  expect(
    turns(requests[2]!.body, 'system')
      .map(({ content }) => content)
      .join('\n\n'),
  ).toBe('Be brief.\n\nIt is Monday.')
})

test('tool_stream goes only to the GLM models that have it', async () => {
  const sent = async (name: string) =>
    (await (await connect(undefined, { provider: 'zhipu', name })).send()).tool_stream
  const names = ['glm-4-flash', 'glm-4.5-air', 'glm-4.6', 'glm-5']
  expect(await Promise.all(names.map(sent))).toEqual([undefined, undefined, true, true])
})

test("a provider's own tool is refused before anything is sent", async () => {
  const { ask, requests } = await connect()
  const tools = [{ name: 'search', description: '', inputSchema: {}, native: { id: 'google.google_search' } }]
  await expect(ask({ tools })).rejects.toThrow(/tools\.search .*google\.google_search/)
  expect(requests).toEqual([])
})

test.each([
  ['gemini-3-flash-preview', 'other:model', undefined, 'skip_thought_signature_validator'],
  ['google/gemini-4-argon', undefined, undefined, 'skip_thought_signature_validator'],
  [
    'gemini-4-argon',
    'openai-compatible:gemini-4-argon',
    { extra_content: { google: { thought_signature: 's' } } },
    's',
  ],
  ['gemini-2.5-pro', 'other:model', undefined, undefined],
])('%s gets a step by %s with the signature that it needs', async (name, model, echo, signature) => {
  const calls = [
    { id: 'a', name: 'lend', input: {}, echo },
    { id: 'b', name: 'lend', input: {} },
  ]
  const body = await (await connect(undefined, { name })).send({
    messages: [{ role: 'assistant', content: '', model, calls }],
  })
  const sent = body.messages[0].tool_calls.map((call: any) => call.extra_content?.google.thought_signature)
  expect(sent).toEqual([signature, undefined])
})

test('a model that is known to take no images is told of them in words', async () => {
  const { send } = await connect(undefined, { provider: 'deepseek', name: 'deepseek-v4-pro' })
  const image = { type: 'file', mediaType: 'image/png', name: 'a.png', data: 'AAAA' } as const
  const { messages } = await send({ messages: [{ role: 'user', content: [{ type: 'text', text: 'See' }, image] }] })
  expect(messages[0].content).toMatch(/^See\n\[File a\.png \(image\/png\) is left out/)
})
