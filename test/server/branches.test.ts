import { pino } from 'pino'
import { expect, it, onTestFinished } from 'vitest'
import { createClient } from '../../src/client/index.js'
import { createServer } from '../../src/server/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, eventually, ownConnection } from '../support/agents.js'
import { DURABLE, describeEach, freshDatabase } from '../support/databases.js'
import { readEvents, testServer } from '../support/server.js'

/** It answers with all that the user has said, so each reply shows the history that it was given. */
function parrot() {
  return scriptedModel(({ messages }) => {
    const last = messages.at(-1)!.content
    if (last === 'hang') return new Promise(() => {})
    if (last === 'pay') return { calls: [call('pay')] }
    return messages.flatMap(({ role, content }) => (role === 'user' ? content : [])).join(' ')
  })
}

async function start(config = {}) {
  const model = parrot()
  const tools = { pay: anyTool({ needsApproval: true, execute: () => 'paid' }) }
  const server = await testServer({ model, tools, ...config })
  const { sessions, calls } = createClient({ baseURL: server.url, apiKey: server.ann.key, fetch: server.fetch })
  const { sessionCode: code } = await sessions.create()
  const say = (text: string, options = {}) => sessions.generate(code, text, { id: text, ...options })
  const said = async (query = {}) =>
    (await sessions.messages(code, query)).items.flatMap(({ role, content }) => (role === 'user' ? content : []))
  return { ...server, model, sessions, calls, code, path: `/api/sessions/${code}`, say, said }
}

it('edits and regenerates under one code, and switches between the versions', async () => {
  const { sessions, code, say, said, model } = await start()
  const versions = async () =>
    (await sessions.branches(code)).versions.map(
      ({ messageId, index, branches }) => `${messageId} ${index + 1}/${branches.length}`,
    )
  expect(await sessions.switchBranch(code, code)).toMatchObject({ current: code, items: [{ id: code }], versions: [] })
  for (const text of ['a', 'b', 'c']) await say(text)
  expect((await say('b2', { replaces: 'b' })).text).toBe('a b2')
  await say('d')
  expect((await sessions.regenerate(code, { id: 'd2' })).text).toBe('a b2 d')
  expect(await versions()).toEqual(['b2 2/2', 'd2 2/2'])
  expect((await say('b3', { replaces: 'b2' })).text).toBe('a b3')
  expect((await say('a2', { replaces: 'a' })).text).toBe('a2')
  expect([await versions(), await said({ branch: code })]).toEqual([['a2 2/2'], ['a', 'b', 'c']])

  // Each version opens as it was last seen.
  const open = async (message: number, version: number) =>
    sessions.switchBranch(code, (await sessions.branches(code)).versions[message]!.branches[version]!)
  await open(0, 0)
  expect([await versions(), await said()]).toEqual([
    ['a 1/2', 'b3 3/3'],
    ['a', 'b3'],
  ])
  await open(1, 1)
  expect(await versions()).toEqual(['a 1/2', 'b2 2/3', 'd2 2/2'])
  expect((await say('e')).text).toBe('a b2 d e')
  // A tab that has not seen the switches can still edit what it shows.
  expect((await say('c2', { replaces: 'c' })).text).toBe('a b c2')
  expect([model.requests.length, (await sessions.list()).items.length]).toEqual([10, 1])
})

it('runs a repeated request once, even after a switch', async () => {
  const { sessions, code, say, model } = await start()
  const first = await say('a')
  const [edit, same] = await Promise.all([1, 2].map(() => say('b', { replaces: 'a' })))
  const again = await sessions.regenerate(code, { id: 'again' })
  expect((await say('a')).runId).toBe(first.runId)
  await sessions.switchBranch(code, code)
  expect((await sessions.regenerate(code, { id: 'again' })).runId).toBe(again.runId)
  expect([same!.runId, model.requests.length]).toEqual([edit!.runId, 3])
  expect(await sessions.branches(code)).toMatchObject({ current: code, items: { length: 3 } })
})

it('refuses what cannot be edited, and changes nothing', async () => {
  const { ann, bob, path, say, sessions, code } = await start()
  await ann.json(404, 'POST', `${path}/regenerate`, {})
  await say('pay')
  await ann.json(404, 'POST', `${path}/messages`, { content: 'b', replaces: 'missing' })
  await ann.json(422, 'POST', `${path}/messages`, { content: ' ', replaces: 'pay' })
  await ann.json(409, 'POST', `${path}/regenerate`, { onBusy: 'reject' })
  const other = (await bob.say(await bob.session())).threadId
  await ann.json(404, 'PUT', `${path}/branches/current`, { id: other })
  for (const route of ['', '/messages', '/journal', '/events'])
    await ann.json(404, 'GET', `${path}${route}?branch=${other}`)
  await ann.json(404, 'POST', `${path}/fork`, { branch: other })
  expect(await sessions.get(code)).toMatchObject({ branch: code, status: 'waiting' })
  await sessions.end(code)
  await ann.json(409, 'POST', `${path}/regenerate`, {})
  expect((await sessions.branches(code)).items).toHaveLength(1)
})

it("stops the run that is replaced, which frees its place in the user's limit", async () => {
  const { sessions, code, say, model } = await start({ limits: { runsPerUser: 1 } })
  const replaced = say('hang')
  await eventually(() => expect(model.requests).toHaveLength(1))
  expect([(await say('b', { replaces: 'hang' })).text, (await replaced).status]).toEqual(['b', 'cancelled'])
  expect((await sessions.get(code, { branch: code })).status).toBe('idle')
})

it.each(['steer', 'queue'] as const)('edits a message that was sent to %s', async (onBusy) => {
  const { sessions, code, say, model } = await start()
  await sessions.send(code, 'hang')
  await eventually(() => expect(model.requests).toHaveLength(1))
  await sessions.send(code, 'b', { id: 'b', onBusy })
  expect((await say('c', { replaces: 'b' })).text).toBe('hang c')
})

it('withdraws the approval of a replaced run, and keeps one that is only switched away from', async () => {
  const { ann, sessions, calls, code, say } = await start()
  const inbox = async () => (await ann.json(200, 'GET', '/api/calls?pending=true')).items
  const [old] = (await say('pay')).pending
  const { threadId: branch, pending } = await sessions.regenerate(code)
  expect((await calls.approve(old!.id)).status).toBe('conflict')
  await sessions.switchBranch(code, code)
  expect(await inbox()).toMatchObject([{ id: pending[0]!.id, sessionCode: code, branch }])
  expect((await ann.json(200, 'GET', `/api/calls?sessionCode=${code}`)).items).toMatchObject([
    { branch },
    { branch: code },
  ])
  await sessions.end(code)
  expect(await inbox()).toEqual([])
})

it('resumes a stream across a switch from the last event that both branches have', async () => {
  const { ann, path, say, code, sessions } = await start()
  for (const text of ['a', 'b']) await say(text)
  const { seq } = await sessions.get(code)
  const cut = (await sessions.messages(code)).items[2]!.seq - 1
  const { threadId: branch } = await say('c', { replaces: 'b' })
  const resume = async (id: string) =>
    readEvents(await ann.request('GET', `${path}/events`, undefined, { 'last-event-id': id }))
  const [switched, ...rest] = await resume(`${seq}`)
  expect(switched).toEqual({ id: `${cut}@${branch}`, data: { type: 'branch.switched', branch, after: cut } })
  expect(await resume(rest[0]!.id)).toEqual(rest.slice(1))
  expect(rest.at(-1)!.id).toBe(`${(await sessions.get(code)).seq}@${branch}`)
})

it('forks a session into a new one, which outlives it', async () => {
  const { sessions, code, say, store, ann, path } = await start()
  await say('a')
  await say('b')
  const { runId } = await say('c', { replaces: 'b' })
  await ann.json(422, 'POST', `${path}/fork`, { before: 999 })
  const fork = await sessions.fork(code, { before: runId })
  await sessions.delete(code)
  expect([fork.title, (await sessions.generate(fork.sessionCode, 'd')).text]).toEqual(['a', 'a d'])
  expect((await store.journal.list({})).items).toMatchObject([{ id: fork.sessionCode }])
  expect(await store.journal.branchesOf(code)).toEqual([])
})

describeEach(DURABLE, 'two nodes', (kind) => {
  it('keep both of two edits, and a reader on one follows a switch on the other', async () => {
    const store = await freshDatabase(kind)
    const { sessions, code, path, say, said, ann } = await start({ store })
    const second = createServer({
      model: parrot(),
      store: ownConnection(store).store,
      logger: pino({ level: 'silent' }),
    })
    onTestFinished(() => second.close())
    async function fetch(input: string, init: RequestInit) {
      const response = await second.fetch(new Request(input, init))
      const body = response.body?.pipeThrough(new TransformStream(), { signal: init.signal ?? undefined })
      return new Response(body, response)
    }
    const there = createClient({ baseURL: 'http://localhost', apiKey: ann.key, fetch }).sessions
    for (const text of ['a', 'b']) await say(text)

    let seen: any[] = []
    const stop = new AbortController()
    const onSwitch = ({ seq }: { seq: number }) => {
      seen = seen.filter((event) => event.seq <= seq)
    }
    const reading = (async () => {
      for await (const event of there.events(code, { signal: stop.signal, onSwitch }))
        if ('seq' in event) seen.push(event)
    })()
    const inStep = async () => {
      const { items } = await ann.json(200, 'GET', `${path}/journal`)
      await eventually(() => expect(seen).toEqual(items))
    }
    await inStep()
    const edits = await Promise.all([say('c', { replaces: 'b' }), there.generate(code, 'd', { replaces: 'b' })])
    expect(edits.map(({ text }) => text)).toEqual(['a c', 'a d'])
    expect((await sessions.branches(code)).versions[0]!.branches).toHaveLength(3)
    await inStep()
    await sessions.switchBranch(code, code)
    await inStep()
    expect(await said()).toEqual(['a', 'b'])
    stop.abort()
    await reading
  })
})
