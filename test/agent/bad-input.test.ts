import { describe, expect, it, vi } from 'vitest'
import { z } from 'zod'
import { LIMITS } from '../../src/core/limits.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, callThenEcho, journalOf, outcomes, pendingId, testAgent } from '../support/agents.js'

const nested = (depth: number): object => (depth === 0 ? {} : { in: nested(depth - 1) })

describe('a wrong option', () => {
  it.each<[object, RegExp]>([
    [{ model: undefined }, /model is missing/],
    [{ maxSteps: 0 }, /maxSteps must be/],
    [{ maxstep: 3 }, /Did you mean maxSteps/],
    [{ onBusy: 'wait' }, /onBusy must be one of/],
    [{ store: {} }, /store must be/],
    [{ tools: { a: {} } }, /tools\.a\.inputSchema is missing/],
    [{ tools: { a: { ...anyTool(), effect: 'delete' } } }, /tools\.a\.effect/],
    [{ tools: { a: { ...anyTool(), needApproval: true } } }, /Did you mean needsApproval/],
    [{ tools: { a: { ...anyTool(), requireApproval: true } } }, /Did you mean needsApproval/],
    [{ tools: { a: { ...anyTool(), requiresConfirmation: true } } }, /Did you mean needsApproval/],
    [{ tools: { a: anyTool({ approvers: 'supervisor' }) } }, /tools\.a\.approvers holds no call back/],
    [{ tools: { a: anyTool({ approvalTimeoutMs: 1000 }) } }, /Set needsApproval too/],
    [{ tools: { a: { ...anyTool(), handler() {} } } }, /Did you mean execute/],
  ])('is named: %j', (options, message) => {
    expect(() => testAgent({ model: scriptedModel([]), ...options })).toThrow(message)
  })
})

describe('bad input', () => {
  it.each<[any, any, string]>([
    [' ', {}, 'invalid-input'],
    [[], {}, 'invalid-input'],
    [undefined, {}, 'invalid-input'],
    [{ role: 'tool', content: 'x' }, {}, 'invalid-input'],
    [{ role: 'user', content: [{ url: './a.png' }] }, {}, 'invalid-input'],
    ['hi', { threadId: 'a\0' }, 'invalid-option'],
    ['hi', { metadata: nested(LIMITS.payloadNesting) }, 'too-large'],
  ])('is refused and stores nothing (%#)', async (input, options, code) => {
    const agent = testAgent({ model: scriptedModel([]) })
    await expect(agent.generate(input, options)).rejects.toMatchObject({ code })
    expect((await agent.threads()).items).toEqual([])
  })

  it('names an unknown thread', async () => {
    const agent = testAgent({ model: scriptedModel([]) })
    for (const use of [agent.wait, agent.cancel, (id: string) => journalOf(agent, id)]) {
      await expect(use('nope')).rejects.toMatchObject({ code: 'unknown-thread' })
    }
  })

  it('from a model never reaches execute, and the sound call runs', async () => {
    const execute = vi.fn(() => 'ok')
    const needsApproval = ({ n }: any) => (n === 13 ? Promise.reject(new Error('unlucky')) : false)
    const model = callThenEcho(
      call('nope'),
      call('a', { n: 'x' }),
      call('a', { n: 1, ...nested(LIMITS.nesting) }),
      call('a', { n: 13 }),
      call('a', { n: 1 }),
    )
    const run = await testAgent({
      model,
      tools: { a: anyTool({ inputSchema: z.object({ n: z.number() }), needsApproval, execute }) },
    }).generate('go')
    expect(outcomes(run)).toEqual(['error', 'error', 'error', 'denied', 'ok'])
    expect(run.text).toMatch(/no tool named "nope".*\|.*Invalid input.*\bn\b.*\|.*nest deeper.*\|.*unlucky\|ok/s)
    expect(execute).toHaveBeenCalledOnce()
  })

  it('fails the run when a reply has too many calls', async () => {
    const run = await testAgent({ model: callThenEcho(...Array(LIMITS.callsPerReply + 1).fill(call('a'))) }).generate(
      'go',
    )
    expect(run).toMatchObject({ error: { code: 'too-large' }, calls: [] })
  })

  it('keeps an output that is too large or of the wrong shape out of the history', async () => {
    const huge = 'x'.repeat(LIMITS.payloadSize + 1)
    const tools = {
      big: anyTool({ execute: () => huge }),
      odd: anyTool({ outputSchema: z.number(), execute: () => 'x' }),
      ask: anyTool(),
    }
    const agent = testAgent({ model: callThenEcho(call('big'), call('odd'), call('ask')), tools })
    const run = await agent.generate('go')
    expect(outcomes(run)).toEqual(['error', 'error', undefined])
    expect((await agent.resolve(pendingId(run), huge)).status).toBe('invalid')
  })
})
