import { expect, it } from 'vitest'
import { anyTool, call, callThenEcho } from '../support/agents.js'
import { filled, operationsOf } from '../support/operations.js'
import { testServer } from '../support/server.js'

/** Making a route public is a decision, so it has to be made here too. */
const PUBLIC = [
  'GET /api/openapi.json',
  'GET /healthz',
  'POST /api/auth/link',
  'POST /api/auth/login',
  'POST /api/auth/logout',
  'POST /api/callbacks/{id}/{token}',
]
const PRIVATE_TEXT = 'only-ann-knows'

it('refuses every route without a key, but for those that are meant to be public', async () => {
  const server = await testServer()
  const operations = await operationsOf(server)
  const open = operations.filter(({ access }) => access === 'public')
  expect(open.map(({ method, path }) => `${method} ${path}`).sort()).toEqual(PUBLIC)
  const callers = [
    server.nobody,
    server.client({ authorization: 'Bearer no' }),
    server.client({ cookie: 'toolyard=no' }),
  ]
  for (const { method, path, body } of operations.filter((operation) => !open.includes(operation))) {
    for (const caller of callers) await caller.json(401, method, filled(path, 'x'), body)
  }
})

it("refuses every admin's route to others", async () => {
  const server = await testServer()
  const reserved = (await operationsOf(server)).filter(({ access }) => access === 'admin')
  expect(reserved.length).toBeGreaterThan(5)
  for (const { method, path, body } of reserved) await server.ann.json(403, method, filled(path, server.ann.id), body)
})

it.each(['bob', 'admin'] as const)(
  "shows %s nothing of ann's on any route, and lets him change nothing",
  async (who) => {
    const model = callThenEcho(call('ask', { about: PRIVATE_TEXT }), call('pay', { to: PRIVATE_TEXT }))
    const tools = { ask: anyTool({ effect: 'read' }), pay: anyTool({ needsApproval: true, execute: () => 'paid' }) }
    const server = await testServer({ model, tools })
    const { ann, store } = server
    const session = await ann.session()
    const run = await ann.say(session, PRIVATE_TEXT)
    const scope = { owner: ann.id }
    await store.artifacts.save(scope, { name: 'diary', mediaType: 'text/plain', data: Buffer.from(PRIVATE_TEXT) })
    const memory = await store.memories.add(scope, { text: PRIVATE_TEXT })
    const [key] = (await ann.json(200, 'GET', '/api/keys')).items
    const ids = [run.threadId, run.runId, ...run.calls.map(({ id }: any) => id), memory.id]
    if (who === 'bob') ids.push(key.id, ann.id)
    const before = await ann.json(200, 'GET', session)

    for (const { method, path, body, access } of await operationsOf(server)) {
      if (access !== 'user') continue
      for (const id of path.includes('{') ? [...ids, 'diary'] : ['']) {
        const response = await server[who].request(method, filled(path, id), body)
        const label = `${method} ${path} with ${id}`
        if (/^\/api\/(sessions|calls|keys)\/\{/.test(path)) expect(response.status, label).toBe(404)
        expect(response.status, label).toBeLessThan(500)
        const text = path.endsWith('/changes') ? await firstChunk(response) : await response.text()
        expect(text, label).not.toContain(PRIVATE_TEXT)
      }
    }

    expect(await ann.json(200, 'GET', session)).toEqual(before)
    expect((await store.artifacts.load(scope, 'diary'))?.version).toBe(1)
    expect(await store.memories.find(scope, [memory.id])).toHaveLength(1)
  },
)

/** For a stream that never ends. */
async function firstChunk(response: Response) {
  const reader = response.body!.getReader()
  const { value } = await reader.read()
  await reader.cancel()
  return new TextDecoder().decode(value)
}
