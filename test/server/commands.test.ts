import { once } from 'node:events'
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { createServer, type RequestListener } from 'node:http'
import { join, resolve } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { workspace } from '../cli/run.js'
import { anyTool, call, callThenEcho, eventually } from '../support/agents.js'
import { testServer } from '../support/server.js'

async function serving({ start, run }: ReturnType<typeof workspace>) {
  const key = (await run(['keys', 'create', '--user', 'ann'])).out.trim()
  const server = start(['serve', '--port', '0'])
  const [, url, token] = await eventually(
    () => /(http:\S+)\/#\/link\?token=(\S+)/.exec(server.seen.err) ?? expect.fail(server.seen.err),
  )
  const post = async (path: string, body = {}): Promise<any> =>
    (
      await fetch(url + path, {
        method: 'POST',
        headers: { authorization: `Bearer ${key}` },
        body: JSON.stringify(body),
      })
    ).json()
  const say = async (content: string, opening = {}) =>
    post(`/api/sessions/${(await post('/api/sessions', opening)).sessionCode}/messages?wait=true`, { content })
  return { ...server, url, token, key, post, say }
}

async function listening(listener?: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1')
  onTestFinished(() => server.close().closeAllConnections())
  await once(server, 'listening')
  return { server, port: (server.address() as any).port }
}

it('writes a project that serves, and overwrites nothing', async () => {
  const project = workspace({ '.gitignore': 'mine' })
  const file = (name: string) => join(project.cwd, name)
  expect((await project.run(['init'])).out).toContain('kept   .gitignore')
  expect(readFileSync(file('.gitignore'), 'utf8')).toBe('mine')
  const { dependencies } = JSON.parse(readFileSync(file('package.json'), 'utf8'))
  mkdirSync(file('node_modules'))
  symlinkSync(dependencies.toolyard.replace('file:', ''), file('node_modules/toolyard'))
  expect((await project.run(['init'])).out).toContain('Next:\n  npm install zod\n')
  symlinkSync(resolve('node_modules/zod'), file('node_modules/zod'))
  expect((await project.run(['init'])).out).toContain('Next:\n  npx toolyard serve\n')
  const { say, post, token, key, seen, url } = await serving(project)
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/)
  expect((await say('roll a die', { roleId: 'assistant' })).calls).toMatchObject([{ name: 'roll_die', outcome: 'ok' }])
  expect(await post('/api/auth/link', { token })).toMatchObject({ name: 'admin', admin: true })
  for (const secret of [token, key]) expect(seen.out).not.toContain(secret)
  expect((await project.run(['chat'], 'roll a die')).out).toContain('roll_die ok')
})

it('lists and revokes keys, and prints a link, while the server runs', async () => {
  const project = workspace()
  const { post, key, url } = await serving(project)
  const link = (await project.run(['users', 'link', 'ann', '--url', url!])).out.trim()
  expect((await post('/api/auth/link', { token: link.split('token=')[1] })).name).toBe('ann')
  const { out } = await project.run(['keys', 'list', '--json'])
  expect(out).not.toContain(key)
  await project.run(['keys', 'revoke', JSON.parse(out).items[0].id])
  expect((await post('/api/sessions')).status).toBe(401)
})

it("adds to a user's permissions when it makes a key", async () => {
  const project = workspace()
  const create = (...names: string[]) =>
    project.run(['keys', 'create', '--user', 'ann', ...names.flatMap((name) => ['--permission', name])])
  await create('supervisor', 'refunds')
  await create('refunds', 'audit')
  expect(await create('')).toMatchObject({ code: 1, out: '', err: expect.stringContaining('--permission must be') })
  const { url, key } = await serving(project)
  const me = await fetch(`${url}/api/me`, { headers: { authorization: `Bearer ${key}` } })
  expect(await me.json()).toMatchObject({ permissions: ['supervisor', 'refunds', 'audit'] })
})

it.each([
  ['{ "port": 3000 }', 'Use: toolyard serve --port'],
  ['{ "trustproxy": 1 }', 'Did you mean trustProxy?'],
  ['{ "role": [] }', ' roles, '],
])('says what to write in place of %s', async (config, advice) => {
  const { run } = workspace({ 'toolyard.config.json': config })
  expect(await run(['serve', '--port', '0'])).toMatchObject({ code: 1, err: expect.stringContaining(advice) })
})

it('lets a running write finish on SIGTERM, and exports its spans', async () => {
  let exported = ''
  const collector = await listening((request, response) => {
    request
      .on('data', (piece) => {
        exported += piece
      })
      .on('end', () => response.end())
  })
  const project = workspace({
    '.env': `OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:${collector.port}`,
    'toolyard.config.mjs': `import { once } from 'node:events'
      async function execute() {
        console.error('began')
        await once(process, 'SIGTERM')
        await new Promise((done) => setTimeout(done, 100))
        return 'baked'
      }
      export default { tools: { bake: { inputSchema: { type: 'object' }, execute } } }`,
  })
  const { say, seen, child, ended } = await serving(project)
  const answer = say('bake {}')
  await eventually(() => expect(seen.err).toContain('began'))
  child.kill('SIGTERM')
  await answer
  expect((await ended).code).toBe(0)
  expect(exported).toContain('execute_tool bake')
  expect(exported).not.toContain('--port')
  const [{ id }] = JSON.parse((await project.run(['threads', '--json'])).out).items
  expect((await project.run(['threads', 'show', id])).out).toContain('baked')
})

it('says in one line that the port is busy, or that the store is down', async () => {
  const { run } = workspace()
  const { port } = await listening()
  expect(await run(['serve', '--port', `${port}`])).toMatchObject({
    code: 1,
    err: expect.stringMatching(/^error: .*in use.*\n$/),
  })
  const down = await listening()
  down.server.on('connection', (socket) => socket.destroy())
  const { code, err, out } = await run([
    'serve',
    '--port',
    '0',
    '--store',
    `postgres://app:hush@127.0.0.1:${down.port}/app`,
  ])
  expect([code, err]).toEqual([1, expect.stringMatching(/^error: .*(store|postgres).*\n$/i)])
  expect(err + out).not.toContain('hush')
})

it('prunes the branches of a session together, or not at all', async () => {
  const { run, cwd } = workspace()
  const store = join(cwd, 'toolyard.db')
  const { ann } = await testServer({ store, model: callThenEcho(call('ask')), tools: { ask: anyTool() } })
  const session = await ann.session()
  await ann.say(session)
  await ann.json(200, 'POST', `${session}/regenerate?wait=true`, {})
  const prune = async () => (await run(['prune', '--older-than', '0h'])).out
  expect(await prune()).toBe('Deleted 0 threads. Kept 2 with unfinished work.\n')
  await ann.json(200, 'POST', `${session}/cancel`)
  expect(await prune()).toBe('Deleted 2 threads.\n')
  await ann.json(404, 'GET', session)
})

it('prunes old threads with their sessions, but none that waits', async () => {
  const { run, cwd } = workspace()
  const location = join(cwd, 'toolyard.db')
  expect((await run(['prune', '--older-than', '1d'])).err).toContain('There is no store')
  expect(existsSync(location)).toBe(false)
  writeFileSync(join(cwd, 'toolyard.config.json'), '{ "limits": { "runsPerUser": 1 } }')
  const { ann } = await testServer({ store: location, model: callThenEcho(call('ask')), tools: { ask: anyTool() } })
  const [waiting, finished] = [await ann.session(), await ann.session()]
  for (const session of [waiting, finished]) await ann.say(session)
  await ann.json(200, 'POST', `${finished}/cancel`)
  const prune = async (...args: string[]) => (await run(['prune', '--older-than', ...args])).out
  expect(await prune('30d')).toBe('Deleted 0 threads.\n')
  expect(await prune('0h', '--dry-run')).toContain('Would delete 1 thread.')
  expect(await prune('0h')).toBe('Deleted 1 thread. Kept 1 with unfinished work.\n')
  await ann.json(404, 'GET', finished)
  expect((await ann.json(200, 'GET', waiting)).status).toBe('waiting')
})
