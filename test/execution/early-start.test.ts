import { describe, expect, it, vi } from 'vitest'
import { type Model, type Tool, ToolyardError } from '../../src/index.js'
import { anyTool, call, echo, eventually, gate, journalOf, outcomes, testAgent } from '../support/agents.js'
import { aborted, lull } from './helpers.js'

type Calls = ReturnType<typeof call>[]

/** A run whose model streams these calls, and then holds its reply back until `finish` says what it is. */
async function writing(streamed: Calls, tools: Record<string, Tool>, options = {}) {
  const reply = gate<Calls | Error>()
  const model: Model = {
    id: 'test:slow',
    async respond(request, { onDelta, abortSignal }) {
      if (reply.pass.mock.calls.length > 0) return { text: echo(request), calls: [] }
      for (const [index, { name, input }] of streamed.entries()) {
        for (const text of JSON.stringify(input)) onDelta({ type: 'call', index, name, text })
      }
      const calls: any = await Promise.race([reply.pass(), aborted(abortSignal)])
      if (calls instanceof Error) throw calls
      return { text: '', calls }
    },
  }
  const agent = testAgent({ model, tools, earlyStart: true, ...options })
  const running = agent.generate('go', { threadId: 't' })
  await reply.reached
  function finish(calls: Calls | Error = streamed) {
    reply.open(calls)
    return running
  }
  return { agent, running, finish, types: async () => (await journalOf(agent, 't')).map(({ type }) => type) }
}

/** With `stay` in its input, a call runs until it is aborted. */
function reader(fields: Partial<Tool> = {}) {
  const execute = vi.fn((input: any, { abortSignal }: any) => (input.stay ? aborted(abortSignal) : input.q))
  return {
    execute,
    read: anyTool({ effect: 'read', execute, ...fields }),
    started: (count = 1) => eventually(() => expect(execute).toHaveBeenCalledTimes(count)),
    stopped: () => eventually(() => expect(execute.mock.calls[0]![1].abortSignal.aborted).toBe(true)),
  }
}

describe('early start', () => {
  it('starts no read on a number that was rounded', async () => {
    const { read, execute } = reader()
    const { finish } = await writing([call('read', { q: 2 ** 60 })], { read })
    await lull()
    await finish([])
    expect(execute).not.toHaveBeenCalled()
  })

  it('runs reads before the reply ends, once, and journals them after it', async () => {
    const { read, execute, started } = reader()
    const { finish, types } = await writing([call('read', { q: 'a}"' }), call('read', { q: 'b' })], { read })
    await started(2)
    expect((await types()).filter((type) => type.startsWith('call.'))).toEqual([])
    const run = await finish()
    expect(run.text).toBe('a}"|b')
    expect(execute.mock.calls.map(([, { toolCallId }]) => toolCallId)).toEqual(run.calls.map(({ id }) => id))
    expect((await types()).filter((type) => type === 'call.started')).toHaveLength(2)
  })

  it.each([
    ['withdraws it', [], ''],
    ['replaces it', [call('read', { q: 'new' })], 'new'],
    ['fails and is asked again', new ToolyardError('unavailable', 'down', { retryable: true }), 'go'],
  ])('stops a call when the model %s', async (_, final, text) => {
    const { read, started, stopped } = reader()
    const { finish } = await writing([call('read', { stay: true })], { read })
    await started()
    const run = await finish(final)
    await stopped()
    expect(run).toMatchObject({ status: 'done', text })
    expect(run.calls.map(({ input }) => input)).not.toContainEqual({ stay: true })
  })

  it.each(['before', 'after'])('stops a call at a cancel %s the reply ends', async (when) => {
    const { read, started, stopped } = reader()
    const { agent, running, finish, types } = await writing([call('read', { stay: true })], { read })
    await started()
    if (when === 'after') {
      void finish()
      await eventually(async () => expect(await types()).toContain('call.started'))
    }
    await agent.cancel('t')
    expect((await running).status).toBe('cancelled')
    await stopped()
  })

  it.each([
    ['a gated call', { needsApproval: true }, {}, 0],
    ['a call that a rule gates', { needsApproval: async () => true }, {}, 0],
    ['a call without its permission', { permission: 'admin' }, {}, 0],
    ['invalid input', { inputSchema: { type: 'object', required: ['other'] } }, {}, 0],
    ['a manual agent', {}, { manual: true }, 0],
    ['a write', { effect: 'write', concurrent: true }, {}, 1],
    ['a sequential agent', {}, { execution: 'sequential' }, 1],
    ['an agent that did not ask', {}, { earlyStart: undefined }, 1],
  ] as const)('leaves out %s', async (_, fields, options, later) => {
    const { read, execute } = reader(fields)
    const { finish } = await writing([call('read', { q: 'a' })], { read }, options)
    await lull()
    expect(execute).not.toHaveBeenCalled()
    await finish()
    expect(execute).toHaveBeenCalledTimes(later)
  })

  it.each([
    ['comes before it', ['write', 'read'], 0, 'new|new'],
    ['has a higher priority', ['read', 'write'], 1, 'new|new'],
    ['comes after it', ['read', 'write'], 0, 'old|new'],
  ])('keeps the order of a read and a write that %s', async (_, names, priority, text) => {
    let value = 'old'
    const tools = {
      read: anyTool({ effect: 'read', execute: () => value }),
      write: anyTool({ priority, execute: () => (value = 'new') }),
    }
    const { finish } = await writing(
      names.map((name) => call(name)),
      tools,
    )
    await lull()
    expect((await finish()).text).toBe(text)
  })

  it('counts an early attempt that failed, and retries it', async () => {
    const { read, execute, started } = reader({ maxRetries: 1, retryDelayMs: 1 })
    execute.mockRejectedValueOnce(new Error('flaky'))
    const { finish, types } = await writing([call('read', { q: 'a' })], { read })
    await started()
    expect(outcomes(await finish())).toEqual(['ok'])
    expect(await types()).toContain('call.retrying')
    expect(execute).toHaveBeenCalledTimes(2)
  })

  it('respects a limit, and frees the slot of a call that it drops', async () => {
    const { read, execute, started } = reader({ concurrency: 1 })
    const { finish } = await writing([call('read', { stay: true }), call('read', { q: 'b' })], { read })
    await started()
    await lull()
    expect(execute).toHaveBeenCalledOnce()
    expect((await finish([call('read', { q: 'a' }), call('read', { q: 'b' })])).text).toBe('a|b')
  })
})
