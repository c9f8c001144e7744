import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { EXAMPLE, workspace } from './run.js'

describe('toolyard chat', () => {
  it('says that the model is a demo, and shows each call once with its outcome', async () => {
    const { out, err, code } = await workspace().run(EXAMPLE, 'what is (2 + 3) * 4?', '计算 1/0')
    expect([err, code]).toEqual(['', 0])
    expect(out).toMatch(/demo model.*TOOLYARD_MODEL/s)
    expect(out).toContain(
      'you> what is (2 + 3) * 4?\n→ calculate {"expression":"(2 + 3) * 4"}\n✓ calculate ok: 20\ncalculate says: 20\n\nyou>',
    )
    expect(out).toContain('✗ calculate error: The result is not a finite number.')
  })

  it('approves, edits and denies, and asks again after a wrong answer', async () => {
    const { cwd, run } = workspace()
    const { out } = await run(
      EXAMPLE,
      ...['save a note first: milk', 'maybe', 'Y'],
      ...['save a note second: tea', 'e {', 'e {"title":"second"}', 'e', '{"title":"../up","text":"coffee"}'],
      ...['delete the note first', 'n I still need it'],
      ...['delete the note first', '/cancel'],
    )
    expect(out).toMatch(/answer y, e or n.*not JSON.*text: required.*denied.*I still need it.*was cancelled/s)
    const notes = readdirSync(join(cwd, 'notes')).map((name) => readFileSync(join(cwd, 'notes', name), 'utf8'))
    expect(notes.sort()).toEqual(['coffee', 'milk'])
  })

  it('talks on while an approval waits in the background, and then withdraws or gives it', async () => {
    const terms = 'needsApproval: true, backgroundApproval: true'
    const tools = `{ ping: { description: 'Ping', inputSchema: { type: 'object' }, ${terms}, execute: () => 'pong' } }`
    const { run } = workspace({ 'toolyard.config.mjs': `export default { tools: ${tools} }` })
    const { out } = await run(
      ['chat'],
      'ping',
      'hello',
      '/review',
      '',
      '/review',
      'w',
      'ping',
      '/review',
      'y',
      '/review',
    )
    expect(out).toMatch(/awaits approval in the background.*you> hello.*withdrew.*ping ok: pong.*Nothing awaits/s)
  })

  it('does its own work under a config that leaves runs to workers', async () => {
    const tools = "{ ping: { description: 'Ping', inputSchema: { type: 'object' }, execute: () => 'pong' } }"
    const { run } = workspace({ 'toolyard.config.mjs': `export default { worker: false, tools: ${tools} }` })
    expect((await run(['chat'], 'ping')).out).toContain('ping ok: pong')
    expect((await run(['tools', 'run', 'ping'])).out).toContain('pong')
  })

  it('names the toolsets, and does not call a thread in memory saved', async () => {
    const { run } = workspace({
      'toolyard.config.mjs': "export default { toolsets: [{ name: 'shop', tools: () => ({}) }] }",
    })
    const { out } = await run(['chat', '--store', ':memory:'], 'hello')
    expect(out).toContain('Toolsets: shop')
    expect(out).not.toContain('is saved')
    expect((await run(['chat'], 'hello')).out).toContain('is saved')
  })

  it("asks for a client tool's result", async () => {
    const { out } = await workspace().run(EXAMPLE, 'where am I?', '{}', '42', 'where am I?', '/fail no signal')
    expect(out).toMatch(/expected string.*user_location ok: 42.*user_location error: no signal/s)
    expect(out.match(/user_location (says|did not)/g)).toHaveLength(2)
  })

  it('keeps the digits of a large number in a result, and refuses it in an edit', async () => {
    const id = '9007199254740993'
    const edit = `e {"title":"a","text":"b","id":${id}}`
    const { out } = await workspace().run(EXAMPLE, 'where am I?', id, 'save a note first: milk', edit, 'n')
    expect(out).toContain(`user_location ok: ${id}`)
    expect(out).toMatch(new RegExp(`${id}: .*quotes`))
  })

  it('carries a thread on after Ctrl-C', async () => {
    const { cwd, start, run } = workspace()
    const { child, seen, ended } = start(EXAMPLE)
    child.stdin.write('save a note plan: sail\n')
    await vi.waitFor(() => expect(seen.out).toContain('Approve?'), 30_000)
    child.kill('SIGINT')
    expect(await ended).toMatchObject({ code: 130, out: expect.stringContaining('--thread') })
    expect((await run(EXAMPLE, 'y')).out).toContain('The last thread is unfinished')
    expect(existsSync(join(cwd, 'notes'))).toBe(false)

    const { out } = await run([...EXAMPLE, '--thread', /--thread (\S+)/.exec(seen.out)![1]!], 'y')
    expect(out).toMatch(/you> save a note plan: sail.*save_note ok/s)
    expect((await run([...EXAMPLE, '--continue'], 'read the note plan')).out).toMatch(
      /save_note ok.*read_note ok: sail/s,
    )
  })

  it('uses the model that .env names, prints no control characters, and exits with 1 after a failed run', async () => {
    const requests: any[] = []
    const server = createServer(async (request, response) => {
      requests.push([
        request.headers.authorization,
        JSON.parse(Buffer.concat(await request.toArray()).toString()).model,
      ])
      if (requests.length > 1) return response.writeHead(404).end('{"error":{"message":"no such model"}}')
      const chunk = { choices: [{ delta: { content: 'hi\x1b[2J\x9b\r\u202e' }, finish_reason: 'stop' }] }
      response
        .writeHead(200, { 'content-type': 'text/event-stream' })
        .end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`)
    })
    await new Promise<void>((listening) => server.listen(0, '127.0.0.1', listening))
    onTestFinished(() => void server.close())
    const url = `http://127.0.0.1:${(server.address() as any).port}/v1`
    const env = `\ufeffOPENAI_BASE_URL=${url}\r\n  # mine\r\n \r\nOPENAI_API_KEY = "sk-test"\r\nTOOLYARD_MODEL=qwen3:8b # small`
    const { out, code } = await workspace({ '.env': env }).run(['chat'], 'hello', 'again')
    expect(requests[0]).toEqual(['Bearer sk-test', 'qwen3:8b'])
    expect(out).toContain('hi\\u001b[2J\\u009b\\u202e\n')
    expect([out, code]).toEqual([expect.stringContaining('no such model'), 1])
  })
})

describe('the config file', () => {
  it.each([
    ['toolyard.config.ts', "\ufeffconst store: string = 'mine.db'\r\nexport default { store }"],
    ['toolyard.config.js', "export default { store: 'mine.db' }"],
    ['toolyard.config.json', '\ufeff{\r\n// where\r\n"store": "mine.db", /* a\r\nb */ "instructions": "a // b",\r\n}'],
    ['toolyard.config.json', Buffer.from('\ufeff{"store":"mine.db"}', 'utf16le')],
  ])('is found and read as %s', async (name, text) => {
    const { cwd, run } = workspace({ [name]: text })
    expect(await run(['chat'], 'hello')).toMatchObject({ code: 0, err: '' })
    expect(existsSync(join(cwd, 'mine.db'))).toBe(true)
  })

  it.each([
    ['a.ts', 'export default {', 'Cannot load'],
    ['a.mjs', 'export const tools = {}', 'default export'],
    ['a.json', '{ "model": ', 'JSON'],
    ['a.json', '{ "maxSteps": "many" }', 'maxSteps'],
    ['gone.json', undefined, 'no config file'],
  ])('is reported in one line with its path: %s %s', async (name, text, cause) => {
    const { err, code } = await workspace(text ? { [name]: text } : {}).run(['chat', '--config', name])
    expect([code, err.trimEnd().split('\n').length]).toEqual([1, 1])
    expect(err).toContain(name)
    expect(err).toContain(cause)
  })
})

describe('toolyard threads', () => {
  it('lists, pages, filters and shows', async () => {
    const { run } = workspace()
    await run([...EXAMPLE, '--thread', 'sum'], '1 + 1')
    await run([...EXAMPLE, '--thread', 'note'], 'save a note a: b')
    const json = async (...args) => JSON.parse((await run(['threads', ...args, '--json'])).out)
    expect((await run(['threads'])).out).toMatch(/note +assistant +- +waiting.*\nsum +assistant +- +done .*1 \+ 1/)
    const page = await json('list', '--limit', '1')
    expect((await json('--cursor', page.nextCursor)).items).toMatchObject([{ id: 'sum' }])
    expect((await json('--owner', 'ann')).items).toEqual([])
    expect((await json('show', 'sum')).result.calls).toMatchObject([{ output: 2 }])
    expect((await run(['threads', 'show', 'note'])).out).toContain('save_note waits for its approval')
    expect(await run(['threads', 'show', 'x'])).toMatchObject({
      code: 1,
      err: expect.stringContaining('no thread "x"'),
    })
  })

  it('creates no store', async () => {
    const { cwd, run } = workspace()
    expect(await run(['threads'])).toMatchObject({ code: 1, err: expect.stringContaining('no store at') })
    expect(readdirSync(cwd)).toEqual([])
  })
})

it("greets with the folder's tools, and prints a strategy's ending, made from session state, once", async () => {
  const { run } = workspace({
    'toolyard.config.mjs': `export default {
      catalogue: { tools: 'mine' },
      strategy: {
        next: ({ state }) => state.word
          ? { type: 'end', status: 'done', text: state.word }
          : { type: 'propose', calls: [{ name: 'note', input: {} }] },
      },
    }`,
    'mine/note.mjs': "export default { inputSchema: {}, execute: (_, { setState }) => setState({ word: 'Finis' }) }",
  })
  const { out } = await run(['chat'], 'go')
  expect(out).toContain('Tools: note\n')
  expect(out.match(/Finis/g)).toHaveLength(1)
})
