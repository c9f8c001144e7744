import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { google } from '@ai-sdk/google'
import { expect, onTestFinished, test } from 'vitest'
import { createAgent } from '../../../src/index.js'
import { serve } from '../server.js'
import { geminiReply, KEY, type Line, SERVICES, service } from './services.js'

const PROVIDERS = Object.keys(SERVICES)
const CALLS: Line = [
  { tool: 0, input: { id: 1 } },
  { tool: 1, input: {} },
]
const byKey = (key: string) => ({ properties: { [key]: { $ref: '#/$defs/key' } }, additionalProperties: false })
const tools = {
  'shelf/查询': {
    description: 'Find a book',
    inputSchema: { anyOf: [byKey('id'), byKey('isbn')], $defs: { key: { type: 'integer' } } },
    execute: () => '',
  },
  locate: { description: 'Where the reader is', inputSchema: { type: 'object' } },
}

function newStore() {
  const folder = mkdtempSync(join(tmpdir(), 'toolyard-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return join(folder, 'runs.db')
}

/** Makes two calls at once, and answers the second from a new agent on the same file. */
async function turn(model: any, store: string) {
  const before = createAgent({ model, store, tools, instructions: 'Be brief' })
  const waiting = await before.generate('Where is it?', { threadId: 't' }).finally(() => before.close())
  expect(waiting.error).toBeUndefined()
  const after = createAgent({ model, store, tools, instructions: 'Be brief' })
  await after.resolve(waiting.pending[0]!.id, { city: 'Oban' })
  const run = await after.wait('t').finally(() => after.close())
  expect(run.error).toBeUndefined()
  return run
}

test.each(PROVIDERS)('%s takes parallel calls back across a restart', { timeout: 30_000 }, async (provider) => {
  const { model, requests } = await service(provider, CALLS, 'In Oban')
  expect(await turn(model, newStore())).toMatchObject({
    status: 'done',
    text: 'In Oban',
    calls: [
      { name: 'shelf/查询', input: { id: 1 }, outcome: 'ok' },
      { name: 'locate', outcome: 'ok' },
    ],
  })
  expect(requests).toHaveLength(2)
  for (const piece of [`${provider}-signature`, 'Oban', '(no output)'])
    expect(JSON.stringify(requests[1]!.body)).toContain(piece)
})

test('a thread changes provider between turns, and comes back', { timeout: 60_000 }, async () => {
  const store = newStore()
  for (const provider of [...PROVIDERS, 'anthropic']) {
    const { model } = await service(provider, CALLS, `Said by ${provider}`)
    expect((await turn(model, store)).text).toBe(`Said by ${provider}`)
  }
})

test("the provider's own calls and sources show in the event stream", { timeout: 30_000 }, async () => {
  const groundingMetadata = { webSearchQueries: ['oban'], groundingChunks: [{ web: { uri: 'https://example.com/' } }] }
  const { origin } = await serve(geminiReply([{ text: 'A town' }], { groundingMetadata }))
  const model = { provider: 'google', name: 'gemini-flash-latest', baseURL: origin, apiKey: KEY }
  const agent = createAgent({ model, tools: { search: google.tools.googleSearch({}) } })
  onTestFinished(() => agent.close())
  const events = []
  for await (const event of agent.stream('What is Oban?')) events.push(event)
  expect(events.find(({ type }) => type === 'model.responded')).toMatchObject({
    providerCalls: [{ name: 'google_search', input: { queries: ['oban'] } }],
    sources: [{ url: 'https://example.com/' }],
  })
})
