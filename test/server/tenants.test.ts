import { expect, it } from 'vitest'
import { type RunContext, ToolyardError } from '../../src/index.js'
import type { Principal, ServerConfig } from '../../src/server/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, callThenEcho } from '../support/agents.js'
import { testServer } from '../support/server.js'

const PEOPLE: Record<string, Omit<Principal, 'id'>> = {
  shopper: { metadata: { tenant: 'acme', plan: undefined } },
  ours: { permissions: ['supervisor:acme'], metadata: { tenant: 'acme' } },
  theirs: { permissions: ['supervisor:globex'], metadata: { tenant: 'globex' } },
  operator: { admin: true, metadata: { tenant: 'acme' } },
}
const FORGED = { tenant: 'globex', plan: 'gold' }

async function shop(config: Partial<ServerConfig>) {
  const authenticate = ({ headers }: Request) => {
    const id = headers.get('x-user') ?? ''
    return { id, ...PEOPLE[id] }
  }
  const server = await testServer({ authenticate, ...config })
  return { ...server, as: (id: string) => server.client({ 'x-user': id }) }
}

it("gives a run authenticate's metadata on every way in, whatever the client sends", async () => {
  const seen: RunContext['metadata'][] = []
  const whose = anyTool({ effect: 'read', execute: (_, { metadata }) => seen.push(metadata) })
  // The tool is offered only where the listing has the metadata too.
  const toolsets = [{ name: 'own', tools: ({ metadata }: RunContext) => (metadata.tenant === 'acme' ? { whose } : {}) }]
  const shopper = (await shop({ model: callThenEcho(call('whose')), toolsets: toolsets as never })).as('shopper')
  const post = async (path: string, body: object) => (await shopper.request('POST', path, body)).text()

  const inherited = JSON.parse('{"__proto__":{"plan":"gold"}}')
  const session = await shopper.session()
  await shopper.say(session, 'Go.', { metadata: { ...FORGED, ...inherited, page: '/cart' } })
  await shopper.json(200, 'POST', `${session}/regenerate?wait=true`, { metadata: FORGED })
  const { sessionCode } = await shopper.json(201, 'POST', `${session}/fork`, {})
  await shopper.say(`/api/sessions/${sessionCode}`, 'Go.', { metadata: FORGED })
  await post('/api/tools/whose/run', {})
  const parts = [{ type: 'text', text: 'Go.' }]
  await post('/api/chat', {
    id: 'c',
    ...FORGED,
    metadata: FORGED,
    messages: [{ id: 'm', role: 'user', parts, metadata: FORGED }],
  })
  const messages = [{ id: 'm', role: 'user', content: 'Go.' }]
  await post('/api/ag-ui', {
    threadId: 't',
    runId: 'r',
    messages,
    tools: [],
    context: [],
    state: FORGED,
    forwardedProps: FORGED,
  })
  await shopper.mcp('tools/call', { name: 'whose', _meta: FORGED })

  expect(seen.map(({ tenant, plan }) => [tenant, plan])).toEqual(Array(7).fill(['acme', undefined]))
  expect(seen[0]?.page).toBe('/cart')
})

it("shows a call to its own tenant's approvers, and to no other's", async () => {
  const approvers = ({ metadata }: RunContext) => `supervisor:${metadata.tenant}`
  const refund = anyTool({ needsApproval: true, approvers, execute: () => 'refunded' })
  const { as } = await shop({ model: callThenEcho(call('refund')), tools: { refund } })
  const [shopper, ours, theirs] = [as('shopper'), as('ours'), as('theirs')]
  const [{ id }] = (await shopper.say(await shopper.session(), 'Go.', { metadata: FORGED })).pending
  const inboxes = [shopper, ours, theirs].map(
    async (one) => (await one.json(200, 'GET', '/api/calls?pending=true')).items,
  )
  expect(await Promise.all(inboxes)).toMatchObject([[], [{ id }], []])
  await theirs.json(404, 'GET', `/api/calls/${id}`)
  for (const decision of ['approve', 'deny']) {
    await theirs.json(404, 'POST', `/api/calls/${id}/${decision}`, {})
    await shopper.json(403, 'POST', `/api/calls/${id}/${decision}`, {})
  }
  await ours.json(200, 'POST', `/api/calls/${id}/approve`, {})
  await shopper.json(200, 'GET', '/api/tools/refund')
})

it("asks the caller's model for a session, a role and a prompt's trial", async () => {
  const named = (kind: string) => (context: RunContext) => {
    if (!context.metadata.tenant) throw new ToolyardError('internal', 'The vault is at 10.1.2.3.')
    return scriptedModel([`${kind} of ${context.metadata.tenant}`])
  }
  const roles = [{ id: 'clerk', name: 'Clerk', systemPrompt: '', model: 'small' }]
  const { as } = await shop({ model: named('main'), models: { small: { model: named('small') } }, roles })
  const say = async (id: string, opening = {}) => as(id).say(await as(id).session(opening))
  expect((await say('theirs')).text).toBe('main of globex')
  expect((await say('shopper', { roleId: 'clerk' })).text).toBe('small of acme')
  expect((await as('operator').json(200, 'POST', '/api/prompts/try', { text: 'Hi' })).text).toBe('main of acme')
  expect((await say('stranger')).error.message).toBe('Something went wrong on the server.')
  expect(await as('stranger').json(200, 'GET', '/api/info')).not.toHaveProperty('model')
})

it('logs why the metadata of authenticate cannot be used', async () => {
  const { nobody, logs } = await testServer({ authenticate: () => ({ id: 'ann', metadata: 'acme' as never }) })
  await nobody.json(500, 'GET', '/api/me')
  expect(JSON.stringify(logs)).toContain('authenticate failed: result.metadata must be an object')
})
