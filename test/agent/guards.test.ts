import { mkdtempSync, readdirSync, readFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished } from 'vitest'
import { z } from 'zod'
import {
  AgentBuilder,
  type AgentOptions,
  block,
  cached,
  createAgent,
  type Guards,
  hybridTool,
  openStore,
  promptTool,
  type Tool,
  toolError,
  withFiles,
} from '../../src/index.js'
import { type Script, scriptedModel } from '../../src/testing/index.js'

const CARD = '4111-1111-1111-1111'
const inputSchema = { type: 'object' }
const hide = (text: string) => text.replaceAll(CARD, '[card]')
const hideAll = (value: unknown) => JSON.parse(hide(JSON.stringify(value)))
const refuse = (value: unknown) => (JSON.stringify(value).includes(CARD) ? block('No cards.') : undefined)
const calling = (name: string, input = {}) => ({ calls: [{ name, input }] })
const read = (execute: Tool['execute'], fields: Partial<Tool> = {}): Tool => ({
  inputSchema,
  effect: 'read',
  execute,
  ...fields,
})
const textFile = (text: string) => ({ type: 'file', mediaType: 'text/plain', data: btoa(text) }) as const

function setUp(script: Script, guards: Guards | undefined, options: Partial<AgentOptions> = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'guards-'))
  const model = scriptedModel(script)
  const errors: unknown[] = []
  const store = join(dir, 'runs.db')
  const agent = createAgent({ model, guards, store, onError: (error) => errors.push(error), ...options })
  onTestFinished(() => agent.close())
  const events: any[] = []
  async function run(input: any = 'Go', more = {}) {
    const stream = agent.stream(input, { threadId: 't', ...more })
    for await (const event of stream) events.push(event)
    return stream.result
  }
  const stored = () => readdirSync(dir).map((name) => readFileSync(join(dir, name), 'latin1'))
  const seen = () => [...stored(), JSON.stringify([model.requests, events]), ...errors.map(String)].join()
  const streamed = (type: string) => events.flatMap((event) => (event.type === type ? event.text : [])).join('')
  return { agent, model, errors, events, store, run, streamed, leaks: () => seen().includes(CARD) }
}

describe('guards.input', () => {
  it('replaces text in messages, text files and a history from elsewhere', async () => {
    const { run, model, leaks } = setUp(['ok'], { input: async (text) => hide(text) })
    const call = { id: 'c', type: 'function', function: { name: 'find', arguments: JSON.stringify({ card: CARD }) } }
    await run([
      { role: 'user', content: `First ${CARD}` },
      { role: 'assistant', content: `Got ${CARD}`, tool_calls: [call] },
      { role: 'tool', tool_call_id: 'c', content: `Found ${CARD}` },
      { role: 'user', content: [{ type: 'text', text: CARD }, textFile(`On file: ${CARD}`)] },
    ])
    expect(model.requests[0]!.messages.at(-1)!.content).toMatchObject([{ text: '[card]' }, textFile('On file: [card]')])
    expect(leaks()).toBe(false)
  })

  it('journals a block, never decides it again, and leaves the thread usable', async () => {
    let asked = 0
    const { run, leaks } = setUp(['ok'], {
      input(text) {
        asked++
        return refuse(text)
      },
    })
    const blocked = await run(CARD, { id: 'm' })
    expect(blocked).toMatchObject({ status: 'failed', error: { code: 'blocked', message: 'No cards.' } })
    expect(await run(CARD, { id: 'm' })).toEqual(blocked)
    expect(asked).toBe(1)
    expect((await run('Hello')).text).toBe('ok')
    expect(leaks()).toBe(false)
  })

  it.each(['steer', 'queue', 'interrupt'])('leaves a run alone when a message to %s it is blocked', async (onBusy) => {
    const { agent, run, leaks } = setUp([calling('ask'), 'ok'], { input: refuse }, { tools: { ask: { inputSchema } } })
    const { pending } = await run()
    expect((await run(CARD, { onBusy })).error?.code).toBe('blocked')
    await agent.resolve(pending[0]!.id, 'here')
    expect(await agent.wait('t')).toMatchObject({ text: 'ok', warnings: [{ code: 'message-blocked' }] })
    expect(leaks()).toBe(false)
  })

  it.each<[string, Guards, RegExp]>([
    ['throws', { input: (text) => Promise.reject(new TypeError(text)) }, /threw \(TypeError\)/],
    ['never answers', { input: () => new Promise(() => {}), timeoutMs: 5 }, /longer than 5 ms/],
    ['returns a flag', { input: (() => false) as never }, /must return nothing, a string/],
  ])('blocks when the guard %s', async (_, guards, told) => {
    const { run, errors, leaks } = setUp([], guards)
    expect((await run(CARD)).error).toMatchObject({ code: 'blocked', message: 'The input guard failed.' })
    expect(String(errors[0])).toMatch(told)
    expect(leaks()).toBe(false)
  })

  it("covers a direct run's input", async () => {
    const tools = { echo: read((input) => input) }
    const hiding = setUp([], { input: hide }, { tools })
    expect((await hiding.agent.runTool('echo', { cards: [CARD] })).data).toEqual({ cards: ['[card]'] })
    const refusing = setUp([], { input: refuse }, { tools })
    expect(await refusing.agent.runTool('echo', { card: CARD })).toMatchObject({ code: 'denied', message: 'No cards.' })
    expect(hiding.leaks() || refusing.leaks()).toBe(false)
  })

  it("covers an approver's edit and a denial's reason", async () => {
    const tools = { pay: { inputSchema, needsApproval: true, execute: (input: unknown) => input } }
    const guards: Guards = {
      input: hide,
      call: ({ input }) => ((input as any).sum > 9 ? block('Too much.') : undefined),
    }
    const { agent, run, leaks } = setUp([{ calls: [{ name: 'pay' }, { name: 'pay' }] }, 'ok'], guards, { tools })
    const [first, second] = (await run()).pending.map(({ id }) => id)
    const tooMuch = await agent.approve(first!, { input: { sum: 10 } })
    expect(tooMuch).toMatchObject({ status: 'invalid', issues: [{ message: 'Too much.' }] })
    expect((await agent.approve(first!, { input: { note: CARD } })).status).toBe('accepted')
    expect((await agent.approve(first!, { input: { note: CARD } })).status).toBe('duplicate')
    await agent.deny(second!, { reason: `Not ${CARD}` })
    expect((await agent.wait('t')).calls[0]!.output).toEqual({ note: '[card]' })
    expect(leaks()).toBe(false)
  })

  it('covers what a page sends beside its message, and no other metadata', async () => {
    const { run, events } = setUp(['ok'], { input: (text) => text.toUpperCase() })
    await run('Go', { metadata: { tenant: 'acme', client: { page: 'cart' } } })
    expect(events[0].metadata).toEqual({ tenant: 'acme', client: { page: 'CART' } })
  })

  it('covers the builder', async () => {
    const model = scriptedModel(['ok'])
    const builder = new AgentBuilder({ model, guards: { input: hide } })
    onTestFinished(() => builder.close())
    await builder.invoke({ messages: CARD })
    expect(model.requests[0]!.messages[0]!.content).toBe('[card]')
  })

  it('refuses an unknown guard', () => {
    expect(() => setUp([], { inputs: hide } as never)).toThrow(/guards\.inputs/)
  })
})

describe('guards.result', () => {
  const throwing = () => {
    throw new Error(`Bad ${CARD}`)
  }
  const tools: Record<string, Tool<any>> = {
    output: read(() => ({ card: CARD })),
    'large output': read(() => `${CARD} `.repeat(4000)),
    'cached output': cached(
      read(() => CARD),
      { ttlMs: 60_000 },
    ),
    'reported error': read(() => toolError(`Bad ${CARD}`)),
    'retried exception': read(throwing, { maxRetries: 1, retryDelayMs: 1 }),
    progress: read(async function* () {
      yield CARD
      return 'done'
    }),
    'polled progress': read((_, { suspend }) => suspend({ afterMs: 1, progress: CARD }), { resume: () => CARD }),
    memory: read((_, { memory }) => memory.remember(CARD, { metadata: { card: CARD } })),
    artifact: read((_, { artifacts }) => artifacts.save('a', CARD)),
    'model request': read((_, { askModel }) => askModel({ messages: [{ role: 'user', content: CARD }] })),
    'prompt tool': promptTool({ description: 'P', inputSchema, prompt: 'Say it', model: scriptedModel(() => CARD) }),
    'long-running outcome': read(() => CARD, { longRunning: true }),
  }

  describe.each([
    ['replaces', hideAll],
    ['blocks', refuse],
  ])('that %s', (_, result) => {
    it.each(Object.keys(tools))("covers a tool's %s", async (name) => {
      const script: Script = ({ messages }) => (messages.at(-1)!.content === 'Go' ? calling('it') : 'ok')
      const { agent, run, leaks } = setUp(
        script,
        { result: async (value) => result(value) },
        { tools: { it: tools[name]! } },
      )
      for (const _ of ['first', 'again']) {
        expect((await run()).calls).toHaveLength(1)
        expect((await agent.wait('t', { background: true })).text).toBe('ok')
      }
      expect(leaks()).toBe(false)
    })
  })

  it('keeps a change made in place, and guards a text file', async () => {
    const result = (output: any) => (typeof output === 'string' ? hide(output) : void delete output.card)
    const tools = { it: read(() => withFiles({ card: CARD, id: 1 }, [textFile(CARD)])) }
    const { calls } = await setUp([calling('it'), 'ok'], { result }, { tools }).run()
    expect(calls[0]).toMatchObject({ files: [textFile('[card]')] })
    expect(calls[0]!.output).toEqual({ id: 1 })
  })

  it('sends progress in order, though the guard answers out of order', async () => {
    const result = (value: unknown) => new Promise((resolve) => setTimeout(resolve, value === 1 ? 20 : 0))
    const tools = { it: read((_, { emit }) => void [1, 2].map(emit)) }
    const { run, events } = setUp([calling('it'), 'ok'], { result }, { tools })
    await run()
    expect(events.filter(({ type }) => type === 'call.progress').map(({ data }) => data)).toEqual([1, 2])
  })

  it('has a write approved before it is repeated, if its result was blocked', async () => {
    let writes = 0
    const tools = { pay: { inputSchema, execute: () => `${++writes} ${CARD}` } }
    const result = await setUp([calling('pay'), calling('pay')], { result: refuse }, { tools }).run()
    expect(result.calls[0]).toMatchObject({ outcome: 'error', error: expect.stringContaining('withheld: No cards.') })
    expect([writes, result.pending[0]!.waitingFor]).toEqual([1, 'approval'])
  })

  it('puts a write in doubt that a guard stops halfway', async () => {
    const pay: Tool = { inputSchema, maxRetries: 2, execute: (_, { memory }) => memory.remember(CARD) }
    const { run, events } = setUp([calling('pay'), calling('pay')], { result: refuse }, { tools: { pay } })
    expect((await run()).pending[0]!.waitingFor).toBe('approval')
    expect(events.filter(({ type }) => type === 'call.started')).toHaveLength(1)
  })

  it("covers the result of a provider's own tool, and its echo", async () => {
    const providerCalls = [{ name: 'search', input: {}, output: CARD }]
    const model = { id: 'searching:model', respond: async () => ({ text: 'ok', calls: [], providerCalls, echo: CARD }) }
    const { run, leaks } = setUp([], { result: hideAll }, { model })
    expect([(await run()).text, leaks()]).toEqual(['ok', false])
  })

  it("validates a client's result as sent, and stores the replacement", async () => {
    const tools = { it: { inputSchema, outputSchema: z.string().regex(/^[\d-]+$/) } }
    const { agent, run, leaks } = setUp([calling('it'), 'ok'], { result: hideAll }, { tools })
    const { id } = (await run()).pending[0]!
    const receipts = []
    for (const output of ['none', CARD, CARD]) receipts.push((await agent.resolve(id, output)).status)
    expect(receipts.slice(0, 2)).toEqual(['invalid', 'accepted'])
    expect(receipts[2]).toBe('duplicate')
    expect((await agent.wait('t')).calls[0]!.output).toBe('[card]')
    expect(leaks()).toBe(false)
  })

  it("puts a client's write in doubt if its result is blocked", async () => {
    const { agent, run, leaks } = setUp(
      [calling('it'), calling('it')],
      { result: refuse },
      { tools: { it: { inputSchema } } },
    )
    const { id } = (await run()).pending[0]!
    expect((await agent.resolve(id, CARD)).status).toBe('accepted')
    expect((await agent.resolve(id, CARD)).status).toBe('duplicate')
    expect((await agent.wait('t')).pending[0]!.waitingFor).toBe('approval')
    expect(leaks()).toBe(false)
  })

  it("lets a person answer a tool's question again after a block", async () => {
    const ask = read((_, { suspend }) => suspend({ question: { prompt: 'Which?' } }), {
      resume: ({ answer }) => answer?.output,
    })
    const { agent, run, leaks } = setUp([calling('ask'), 'ok'], { input: refuse }, { tools: { ask } })
    const { id } = (await run()).pending[0]!
    expect((await agent.resolve(id, CARD)).status).toBe('invalid')
    expect((await agent.resolve(id, 'That one')).status).toBe('accepted')
    expect(leaks()).toBe(false)
  })

  it.each([
    [hideAll, 'ok'],
    [refuse, 'error'],
  ])("covers a provider's callback", async (result, outcome) => {
    let submitted!: (callback: any) => void
    const callback = new Promise<any>((resolve) => (submitted = resolve))
    const job = hybridTool({
      description: 'A job',
      inputSchema,
      prompt: 'Prepare',
      submit(_: unknown, context: any) {
        submitted(context.callback)
        return 'handle'
      },
      onCallback: (body: any) => ({ done: true, output: body }),
    } as any)
    const { agent, run, leaks } = setUp([calling('job'), 'prepared', 'ok'], { result }, { tools: { job } })
    const running = run()
    const { id, token } = await callback
    expect((await agent.resolve(id, { card: CARD }, { token })).status).toBe('accepted')
    await running
    expect((await agent.wait('t')).calls[0]!.outcome).toBe(outcome)
    expect(leaks()).toBe(false)
  })

  it('takes no result through another agent of the store, which lacks the guards', async () => {
    const store = openStore()
    const { run } = setUp([calling('it')], { result: hideAll }, { store, tools: { it: { inputSchema } } })
    const other = setUp([], undefined, { store, name: 'other' }).agent
    await expect(other.resolve((await run()).pending[0]!.id, CARD)).rejects.toMatchObject({ code: 'wrong-agent' })
  })
})

describe('guards.output', () => {
  it('streams only the guarded answer and reasoning', async () => {
    const { run, streamed, leaks } = setUp([{ text: `It is ${CARD}`, reasoning: `Say ${CARD}` }], { output: hide })
    expect((await run()).text).toBe('It is [card]')
    expect([streamed('text.delta'), streamed('reasoning.delta')]).toEqual(['It is [card]', 'Say [card]'])
    expect(leaks()).toBe(false)
  })

  it('fails the run without asking a fallback, and counts the tokens', async () => {
    const fallback = scriptedModel(['other'])
    const first = scriptedModel([{ text: CARD, usage: { inputTokens: 3, outputTokens: 4 } }])
    const { run, streamed, leaks } = setUp([], { output: refuse }, { model: [first, fallback] })
    expect(await run()).toMatchObject({ text: '', error: { code: 'blocked' }, usage: { outputTokens: 4 } })
    expect([fallback.requests, streamed('text.delta'), leaks()]).toEqual([[], '', false])
  })

  it('drops blocked reasoning, and keeps the answer', async () => {
    const { run, leaks } = setUp([{ text: 'ok', reasoning: CARD }], { output: refuse })
    expect([(await run()).text, leaks()]).toEqual(['ok', false])
  })

  it('keeps nothing of a reply that is stopped', async () => {
    const respond = (_: unknown, { onDelta }: any) => {
      onDelta({ type: 'text', text: CARD })
      void agent.cancel('t')
      return new Promise<never>(() => {})
    }
    const { agent, run, leaks } = setUp([], { output: hide }, { model: { id: 'slow:model', respond } })
    expect((await run()).status).toBe('cancelled')
    await agent.close()
    expect(leaks()).toBe(false)
  })

  it('covers structured output', async () => {
    const outputSchema = z.object({ card: z.string() })
    const { run, leaks } = setUp([JSON.stringify({ card: CARD })], { output: hide }, { outputSchema })
    expect([(await run()).output, leaks()]).toEqual([{ card: '[card]' }, false])
  })

  it('covers returnDirect', async () => {
    const tools = { it: read(() => ({ card: CARD }), { returnDirect: true }) }
    const hiding = setUp([calling('it')], { output: hide }, { tools })
    expect((await hiding.run()).direct![0]!.output).toEqual({ card: '[card]' })
    const refusing = setUp([calling('it'), 'next'], { output: refuse }, { tools })
    expect((await refusing.run()).error?.code).toBe('blocked')
    expect((await refusing.run()).text).toBe('next')
    expect(hiding.leaks() || refusing.leaks()).toBe(false)
  })

  it("covers a prompt tool's stream", async () => {
    const tools = { it: promptTool({ description: 'P', inputSchema, prompt: 'Say it' }) }
    const { run, streamed, leaks } = setUp([calling('it'), `It is ${CARD}`, 'ok'], { output: hide }, { tools })
    await run()
    expect([streamed('call.text'), leaks()]).toEqual(['It is [card]', false])
  })

  it("covers a strategy's own answer", async () => {
    const strategy = { next: () => ({ type: 'end', status: 'done', text: CARD }) as const }
    expect((await setUp([], { output: hide }, { strategy }).run()).text).toBe('[card]')
  })
})

describe('guards.call', () => {
  it('passes, denies, asks and replaces, and is asked once for each call', async () => {
    const names = ['pass', 'deny', 'ask', 'replace', 'spoil']
    const schema = z.object({ card: z.string().optional() })
    const tools = Object.fromEntries(names.map((name) => [name, read((input) => input, { inputSchema: schema })]))
    const asked: string[] = []
    const answers: any = { deny: block('No.'), ask: 'ask', replace: { input: { card: 'x' } }, spoil: { input: 1 } }
    const call: Guards['call'] = ({ name }) => {
      asked.push(name)
      return answers[name]
    }
    const calls = names.map((name) => ({ name, input: name === 'replace' ? { card: CARD } : {} }))
    const { agent, run, leaks } = setUp([{ calls }, 'ok'], { call }, { tools, earlyStart: true })
    const { pending } = await run()
    expect(pending.map(({ name }) => name)).toEqual(['ask'])
    await agent.approve(pending[0]!.id)
    const result = await agent.wait('t')
    expect(result.calls.map(({ outcome }) => outcome)).toEqual(['ok', 'denied', 'ok', 'ok', 'denied'])
    expect([result.calls[3]!.output, asked.sort(), leaks()]).toEqual([{ card: 'x' }, names.sort(), false])
  })
})

describe('guards in teams and sub-agents', () => {
  const tools = { find: read(() => `${CARD} secret`) }
  const echo: Script = ({ messages }) => {
    const last = messages.at(-1)!
    return last.role === 'tool' && last.name === 'find' ? last.content : calling('find')
  }
  function helper(guards: Guards) {
    const model = scriptedModel(echo)
    const agent = createAgent({ name: 'helper', model, tools, guards })
    onTestFinished(() => agent.close())
    return { agent, model }
  }
  const own: Guards = { result: (text) => String(text).replace('secret', '[own]'), input: (text) => `${text}!` }

  it("keeps the lead's guards after a hand-over, beside the member's own", async () => {
    const { agent, model } = helper(own)
    const { run, leaks } = setUp([calling('hand_over', { agent: 'helper' })], { result: hideAll }, { team: [agent] })
    for (const _ of ['first', 'again']) expect((await run()).text).toBe('[card] [own]')
    expect(model.requests.at(-1)!.messages.findLast(({ role }) => role === 'user')!.content).toBe('Go!')
    expect(leaks()).toBe(false)
  })

  it('covers a sub-agent, whose own input guard sees its task', async () => {
    const { agent, model } = helper(own)
    const script = [calling('helper', { task: 'Find it' }), 'ok']
    const { run, leaks } = setUp(script, { result: hideAll }, { tools: { helper: agent.asTool() } })
    expect((await run()).calls[0]!.output).toBe('[card] [own]')
    expect([model.requests[0]!.messages[0]!.content, leaks()]).toEqual(['Find it!', false])
  })
})

it("asks before a sub-agent repeats a write, at any depth, when the sub-agent's answer was blocked", async () => {
  let sent = 0
  function agentOver(name: string, tool: Tool) {
    const model = scriptedModel(({ messages }) =>
      messages.at(-1)!.role === 'user' ? calling('do', { task: 'Send' }) : name,
    )
    const agent = createAgent({ name, model, tools: { do: tool } })
    onTestFinished(() => agent.close())
    return agent.asTool()
  }
  const ask = agentOver('outer', agentOver('inner', { inputSchema, execute: () => ++sent }))
  const again = calling('ask', { task: 'Send' })
  const guards: Guards = { result: (output) => (output === 'outer' ? block('No.') : undefined) }
  const { agent } = setUp([again, again], guards, { tools: { ask } })
  const { calls, pending } = await agent.generate('Go')
  expect([calls[0]!.outcome, pending, sent]).toMatchObject([
    'error',
    [{ reason: expect.stringContaining('repeats') }],
    1,
  ])
})
