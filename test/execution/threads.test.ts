import { execFile } from 'node:child_process'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { configureThreadPool, threadTool, wrapTool } from '../../src/index.js'
import { fakeClock } from '../../src/testing/index.js'
import { collect, eventually, journalOf, outcomes } from '../support/agents.js'
import { agentFor, callOnce, lull } from './helpers.js'

configureThreadPool({ size: 1, memoryMb: 128 })

const module = new URL('./fixtures/work.ts', import.meta.url)
const onThread = (name?: string, fields = {}) =>
  threadTool({ module, export: name, inputSchema: { type: 'object' }, ...fields })

function spinner() {
  const turns = new BigInt64Array(new SharedArrayBuffer(8))
  const count = () => Atomics.load(turns, 0)
  return {
    work: wrapTool(onThread('spin', { timeoutMs: 1000 }), { before: () => ({ turns }) }),
    spinning: () => eventually(() => expect(count()).toBeGreaterThan(0)),
    stopped: () =>
      eventually(async () => {
        const before = count()
        await lull()
        expect(count()).toBe(before)
      }),
  }
}

describe('threadTool', () => {
  it('runs TypeScript on a thread, with its context', async () => {
    const caller = { threadId: 't', owner: 'ann', config: { work: { unit: 'm' } } }
    const { calls, runId } = await agentFor(onThread(), { n: 2 }).generate('go', caller)
    const { id, output } = calls[0] as any
    const context = { toolCallId: id, idempotencyKey: id, runId, threadId: 't', owner: 'ann', config: { unit: 'm' } }
    expect(output).toMatchObject({ n: 4, context })
    expect(output.thread).toBeGreaterThan(0)
  })

  it.each([
    ['a relative path', { module: 'test/execution/fixtures/work.ts' }, { n: 4 }],
    ['a .js name for a .ts file', { module: module.href.replace(/ts$/, 'js') }, { n: 4 }],
    ['CommonJS', { module: new URL('./plain.cjs', module), export: 'triple' }, 6],
  ])('takes %s', async (_, fields, output) => {
    expect(await callOnce(onThread(undefined, fields), { n: 2 })).toMatchObject({ output })
  })

  it('passes on all progress before the output', async () => {
    const events: any[] = await collect(agentFor(onThread('steps')).stream('go'))
    const said = events.filter(({ type }) => /progress|settled/.test(type)).map((event) => event.data ?? event.output)
    expect(said).toEqual([...Array(50).keys(), 'last', { big: '1' }])
  })

  it("keeps a toolError, and an error's fields", async () => {
    expect(await callOnce(onThread('refuse'))).toMatchObject({ outcome: 'error', error: 'refused' })
    const onToolError = ({ code, message }: any) => `${code} ${message}`
    expect((await callOnce(onThread('fail'), {}, { onToolError })).error).toBe('EBUSY busy')
  })

  it.each(['timeout', 'cancelled'])('stops a spinning call as %s, and only then starts the next', async (outcome) => {
    const [{ work, spinning, stopped }, clock] = [spinner(), fakeClock()]
    const [agent, other] = [agentFor(work, {}, { clock }), agentFor(onThread(), { n: 1 })]
    const running = agent.generate('go', { threadId: 't' })
    await spinning()
    const next = other.generate('go', { threadId: 'next' })
    await lull()
    await eventually(async () => expect((await journalOf(other, 'next')).at(-1).type).toBe('call.placed'))
    await (outcome === 'timeout' ? clock.advance(1000) : agent.cancel('t'))
    expect([await running, await next].flatMap(outcomes)).toEqual([outcome, 'ok'])
    await stopped()
  })

  it.each([
    ['exit', /thread died.*code: 3/],
    ['hoard', /thread died.*memory/],
  ])('fails one call when its thread dies of %s', async (name, message) => {
    const [died, next] = await Promise.all([callOnce(onThread(name)), callOnce(onThread(), { n: 1 })])
    expect([died.error, next.outcome]).toEqual([expect.stringMatching(message), 'ok'])
  })

  it('verifies a call whose thread dies', async () => {
    const verify = () => ({ happened: true, output: 'found' })
    expect(await callOnce(onThread('exit', { verify }))).toMatchObject({ outcome: 'ok', output: 'found' })
  })

  it('outlives a thread that dies between calls', async () => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
    onTestFinished(() => warn.mockRestore())
    const left = await callOnce(onThread('leave'))
    await eventually(() => expect(left.error ?? warn.mock.calls.join()).toContain('left behind'))
    expect((await callOnce(onThread(), { n: 1 })).outcome).toBe('ok')
  })

  it('names what is missing or wrong', async () => {
    expect((await callOnce(onThread('spun'))).error).toMatch(/work\.ts has no function exported as "spun".*spin/)
    expect((await callOnce(onThread('x', { module: 'gone.js' }))).error).toMatch(/gone\.js.*no such file/)
    expect(() => onThread('x', { module: undefined })).toThrow(/module must be a path/)
    expect(() => onThread('x', { module: 'node:fs' })).toThrow(/module must be a path/)
    expect(() => onThread('x', { execute() {} })).toThrow(/execute is not an option/)
    expect(() => configureThreadPool({ size: 2 })).toThrow(/before a thread tool runs/)
  })

  it('works when built, and lets the process end', async () => {
    const node = (...args: string[]) => promisify(execFile)(process.execPath, args, { timeout: 50_000 })
    const built = resolve('dist')
    expect((await node('test/execution/fixtures/program.mjs', pathToFileURL(built).href)).stdout).toBe('42\n')
  })
})
