import { describe, expect, it, vi } from 'vitest'
import { z } from 'zod'
import { hybridTool, type Tool, toolError, wrapTool } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, callThenEcho, eventually, gate, outcomes, pendingId, testAgent } from '../support/agents.js'

const fail = (): never => {
  throw new Error('ECONNRESET')
}
const polled = (_: unknown, { suspend }: any) => suspend({ state: 'job', afterMs: 1 })

/** Runs a model that repeats the call once, whatever came of it. */
async function payTwice(pay: Tool) {
  const model = scriptedModel(({ tools, messages }) => {
    if (tools.length === 0) return 'prepared'
    return messages.filter(({ role }) => role === 'tool').length < 2 ? { calls: [call('pay', { amount: 5 })] } : 'done'
  })
  return testAgent({ model, tools: { pay: { ...pay, retryDelayMs: 1 } } }).generate('Pay')
}

describe('the repeat of a write', () => {
  const paying = anyTool({ execute: () => 'paid' })
  it.each<[string, Tool]>([
    ['its output breaks its schema', { ...paying, outputSchema: { type: 'number' } }],
    ['its output cannot be read', anyTool({ execute: () => ({ toJSON: fail }) })],
    ['its polls throw', anyTool({ execute: polled, resume: fail })],
    ['it suspends with no resume', anyTool({ execute: polled })],
    [
      'its state cannot be stored',
      anyTool({ execute: (_, { suspend }) => suspend({ state: { toJSON: fail } as any, afterMs: 1 }), resume: fail }),
    ],
    ['an after hook throws', wrapTool({ ...paying, maxRetries: 2 }, { after: fail })],
    ['an after hook refuses its output', wrapTool(paying, { after: () => toolError('No.') })],
    ['its toModelOutput throws', { ...paying, toModelOutput: fail } as Tool],
    [
      "its job's status cannot be read",
      hybridTool({ inputSchema: { type: 'object' }, prompt: 'Go', submit: () => 1, poll: () => 7 as any, pollMs: 1 }),
    ],
  ])('needs approval if %s', async (_, pay) => {
    const run = await payTwice(pay)
    expect(outcomes(run)).toEqual(['error', undefined])
    expect(run.calls[0]?.error).toMatch(/may or may not have taken effect/)
    expect(run.pending).toMatchObject([{ waitingFor: 'approval', reason: expect.stringMatching(/repeats/) }])
  })

  it.each<[string, Tool]>([
    ['it throws', anyTool({ execute: fail })],
    ['it reports its own failure', anyTool({ execute: () => toolError('Declined.') })],
    ['its job reports a failure', anyTool({ execute: polled, resume: () => toolError('Declined.') })],
    ['a before hook refuses it', wrapTool(paying, { before: () => toolError('No.') })],
    ['it is idempotent', anyTool({ effect: 'idempotent', execute: polled, resume: fail })],
  ])('needs none if %s', async (_, pay) => {
    expect(outcomes(await payTwice(pay))).toEqual(['error', 'error'])
  })
})

describe('a suspended call', () => {
  const run = (job: Partial<Tool>) => {
    const agent = testAgent({ model: callThenEcho(call('job')), tools: { job: anyTool({ retryDelayMs: 1, ...job }) } })
    return { agent, result: agent.generate('Go', { threadId: 't' }) }
  }

  it('outlasts polls that fail now and then', async () => {
    let polls = 0
    const resume = (wake: unknown, context: unknown) =>
      ++polls % 3 ? fail() : polls < 9 ? polled(wake, context) : 'video'
    expect((await run({ execute: polled, resume }).result).text).toBe('video')
  })

  it('is given its answer again after a resume that threw', async () => {
    const resume = vi.fn(({ answer }) => answer.output).mockImplementationOnce(fail)
    const { agent, result } = run({ execute: (_, { suspend }) => suspend({ question: {} }), resume })
    await agent.resolve(pendingId(await result), 'yes')
    expect((await agent.wait('t')).text).toBe('yes')
  })

  it.each([
    ['its polls keep failing', { execute: polled, resume: fail }],
    ['it has no resume', { execute: polled }],
  ])('has its outside work stopped when %s', async (_, job) => {
    const cancel = vi.fn()
    await run({ ...job, cancel }).result
    await eventually(() => expect(cancel.mock.calls.map(([state]) => state)).toEqual(['job']))
  })

  it('has it stopped when it suspends only after it was cancelled', async () => {
    const [submit, cancel] = [gate(), vi.fn()]
    const execute = async (input: unknown, context: unknown) => submit.pass().then(() => polled(input, context))
    const { agent } = run({ execute, resume: fail, cancel })
    await submit.reached
    await agent.cancel('t')
    submit.open('')
    await eventually(() => expect(cancel.mock.calls.map(([state]) => state)).toEqual(['job']))
  })

  it('does not have it stopped when the job has finished', async () => {
    const cancel = vi.fn()
    const { agent, result } = run({ execute: polled, resume: () => 'video', outputSchema: { type: 'number' }, cancel })
    expect(outcomes(await result)).toEqual(['error'])
    await agent.close()
    expect(cancel).not.toHaveBeenCalled()
  })
})

it.each([
  [{ amount: 5, currency: 'usd' }, 'waiting'],
  [{ amount: 5, note: 'second try' }, 'waiting'],
  [{ amount: 5, currency: 'eur' }, 'done'],
])('knows a repeat by what its input parses to: %j is %s', async (second, status) => {
  const inputSchema = z.object({ amount: z.number(), currency: z.string().default('usd') })
  const pay = anyTool({ inputSchema, outputSchema: z.string(), execute: () => 1 })
  const model = scriptedModel([{ calls: [call('pay', { amount: 5 })] }, { calls: [call('pay', second)] }, 'done'])
  expect((await testAgent({ model, tools: { pay } }).generate('Pay')).status).toBe(status)
})
