import { describe, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { searchableToolset, toolset } from '../../src/index.js'
import { call, callThenEcho, outcomes, testAgent } from '../support/agents.js'
import { RUNS_CURRENT_MAJORS } from '../support/current-majors.js'

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC'
const inputSchema = z.object({})

describe.runIf(RUNS_CURRENT_MAJORS)('tools of AI SDK 7 (skipped before Node 22)', async () => {
  const { tool, zodSchema } = RUNS_CURRENT_MAJORS ? await import('ai-7') : ({} as any)
  const contextSchema = z.object({ city: z.string(), unit: z.string().default('C') })
  const weather = (more = {}) => ({
    ...tool({
      description: ({ context }) => `Weather in ${context.city}`,
      inputSchema,
      contextSchema,
      needsApproval: (_, { context }) => context.city === 'Mordor',
      async *execute(_, { context, toolCallId, messages, abortSignal }) {
        expect([toolCallId, messages.length, abortSignal.aborted]).toEqual([expect.any(String), 1, false])
        yield `${context.city} 9${context.unit}`
      },
    }),
    ...more,
  })

  test("the run's metadata is the context of description, needsApproval and execute", async () => {
    const model = callThenEcho(call('it', {}))
    const agent = testAgent({ model, tools: { it: weather() } })
    expect((await agent.generate('go', { metadata: { city: 'Oban' } })).text).toBe('Oban 9C')
    expect(model.requests[1]!.tools).toBe(model.requests[0]!.tools)
    expect((await agent.generate('go', { metadata: { city: 'Mordor' } })).pending).toHaveLength(1)
    expect(model.requests.map(({ tools }) => tools[0]!.description)).toEqual(
      ['Oban', 'Oban', 'Mordor'].map((city) => `Weather in ${city}`),
    )
  })

  test.each([
    ['a value', { city: 'Wick' }],
    ['a function of the run', async ({ threadId }) => ({ city: threadId })],
  ])("the tool's own context may be %s, and wins over metadata", async (_, context) => {
    const it = weather({ context, contextSchema: zodSchema(contextSchema) })
    const agent = testAgent({ model: callThenEcho(call('it', {})), toolsets: [toolset({ it })] })
    expect((await agent.generate('go', { threadId: 'Wick', metadata: { city: 'Oban' } })).text).toBe('Wick 9C')
  })

  test('a context may hold what JSON cannot', async () => {
    const context = { db: new Map([['n', 7]]) }
    const contextSchema = z.object({ db: z.instanceof(Map) })
    const it = { ...tool({ inputSchema, contextSchema, execute: (_, { context }) => context.db.get('n') }), context }
    expect((await testAgent({ model: callThenEcho(call('it', {})), tools: { it } }).generate('go')).text).toBe('7')
  })

  test('a context that does not fit gives a warning, and the tool does not run', async () => {
    const execute = vi.fn()
    const agent = testAgent({
      model: callThenEcho(call('it', {})),
      tools: { it: weather({ execute, needsApproval: false }) },
    })
    const run = await agent.generate('go')
    expect([outcomes(run), execute.mock.calls]).toEqual([['error'], []])
    expect(run.text).toMatch(/metadata.*contextSchema.*city/)
    expect(JSON.stringify(await Array.fromAsync(agent.stream('go')))).toMatch(/run\.warned.*description of the tool/)
  })

  test('tool search reads a description that is a function', async () => {
    const model = callThenEcho(call('search_tools', { query: 'Oban' }))
    const agent = testAgent({ model, toolsets: [searchableToolset({ it: weather() })] })
    expect((await agent.generate('go', { metadata: { city: 'Oban' } })).text).toContain('Weather in Oban')
    expect(model.requests[1]!.tools.at(-1)).toMatchObject({ name: 'it', description: 'Weather in Oban' })
  })
})

const bytes = new Uint8Array(Buffer.from(PNG, 'base64'))
const url = 'https://example.com/a'
const file = (data: object, mediaType = 'image/png') => ({ type: 'file', data, mediaType, filename: 'a' })
const PICTURE = { files: [{ data: PNG, mediaType: 'image/png' }] }
const STORED = { content: expect.stringContaining('that a provider stores cannot be shown') }

test.each<[object, object]>([
  [file({ type: 'data', data: PNG }), PICTURE],
  [file({ type: 'data', data: bytes }, 'image'), PICTURE],
  [file({ type: 'data', data: bytes.buffer }), PICTURE],
  [file({ type: 'url', url: new URL(url) }), { files: [{ url, mediaType: 'image/png', name: 'a' }] }],
  [file({ type: 'url', url: new URL(url) }, 'audio'), { files: [{ url, mediaType: 'audio/*' }] }],
  [file({ type: 'text', text: 'abcd' }, 'text'), { content: 'File a:\nabcd' }],
  [file({ type: 'reference', reference: { openai: 'f' } }), STORED],
  ...['media', 'file-data', 'image-data'].map((type): any => [{ type, data: PNG, mediaType: 'image/png' }, PICTURE]),
  [{ type: 'file-url', url }, { files: [{ url }] }],
  [{ type: 'image-url', url }, { files: [{ url, mediaType: 'image/*' }] }],
  ...['file-id', 'image-file-id'].map((type): any => [{ type, fileId: 'f' }, STORED]),
  ...['file-reference', 'image-file-reference'].map((type): any => [{ type, providerReference: { a: 'f' } }, STORED]),
  [{ type: 'custom' }, { content: expect.stringContaining('own format') }],
])('content part %# of either major reaches the model', async (part, expected) => {
  const it = { inputSchema, execute: () => 1, toModelOutput: () => ({ type: 'content', value: [part] }) }
  const model = callThenEcho(call('it', {}))
  expect(outcomes(await testAgent({ model, tools: { it } }).generate('go'))).toEqual(['ok'])
  expect(model.requests[1]!.messages.at(-1)).toMatchObject(expected)
})
