import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock'
import { createAnthropic } from '@ai-sdk/anthropic'
import { describe, expect, test } from 'vitest'
import { react, searchableToolset } from '../../../src/index.js'
import { digest } from '../../../src/support/digest.js'
import { testAgent } from '../../support/agents.js'
import { serve } from '../server.js'
import { KEY, type Line, SERVICES } from './services.js'

const STALE = 'Invalid `signature` in `thinking` block. The block is bound to a different conversation.'
const weather = { description: 'weather forecast', inputSchema: { type: 'object' }, execute: () => 'rain' }
const CALL: Line = [{ tool: 0, input: { query: 'weather' } }]

const signaturesIn = (value: unknown) => [...JSON.stringify(value).matchAll(/"signature":"(\w+)"/g)].map(([, it]) => it)

/** Signs each thinking block with all that came before it, and refuses a block whose signature no longer fits. */
async function claude(provider: string, name: string, ...lines: Line[]) {
  const refused: unknown[] = []
  let answered = 0
  const { origin, requests } = await serve((response) => {
    const { system, tools, toolConfig, messages } = requests.at(-1)!.body
    const withoutMarks = (key: string, value: any) =>
      key === 'cache_control' ? undefined : Array.isArray(value) ? value.filter((it) => !it?.cachePoint) : value
    const sign = (end: number) =>
      digest(JSON.stringify([system, tools, toolConfig?.tools, messages.slice(0, end)], withoutMarks))
    if (messages.some((message: any, at: number) => signaturesIn(message).some((it) => it !== sign(at)))) {
      refused.push(messages)
      return response.writeHead(400).end(JSON.stringify({ message: STALE, error: { type: 'x', message: STALE } }))
    }
    const names = (tools ?? toolConfig?.tools ?? []).map((tool: any) => (tool.toolSpec ?? tool).name)
    const { answer } = SERVICES[provider === 'bedrock' ? provider : 'anthropic']!
    response.end(answer(lines[answered++] ?? 'ok', names, sign(messages.length)))
  })
  return { requests, refused, model: { provider, name, baseURL: origin, apiKey: KEY, maxRetries: 0 } }
}

async function talk(options: any, turns = 3) {
  const agent = testAgent(options)
  for (let turn = 0; turn < turns; turn++)
    expect((await agent.generate('Weather? '.repeat(200), { threadId: 't' })).error).toBeUndefined()
}

const daily = () => {
  let day = 0
  return () => `Day ${day++}`
}

describe.each<[string, string, string, any?]>([
  ['anthropic', 'by name', 'claude-sonnet-5-5'],
  ['vertex', 'by name', 'claude-opus-5-5@default'],
  ['bedrock', 'by name', 'global.anthropic.claude-fable-5-1'],
  ['anthropic', 'as an object', 'claude-opus-6', createAnthropic],
  ['bedrock', 'as an object', 'us.anthropic.claude-sonnet-5-5', createAmazonBedrock],
])('Claude from %s %s', (provider, _, name, create) => {
  async function start(settings: object, ...lines: Line[]) {
    const { model, ...seen } = await claude(provider, name, ...lines)
    const { baseURL, apiKey } = model
    const given = create ? { model: create({ baseURL, apiKey, region: 'here' })(name), maxRetries: 0 } : model
    return { ...seen, model: { ...given, ...settings } }
  }

  test.each<[string, () => object, Line]>([
    ['tool search', () => ({ toolsets: [searchableToolset({ weather })] }), CALL],
    ['ReAct', () => ({ tools: { weather }, strategy: react() }), 'ok'],
    ['changing instructions', () => ({ tools: { weather }, instructions: daily() }), CALL],
    ['a summary', () => ({ tools: { weather }, contextWindow: 1000 }), CALL],
  ])('is never sent stale thinking after %s', async (_, options, first) => {
    const { model, refused, requests } = await start({}, first)
    await talk({ model, ...options() }, 4)
    expect(refused).toEqual([])
    expect(JSON.stringify(requests)).not.toMatch(/"thinking":\{|toolyard/)
  })

  test('gets all its thinking back while the history only grows', async () => {
    const { model, refused, requests } = await start({ promptCaching: true }, CALL)
    await talk({ model, tools: { weather }, instructions: 'Be brief' })
    expect([refused, requests.map(({ body }) => signaturesIn(body).length)]).toEqual([[], [0, 1, 2, 3]])
  })

  test('is sent no sampling settings, and is asked in words for a forced call', async () => {
    const { model, requests } = await start({ temperature: 0.25, topP: 0.75 }, CALL)
    await talk({ model, tools: { weather }, toolChoice: { name: 'weather' } }, 1)
    const sent = JSON.stringify(requests[0]!.body)
    expect(sent).toContain('You must call the tool weather')
    expect(sent).not.toMatch(/0\.25|0\.75|"type":"(tool|any)"|"(tool|any)":\{/)
    const run = await testAgent({ model, tools: { weather }, toolChoice: 'required' }).generate('go')
    expect(run.error?.message).toContain('did not make the call')
  })

  test('is told in words of an image above its size limit', async () => {
    const { model, requests } = await start({})
    const data = Buffer.concat([Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'), Buffer.alloc(4_000_000)])
    await testAgent({ model }).generate({ role: 'user', content: [{ type: 'image', data, name: 'garden.png' }] })
    expect(JSON.stringify(requests[0]!.body.messages)).toMatch(/^.{0,100}garden.png is too large.{0,100}$/)
  })
})

test('under an unknown name, thinking is refused only once', async () => {
  const { model, refused } = await claude('bedrock', 'arn:aws:bedrock:here:1:application-inference-profile/a')
  const days = ['Monday', 'Tuesday', 'Tuesday', 'Tuesday']
  await talk({ model, instructions: () => days.shift() }, 4)
  expect(refused).toHaveLength(1)
})

test('changed instructions leave the thinking in for an older model', async () => {
  const { model, requests } = await claude('anthropic', 'claude-opus-4-5-20251101')
  const agent = testAgent({ model, instructions: daily() })
  for (const say of ['Hi', 'Again']) await agent.generate(say, { threadId: 't' })
  expect(signaturesIn(requests[1]!.body)).toHaveLength(1)
})
