import { expect, it, vi } from 'vitest'
import { z } from 'zod'
import type { Tool } from '../../src/index.js'
import { anyTool, call, callThenEcho, gate, outcomes, pendingId, testAgent } from '../support/agents.js'
import { never } from './helpers.js'

const THREAD = { threadId: 't' }
const payer = (fields: Partial<Tool>) =>
  testAgent({ model: callThenEcho(call('pay', { id: 1 })), tools: { pay: anyTool(fields) } })
const GATED = [{ waitingFor: 'approval', reason: expect.stringContaining('may already have taken effect') }]

it('gates the repeat of a write that timed out, until it has been approved and has succeeded', async () => {
  const execute = vi.fn((): unknown => 'paid').mockImplementationOnce(never)
  const agent = payer({ timeoutMs: 20, execute })
  expect(outcomes(await agent.generate('Pay.', THREAD))).toEqual(['timeout'])
  const again = await agent.generate('Again.', THREAD)
  expect(again.pending).toMatchObject(GATED)
  expect(execute).toHaveBeenCalledOnce()
  await agent.approve(pendingId(again))
  expect(outcomes(await agent.wait('t'))).toEqual(['ok'])
  expect(outcomes(await agent.generate('Once more.', THREAD))).toEqual(['ok'])
})

it('gates the repeat of a write that was cancelled while it ran', async () => {
  const work = gate()
  const agent = payer({ execute: work.pass })
  const first = agent.generate('Pay.', THREAD)
  await work.reached
  await agent.cancel('t')
  expect((await first).calls[0]?.error).toContain('may or may not')
  expect((await agent.generate('Again.', THREAD)).pending).toMatchObject(GATED)
})

it('has no doubt about a write that never began', async () => {
  const needsApproval = vi.fn(() => false).mockReturnValueOnce(true)
  const agent = payer({ needsApproval, execute: () => 'paid' })
  await agent.generate('Pay.', THREAD)
  await agent.cancel('t')
  expect(outcomes(await agent.generate('Again.', THREAD))).toEqual(['ok'])
})

it('lets a call that is safe to repeat run again', async () => {
  const execute = vi.fn((): unknown => 'set').mockImplementationOnce(never)
  const agent = payer({ effect: 'idempotent', timeoutMs: 20, maxRetries: 0, execute })
  expect(outcomes(await agent.generate('Set.', THREAD))).toEqual(['timeout'])
  expect(outcomes(await agent.generate('Again.', THREAD))).toEqual(['ok'])
})

it.each([
  ['one long text', 'x'.repeat(100_000)],
  ['many short values', Array.from({ length: 20_000 }, (_, n) => n)],
])('gates the repeat of a write with %s, however its input is written', async (_, data) => {
  const inputSchema = z.object({ data: z.unknown(), to: z.string().trim(), copies: z.number().default(1) })
  const agent = payer({ inputSchema, timeoutMs: 20, execute: never })
  const codeOf = async (input: object) => (await agent.runTool('pay', input, THREAD)).code
  expect(await codeOf({ data, to: 'ann' })).toBe('timeout')
  expect(await codeOf({ data, to: 'bob' })).toBe('timeout')
  for (const repeat of [
    { to: 'ann', data },
    { copies: 1, to: ' ann ', data },
  ]) {
    expect(await codeOf(repeat)).toBe('waiting')
    await agent.cancel('t')
  }
})
