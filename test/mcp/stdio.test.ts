import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { call, eventually, journalOf, outcomes, pendingId } from '../support/agents.js'
import { agentOn, OLD_SERVER, oldServer, opened } from './helpers.js'

const isAlive = (line = '') => {
  try {
    return process.kill(Number(line.split(' ')[1]), 0)
  } catch {
    return false
  }
}

describe('the list of tools', () => {
  test('is read page by page, once, from one process', async () => {
    const { server, logged } = oldServer()
    const { tools } = opened(server)
    const [first, second] = await Promise.all([tools(), tools()])
    expect(Object.keys(first)).toHaveLength(9)
    expect((await tools()).ask).toBe(second.ask)
    expect([logged('tools/list').length, logged('start').length]).toEqual([3, 1])
  })

  test('follows a change, and keeps the objects of unchanged tools', async () => {
    const { toolset, tools } = opened(oldServer().server)
    const before = await tools()
    await before.grow!.execute!({}, { abortSignal: new AbortController().signal } as any)
    const after = await tools()
    expect([after.pid === before.pid, 'grown' in after]).toEqual([true, true])
    await toolset.close!()
    expect((await tools()).pid).toBe(before.pid)
  })

  test('ends at a repeated cursor, and fails if it never ends', async () => {
    expect(Object.keys(await opened(oldServer('stuck').server).tools())).toEqual(['t0', 't1'])
    await expect(opened(oldServer('endless').server).tools()).rejects.toThrow(/old-server\.mjs.*did not end/)
  })

  test('is refused if a guard names no tool, and warns of any other such name', async () => {
    const guarded = opened(oldServer().server, { tools: { dei: { needsApproval: true } } })
    await expect(guarded.tools()).rejects.toMatchObject({
      code: 'invalid-option',
      message: expect.stringContaining('has no tool "dei"'),
    })
    const warn = vi.fn()
    const { toolset } = opened(oldServer().server, { disabledTools: ['dei', 'pid'] })
    expect(await toolset.tools({ warn } as any)).not.toHaveProperty('pid')
    expect(warn.mock.calls).toEqual([[expect.stringContaining('has no tool "dei"')]])
  })

  test('leaves out broken tools, with a warning for each', async () => {
    const { tools, warn } = opened(oldServer('broken').server)
    expect(Object.keys(await tools())).toEqual(['good'])
    expect(warn).toHaveBeenCalledTimes(5)
  })

  test('is filtered and prefixed, and a name that the server lacks is reported', async () => {
    const { tools, warn } = opened(oldServer().server, { filter: ['pid', 'pdi'], prefix: 'os_' })
    expect(Object.keys(await tools())).toEqual(['os_pid'])
    expect(warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining('no tool "pdi"'))
  })

  test('waits for a filter that is async', async () => {
    const { tools } = opened(oldServer().server, { filter: async ({ name }) => name === 'pid' })
    expect(Object.keys(await tools())).toEqual(['pid'])
  })

  test.each([
    [{}, 'write'],
    [{ trustAnnotations: true }, 'read'],
    [{ trustAnnotations: true, tools: { pid: { effect: 'idempotent' } } }, 'idempotent'],
  ] as const)('with %j gives the effect %s', async (options, effect) => {
    expect((await opened(oldServer().server, options).tools()).pid?.effect).toBe(effect)
  })
})

describe('a result', () => {
  const text = (value: string) => ({ type: 'text', text: value })
  const run = (name: string, input = {}) => agentOn(oldServer().server, {}, call(name, input)).generate('go')

  test('that is an error keeps its text and data', async () => {
    const result = await run('give', { isError: true, content: [text('Sold out')], structuredContent: { left: 0 } })
    expect(result.calls[0]).toMatchObject({ outcome: 'error', output: { left: 0 } })
    expect(result.text).toBe('Error: Sold out\n{"left":0}')
  })

  test('that is structured is the output, and the model reads it once', async () => {
    const result = await run('typed', { content: [text('{ "n": 1 }')], structuredContent: { n: 1 } })
    expect([result.calls[0]?.output, result.text]).toEqual([{ n: 1 }, '{ "n": 1 }'])
  })

  test('that breaks its schema is an error, and is kept', async () => {
    const result = await run('typed', { content: [], structuredContent: { m: 1 } })
    expect(result.calls[0]).toMatchObject({ outcome: 'error', output: { m: 1 } })
  })

  test('carries images, audio and resources', async () => {
    const content = [
      { type: 'image', data: 'iVBORw==', mimeType: 'image/png' },
      { type: 'audio', data: 'AAAA', mimeType: 'audio/wav' },
      { type: 'resource', resource: { uri: 'file:///a.txt', text: '你好' } },
      { type: 'resource', resource: { uri: 'file:///b.pdf', blob: 'AAAA', mimeType: 'application/pdf' } },
      { type: 'resource_link', uri: 'file:///c', name: 'c' },
    ]
    const agent = agentOn(oldServer().server, {}, call('give', { content }))
    const result = await agent.generate('go')
    const { files } = (await journalOf(agent, result.threadId)).find(({ type }) => type === 'call.settled')
    expect(files.map((file: any) => file.mediaType)).toEqual(['image/png', 'audio/wav', 'application/pdf'])
    expect(result.text).toMatch(/你好[\s\S]*b\.pdf[\s\S]*file:\/\/\/c/)
  })

  test('that is a protocol error shows no secret', async () => {
    expect((await run('refuse')).text).toMatch(/answered with an error: bad key \[redacted\]\.\n\{"field":"key"\}/)
  })
})

describe('a long call', () => {
  test('streams its progress', async () => {
    const agent = agentOn(oldServer().server, {}, call('slow', { steps: 1e6 }))
    let first: unknown
    for await (first of agent.stream('go')) if ((first as any).type === 'call.progress') break
    expect(first).toMatchObject({ type: 'call.progress', data: { progress: 1 } })
  })

  test('outlives the idle limit while it reports progress', async () => {
    const { slow } = await opened(oldServer().server, { idleTimeoutMs: 1000 }).tools()
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
    onTestFinished(() => void vi.useRealTimers())
    const stop = new AbortController()
    const emit = ({ progress }: any) => (progress < 5 ? vi.advanceTimersByTime(600) : stop.abort())
    const { parts }: any = await slow!.execute!({ steps: 1e6 }, { abortSignal: stop.signal, emit } as any)
    expect(parts.error).toContain('the call was cancelled')
  })

  test.each([
    ['hang', { idleTimeoutMs: 100 }, 'unknown'],
    ['slow', { timeoutMs: 200 }, 'timeout'],
  ])('%s is cancelled at %j', async (name, options, outcome) => {
    const { server, logged } = oldServer()
    const run = await agentOn(server, options, call(name, { steps: 1e6 })).generate('go')
    expect([outcomes(run), run.text]).toEqual([[outcome], expect.stringMatching(/before you repeat it/)])
    await eventually(() => expect(logged('notifications/cancelled')).toHaveLength(1))
  })
})

describe('a server', () => {
  test('that dies in a call is started again, but the call is not sent again', async () => {
    const { server, logged } = oldServer()
    const run = await agentOn(server, {}, call('die'), call('pid')).generate('go')
    expect(outcomes(run)).toEqual(['unknown', 'ok'])
    expect(run.text).toMatch(/exited with code 3\. The call may have happened/)
    expect(logged('tools/call die')).toHaveLength(1)
  })

  test.each([
    [{ happened: true, output: 'done' }, 'ok'],
    [{ happened: false }, 'unknown'],
  ] as const)('that dies in a call has it verified by its settings: %j leaves it %s', async (found, outcome) => {
    const { server, logged } = oldServer()
    const run = await agentOn(server, { tools: { die: { verify: () => found } } }, call('die')).generate('go')
    expect([outcomes(run), logged('tools/call die').length]).toEqual([[outcome], 1])
  })

  test.each([
    ['write', 'unknown', ['approval']],
    ['idempotent', 'unknown', []],
    ['read', 'error', []],
  ] as const)(
    'that dies in a call with the effect %s leaves it %s, and its repeat waits for %j',
    async (effect, outcome, waits) => {
      const agent = agentOn(oldServer().server, { tools: { die: { effect } } }, call('die'))
      const run = await agent.generate('go')
      const { pending } = await agent.generate('again', { threadId: run.threadId })
      expect([outcomes(run), pending.map(({ waitingFor }) => waitingFor)]).toEqual([[outcome], waits])
    },
  )

  test('that crashes is named, with its last words and no secret', async () => {
    const { error } = await agentOn(oldServer('crash', '--token=hunter2').server, {}).generate('go')
    expect(error).toMatchObject({ code: 'toolset-failed', message: expect.stringMatching(/old-server.*No licence/s) })
    expect(error?.message).not.toMatch(/very-secret|hunter2/)
  })

  test('given as a whole command line gets advice, and keeps its key', async () => {
    await expect(opened({ command: 'no-such-server --key hunter2' }).tools()).rejects.toThrow(
      'The MCP server "no-such-server" could not be started or reached: the command was not found; put its arguments in args.',
    )
  })

  test('that hangs is named and ended', async () => {
    const { server, logged } = oldServer('mute')
    await expect(opened(server, { name: 'shy', connectTimeoutMs: 300 }).tools()).rejects.toThrow(/"shy".*300 ms/)
    await eventually(() => expect(logged('start').filter(isAlive)).toEqual([]))
  })

  test('that exits at a method it does not know is greeted in the old way', async () => {
    expect(await opened(oldServer('touchy').server).tools()).toHaveProperty('pid')
  })

  test('that is optional is skipped with a warning, and left alone for a while', async () => {
    const { server, logged } = oldServer('crash')
    const agent = agentOn(server, { optional: true, retryAfterMs: 600_000 }, call('pid'))
    await agent.generate('go')
    const starts = logged('start').length
    const run = await agent.generate('go')
    expect([run.status, logged('start').length]).toEqual(['done', starts])
    expect((await journalOf(agent, run.threadId)).filter(({ type }) => type === 'run.warned')).toHaveLength(1)
  })

  test.skipIf(process.platform === 'win32')('ends at close, though it is stubborn and behind a launcher', async () => {
    const { server, logged } = oldServer('stubborn')
    const args = ['-c', '"$0" "$@"; true', server.command, ...server.args]
    const { toolset, tools } = opened({ ...server, command: 'sh', args })
    await tools()
    await toolset.close!()
    await eventually(() => expect(logged('start').map(isAlive)).toEqual([false]))
  })

  test('that is idle lets the process exit', async () => {
    const script = `import { mcpToolset } from 'toolyard/mcp'
      const tools = await mcpToolset({ command: process.execPath, args: [process.argv[1]] }).tools({})
      console.log(Object.keys(tools).length)`
    const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, OLD_SERVER])
    expect(stdout).toBe('9\n')
  })
})

describe('a question on an older revision', () => {
  test('is a pending call, whose answer is checked and gets its defaults', async () => {
    const agent = agentOn(oldServer().server, { name: 'trips' }, call('ask'))
    const run = await agent.generate('go')
    expect(run.pending).toMatchObject([{ prompt: { server: 'trips', message: 'Where?' } }])
    expect((await agent.resolve(pendingId(run), {})).status).toBe('invalid')
    await agent.resolve(pendingId(run), { city: 'Oban', other: {} })
    const { text } = await agent.wait(run.threadId)
    expect(JSON.parse(text)).toEqual({ action: 'accept', content: { city: 'Oban', days: 2 } })
  })

  test('can be declined', async () => {
    const agent = agentOn(oldServer().server, {}, call('ask'))
    const run = await agent.generate('go')
    await agent.resolve(pendingId(run), 'No', { isError: true })
    expect((await agent.wait(run.threadId)).text).toBe('{"action":"decline"}')
  })

  test('whose connection was lost ends as unknown', async () => {
    const { server, logged } = oldServer()
    const agent = agentOn(server, {}, call('ask'))
    const run = await agent.generate('go')
    process.kill(Number(logged('start')[0]?.split(' ')[1]))
    await eventually(() => expect(logged('start').map(isAlive)).toEqual([false]))
    await agent.resolve(pendingId(run), { city: 'Oban' })
    const ended = await agent.wait(run.threadId)
    expect([outcomes(ended), ended.text]).toEqual([['unknown'], expect.stringMatching(/may have happened/)])
    expect(logged('tools/call')).toHaveLength(1)
  })

  test('never goes to another thread', async () => {
    const { ask } = await opened(oldServer().server).tools()
    const start = (threadId: string, after: number) =>
      ask!.execute!({ after }, { threadId, abortSignal: new AbortController().signal } as any)
    const results: any[] = await Promise.all([start('a', 50), start('b', 0)])
    for (const { parts } of results) expect(parts.output).toMatch(/cannot tell which call/)
  })
})
