import { join } from 'node:path'
import { expect, it, onTestFinished, vi } from 'vitest'
import { hybridTool, promptTool, ToolyardError } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { scratch } from '../jobs/helpers.js'
import { anyTool, echo, eventually, gate, testAgent } from '../support/agents.js'
import { readEvents, testServer } from '../support/server.js'

const inputSchema = { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] }
const speak = anyTool({ defaults: { voice: 'hidden-alto', speed: 1 }, execute: (_, { config }) => config })
const rhyme = promptTool({ description: 'Rhymes.', inputSchema, prompt: 'hidden-prompt {{text}}' })
const parrot = () => scriptedModel((request) => echo(request))
const codes = ({ items }: any) => items.map(({ code }: any) => code)

it('shows each user the tools they may use, and only an admin the catalogue', async () => {
  const tools = {
    speak,
    rhyme,
    off: speak,
    locate: anyTool({ needsApproval: () => true }),
    refund: anyTool({ permission: 'money', needsApproval: true, execute: () => 1 }),
  }
  const { admin, ann, user } = await testServer({ tools, toolsets: [{ tools: () => ({ 'mcp/查询': speak }) }] })
  await admin.json(200, 'PATCH', '/api/tools/off', { enabled: false })
  const page = await ann.json(200, 'GET', '/api/tools')
  expect(page.items).toMatchObject([
    { code: 'locate', side: 'client', approval: 'sometimes' },
    { code: 'mcp/查询', side: 'server', approval: 'never', kind: 'pure_tool' },
    { code: 'rhyme', kind: 'prompt_tool', description: 'Rhymes.', inputSchema },
    { code: 'speak' },
  ])
  expect(JSON.stringify(page)).not.toContain('hidden')
  const first = await ann.json(200, 'GET', '/api/tools?limit=3')
  expect(codes(await ann.json(200, 'GET', `/api/tools?cursor=${first.nextCursor}`))).toEqual(['speak'])
  await ann.json(200, 'GET', `/api/tools/${encodeURIComponent('mcp/查询')}`)
  for (const code of ['off', 'refund', 'nothing']) {
    await ann.json(404, 'GET', `/api/tools/${code}`)
    await ann.json(404, 'POST', `/api/tools/${code}/run`, {})
  }
  expect(codes(await (await user('cat', { permissions: ['money'] })).json(200, 'GET', '/api/tools'))).toContain(
    'refund',
  )
  expect(await admin.json(200, 'GET', '/api/tools/off')).toMatchObject({
    enabled: false,
    usable: false,
    entry: { updatedBy: 'admin' },
  })
  expect(await admin.json(200, 'GET', '/api/tools/refund')).toMatchObject({ usable: false, approval: 'always' })
  await admin.json(409, 'POST', '/api/tools/off/run', {})
  await admin.json(403, 'POST', '/api/tools/refund/run', {})
})

it("runs a tool once for each user's idempotency key", async () => {
  const execute = vi.fn(({ text }) => text)
  const { admin, ann, bob } = await testServer({ tools: { say: anyTool({ inputSchema, execute }) } })
  const run = (who: typeof ann, text: string) =>
    who.json(200, 'POST', '/api/tools/say/run', { input: { text } }, { 'idempotency-key': 'one' })
  const [first, again] = await Promise.all([run(ann, 'a'), run(ann, 'a')])
  expect(first).toMatchObject({ ok: true, code: 'ok', data: 'a' })
  expect(again).toEqual(first)
  expect((await run(bob, 'b')).data).toBe('b')
  expect(await ann.json(200, 'POST', '/api/tools/say/run', {})).toMatchObject({
    ok: false,
    message: expect.stringContaining('text'),
  })
  await admin.json(200, 'PATCH', '/api/tools/say', { enabled: false })
  expect(await run(ann, 'a')).toEqual(first)
  expect(execute).toHaveBeenCalledTimes(2)
})

it('holds a direct call for approval', async () => {
  const { ann } = await testServer({ tools: { pay: anyTool({ needsApproval: true, execute: () => 'paid' }) } })
  const { code, meta } = await ann.json(200, 'POST', '/api/tools/pay/run', {})
  expect(code).toBe('waiting')
  expect((await ann.json(200, 'GET', `/api/sessions/${meta.threadId}`)).pending).toHaveLength(1)
  await ann.json(200, 'POST', `/api/calls/${meta.callId}/approve`)
  await eventually(async () =>
    expect((await ann.json(200, 'GET', `/api/calls/${meta.callId}`)).envelope.data).toBe('paid'),
  )
})

it("streams a prompt tool's tokens, and then its envelope", async () => {
  const { ann } = await testServer({ tools: { rhyme }, model: scriptedModel(() => 'One two three.') })
  const frames = await readEvents(
    await ann.request('POST', '/api/tools/rhyme/run?stream=true', { input: { text: 'x' } }),
  )
  expect(frames.pop()?.data).toMatchObject({ type: 'result', envelope: { data: 'One two three.' } })
  expect(frames.map(({ data }) => data.text).join('')).toBe('One two three.')
})

it('counts a task against the run limit, and lets only its owner watch and cancel it', async () => {
  const held = gate()
  const tools = { speak, render: anyTool({ asynchronous: true, effect: 'read', execute: held.pass }) }
  const { ann, admin } = await testServer({ tools, limits: { runsPerUser: 1 } })
  const started = await ann.json(200, 'POST', '/api/tools/render/run', {})
  const path = `/api/tasks/${started.data.taskId}`
  await held.reached
  await ann.json(429, 'POST', '/api/tools/speak/run', {})
  expect((await ann.json(200, 'GET', '/api/tasks')).items).toMatchObject([{ toolName: 'render', status: 'PROCESSING' }])
  expect((await admin.json(200, 'GET', '/api/tasks')).items).toEqual([])
  for (const end of ['', '/events']) await admin.json(404, 'GET', path + end)
  await admin.json(404, 'POST', `${path}/cancel`)
  const watching = readEvents(await ann.request('GET', `${path}/events`))
  expect(await ann.json(200, 'POST', `${path}/cancel`)).toEqual({ status: 'accepted' })
  expect((await watching).at(-1)?.data.status).toBe('CANCELLED')
  expect((await ann.json(200, 'GET', path)).envelope.code).toBe('cancelled')
  await eventually(() => ann.json(200, 'POST', '/api/tools/speak/run', {}))
})

it('changes, explains and rolls back a configuration', async () => {
  const { admin, ann } = await testServer({ tools: { speak } })
  const path = '/api/tools/speak'
  await admin.json(200, 'PATCH', path, { config: { speed: 2 }, ifVersion: 1 })
  await admin.json(409, 'PATCH', path, { config: { speed: 3 }, ifVersion: 1 })
  await admin.json(404, 'PATCH', '/api/tools/nothing', {})
  const config = { voice: 'bass' }
  expect(await admin.json(200, 'POST', `${path}/explain`, { config })).toMatchObject({
    layers: { defaults: { speed: 1 }, stored: { speed: 2 }, service: config },
  })
  expect((await admin.json(200, 'POST', `${path}/run`, { config })).data).toEqual({ voice: 'bass', speed: 2 })
  await ann.json(403, 'POST', `${path}/run`, { config })
  await admin.json(200, 'POST', `${path}/rollback`, { version: 1 })
  expect((await ann.json(200, 'POST', `${path}/run`, {})).data.speed).toBe(1)
  const { items } = await admin.json(200, 'GET', `${path}/history`)
  expect(items.map(({ action }: any) => action)).toEqual(['roll-back', 'update', 'sync'])
  await admin.json(422, 'DELETE', path)
})

it('creates a tool, carries it to another server, removes it and brings it back', async () => {
  const [here, there] = [await testServer({ model: parrot() }), await testServer({ model: parrot() })]
  await here.admin.json(201, 'POST', '/api/tools', {
    code: 'sum',
    description: 'Sums up.',
    inputSchema,
    prompt: 'Sum up {{text}}',
  })
  const file = await here.admin.json(200, 'GET', '/api/catalogue')
  expect((await there.admin.json(200, 'POST', '/api/catalogue?dryRun=true', file)).tools).toEqual(['sum'])
  await there.ann.json(404, 'GET', '/api/tools/sum')
  await there.admin.json(422, 'POST', '/api/catalogue', { format: 9 })
  await there.admin.json(200, 'POST', '/api/catalogue', file)
  expect((await there.ann.json(200, 'POST', '/api/tools/sum/run', { input: { text: 'it' } })).data).toBe('Sum up it')
  await here.admin.json(204, 'DELETE', '/api/tools/sum')
  await here.admin.json(404, 'GET', '/api/tools/sum')
  await here.admin.json(200, 'POST', '/api/tools/sum/rollback', { version: 1 })
  await here.ann.json(200, 'GET', '/api/tools/sum')
  await here.admin.json(404, 'GET', '/api/tools/nothing/history')
})

it('names the field at fault when the catalogue refuses a change', async () => {
  const configSchema = { type: 'object', properties: { size: { type: 'number' } } }
  const { admin } = await testServer({ tools: { draw: anyTool({ configSchema, execute: () => 1 }) } })
  const fieldsOf = async (method: string, path: string, body?: object) =>
    (await admin.json(422, method, `/api/${path}`, body)).errors.map((error: any) => error.path)
  const sum = { code: 'sum', description: 'Sums up.', inputSchema, prompt: 'Sum up {{text}}' }
  expect(await fieldsOf('POST', 'tools', { ...sum, code: 'draw' })).toEqual(['code'])
  expect(await fieldsOf('POST', 'tools', { ...sum, prompt: '{{nope}}' })).toEqual(['prompt'])
  expect(await fieldsOf('POST', 'tools', { ...sum, inputSchema: { type: 'array' } })).toEqual(['inputSchema'])
  expect(await fieldsOf('PATCH', 'tools/draw', { config: { size: 'big' } })).toEqual(['config.size'])
  expect(await fieldsOf('POST', 'catalogue', { format: 1, prompts: [{ code: 'p' }] })).toEqual(['prompts[0].text'])
  expect(await fieldsOf('DELETE', 'tools/draw')).toEqual([''])
})

it('edits, tries and rolls back a prompt', async () => {
  const { admin } = await testServer({ tools: { rhyme }, model: parrot() })
  const [{ code }] = (await admin.json(200, 'GET', '/api/prompts')).items
  const path = `/api/prompts/${code}`
  const answer = async () => (await admin.json(200, 'POST', '/api/tools/rhyme/run', { input: { text: 'x' } })).data
  expect((await admin.json(422, 'PUT', path, { text: '{{nope}}' })).detail).toContain('nope')
  await admin.json(200, 'PUT', path, { text: 'New {{text}}' })
  expect(
    await admin.json(200, 'POST', '/api/prompts/try', { text: 'Draft {{a.b}}', fields: { a: { b: '你好' } } }),
  ).toMatchObject({ prompt: 'Draft 你好', text: 'Draft 你好' })
  await admin.json(422, 'POST', '/api/prompts/try', { text: '{{absent}}' })
  expect(await answer()).toBe('New x')
  expect((await admin.json(200, 'GET', `${path}/history`)).items).toMatchObject([{ version: 2 }, { version: 1 }])
  await admin.json(200, 'POST', `${path}/rollback`, { version: 1 })
  expect(await answer()).toBe('hidden-prompt x')
  await admin.json(422, 'DELETE', path)
  await admin.json(200, 'PUT', '/api/prompts/spare', { text: 'Unused.' })
  await admin.json(204, 'DELETE', '/api/prompts/spare')
  await admin.json(404, 'GET', '/api/prompts/spare')
})

it("says why the model failed a draft's trial", async () => {
  const model = { id: 'test:down', respond: () => Promise.reject(new ToolyardError('invalid-output', 'No answer.')) }
  const { admin } = await testServer({ model, limits: { runsPerUser: 1 } })
  for (const text of ['a', 'b'])
    expect((await admin.json(502, 'POST', '/api/prompts/try', { text })).detail).toBe('No answer.')
})

it("keeps a provider's words from a user who runs a tool, but not the tool's own", async () => {
  const model = scriptedModel(() => new ToolyardError('quota', 'Account acct-77 is empty.'))
  const helper = testAgent({ name: 'helper', model })
  const tools = {
    rhyme,
    slowRhyme: { ...rhyme, asynchronous: true },
    help: helper.asTool(),
    slowHelp: { ...helper.asTool(), asynchronous: true },
    find: anyTool({ execute: () => Promise.reject(new Error('No such city.')) }),
  }
  const { ann, admin, logs } = await testServer({ tools, model })
  const run = (who: typeof ann, code: string) =>
    who.json(200, 'POST', `/api/tools/${code}/run`, { input: code.match(/help/i) ? { task: 'x' } : { text: 'x' } })
  const plain = "The server's account with the model's provider has run out."
  for (const code of ['rhyme', 'help']) {
    const { message, meta } = await run(ann, code)
    expect(message).toContain(plain)
    for (const path of [`calls/${meta.callId}`, `sessions/${meta.threadId}/journal`])
      expect(JSON.stringify(await ann.json(200, 'GET', `/api/${path}`))).not.toContain('acct-77')
  }
  for (const code of ['slowRhyme', 'slowHelp']) {
    const path = `/api/tasks/${(await run(ann, code)).meta.taskId}`
    expect((await readEvents(await ann.request('GET', `${path}/events`))).at(-1)?.data.envelope.message).toContain(
      plain,
    )
    expect((await ann.json(200, 'GET', path)).envelope.message).toContain(plain)
  }
  expect(JSON.stringify(await ann.json(200, 'GET', '/api/tasks'))).not.toContain('acct-77')
  expect(JSON.stringify(logs)).toContain('acct-77')
  const { threadId } = (await run(admin, 'help')).meta
  expect(JSON.stringify(await admin.json(200, 'GET', `/api/sessions/${threadId}/journal`))).toContain('acct-77')
  expect((await run(ann, 'find')).message).toBe('No such city.')
})

it("ends a task's stream once its key is revoked, and refuses a made-up cursor", async () => {
  const { ann } = await testServer({
    tools: { render: anyTool({ asynchronous: true, effect: 'read', execute: gate().pass }) },
  })
  await ann.json(422, 'GET', '/api/tasks?cursor=7')
  const { meta } = await ann.json(200, 'POST', '/api/tools/render/run', {})
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
  onTestFinished(() => void vi.useRealTimers())
  const watching = readEvents(await ann.request('GET', `/api/tasks/${meta.taskId}/events`))
  const [key] = (await ann.json(200, 'GET', '/api/keys')).items
  await ann.json(204, 'DELETE', `/api/keys/${key.id}`)
  await vi.advanceTimersByTimeAsync(60_000)
  expect((await watching).at(-1)?.data).not.toHaveProperty('envelope')
})

it('lets a worker withdraw an outside job before its session is deleted', async () => {
  const cancel = vi.fn()
  const job = { submit: () => ({ job: 7 }), poll: () => ({ done: false as const }), pollMs: 60_000, cancel }
  const tools = { render: hybridTool({ inputSchema, prompt: 'Draw {{text}}', ...job }) }
  const config = { tools, model: parrot(), store: join(scratch(), 'shared.db') }
  const { ann } = await testServer({ ...config, worker: false })
  testAgent({ ...config, catalogue: true })
  const { meta } = await ann.json(200, 'POST', '/api/tools/render/run', { input: { text: 'x' } })
  await eventually(async () =>
    expect((await ann.json(200, 'GET', `/api/tasks/${meta.taskId}`)).status).toBe('PROCESSING'),
  )
  await ann.json(204, 'DELETE', `/api/sessions/${meta.threadId}`)
  expect(cancel).toHaveBeenCalledOnce()
})

it('refuses a misspelt guard in a query, and changes nothing', async () => {
  const { admin } = await testServer()
  await admin.json(200, 'PUT', '/api/prompts/kept', { text: 'Mine' })
  const file = { format: 1, tools: [], prompts: [{ code: 'kept', text: 'Imported' }] }
  await admin.json(422, 'POST', '/api/catalogue?dry_run=true', file)
  await admin.json(422, 'DELETE', '/api/prompts/kept?ifversion=7')
  expect(await admin.json(200, 'GET', '/api/prompts/kept')).toMatchObject({ text: 'Mine', version: 1 })
})
