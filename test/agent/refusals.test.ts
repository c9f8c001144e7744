import { describe, expect, it } from 'vitest'
import { artifactToolset, type ModelRequest, sequenceAgent, ToolyardError, withFiles } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, callThenEcho, collect, journalOf, testAgent } from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'
import { filesIn, isSummary, picture, refusing, said } from './refusing.js'

const thread = { threadId: 't' }
const codes = (run: { warnings?: readonly { code?: string }[] }) => run.warnings?.map(({ code }) => code)
const afterUser = (...calls: ReturnType<typeof call>[]) => {
  return ({ messages }: ModelRequest) => (messages.at(-1)?.content === 'Go' ? { calls } : 'ok')
}
const withPictures = (...names: string[]) => ({ role: 'user', content: names.map(picture) }) as const

describe.each([400, 500])('a refusal in unknown words, with status %i', (status) => {
  it('describes the offending file alone, and no later request searches again', async () => {
    const model = refusing((request) => filesIn(request).includes('bad'), { status })
    const store = await freshDatabase('sqlite')
    const agent = testAgent({ model, store })
    await agent.generate(withPictures('old'), thread)
    const run = await agent.generate(withPictures('bad', 'good'), thread)
    expect([run.status, codes(run)]).toEqual(['done', ['files-described']])
    await agent.close()

    const before = model.requests.length
    await testAgent({ model, store }).generate('More', thread)
    const later = model.requests.slice(before)
    expect(later.map(filesIn)).toEqual([['old', 'good']])
    expect(said(later[0]!)).toMatch(/"bad.*left out/)
  })

  it('withholds one result among several, and keeps the files and the schemas', async () => {
    const look = anyTool({
      inputSchema: { type: 'object', properties: { for: { type: 'string', minLength: 1 } } },
      execute: (input) => `found ${input.for.toUpperCase()}`,
    })
    const answer = afterUser(call('look', { for: 'tea' }), call('look', { for: 'rhubarb' }))
    const model = refusing((request) => said(request).includes('RHUBARB'), { status, answer })
    const agent = testAgent({ model, tools: { look } })
    await agent.generate(withPictures('old'), thread)
    expect(codes(await agent.generate('Go', thread))).toEqual(['messages-withheld'])
    await agent.generate('More', thread)
    const last = model.requests.at(-1)!
    expect([filesIn(last), last.tools[0]?.inputSchema]).toEqual([['old'], look.inputSchema])
    expect(said(last)).toMatch(/found TEA.*Its result is withheld/)
  })

  it('fails the run whose own message is the cause, and goes on without it', async () => {
    const model = refusing((request) => said(request).includes('rhubarb'), { status })
    const agent = testAgent({ model })
    await agent.generate('Hello', thread)
    const before = model.requests.length
    expect((await agent.generate('About rhubarb', thread)).status).toBe('failed')
    expect(model.requests.slice(before).every((request) => said(request).includes('rhubarb'))).toBe(true)
    expect((await agent.generate('Never mind', thread)).status).toBe('done')
    await agent.generate('More', thread)
    expect(said(model.requests.at(-1)!)).toMatch(/Hello.*withheld.*Never mind/)
  })

  it('summarises a history that is too long', async () => {
    const model = refusing((request) => said(request).length > 6000, { status })
    const agent = testAgent({ model })
    const runs = []
    for (let turn = 0; turn < 8; turn++) runs.push(await agent.generate(`${turn} ${'tide '.repeat(250)}`, thread))
    expect(runs.map(({ status }) => status)).toEqual(Array(8).fill('done'))
    expect(new Set(runs.flatMap((run) => codes(run) ?? []))).toEqual(new Set(['history-summarised']))
  })

  it('keeps the older turns when the newest turn has several faults', async () => {
    const hasTwoCalls = ({ messages }: ModelRequest) => messages.some((one) => 'calls' in one && one.calls?.[1])
    const refuses = (request: ModelRequest) => hasTwoCalls(request) || said(request).includes('rhubarb')
    const model = refusing(refuses, { status, answer: afterUser(call('look'), call('look')) })
    const agent = testAgent({ model, tools: { look: anyTool({ execute: () => 'rhubarb' }) } })
    await agent.generate('My name is Ann', thread)
    await agent.generate('Go', thread)
    await agent.generate('More', thread)
    expect(said(model.requests.at(-1)!)).toMatch(/Ann.*result is withheld.*More/)
  })

  it('finds that a model has no system role', async () => {
    const model = refusing(({ instructions }) => Boolean(instructions), { status })
    expect(codes(await testAgent({ model, instructions: 'Be brief' }).generate('Hello'))).toEqual([
      'request-simplified',
    ])
  })

  it('withholds an old message of a short thread whose agent allows no summary', async () => {
    let isStrict = false
    const model = refusing((request) => isStrict && said(request).includes('rhubarb'), { status })
    const agent = testAgent({ model, summarise: false })
    await agent.generate('About rhubarb', thread)
    isStrict = true
    expect((await agent.generate('More', thread)).status).toBe('done')
  })

  it('costs the thread nothing when the history is not the cause', async () => {
    let broken = false
    const model = refusing(() => broken, { status })
    const agent = testAgent({ model })
    await agent.generate([{ role: 'user', content: 'tide '.repeat(900) }, withPictures('a', 'b')], thread)
    broken = true
    const before = model.requests.length
    const run = await agent.generate('Second', thread)
    expect([run.status, run.warnings]).toEqual(['failed', undefined])
    expect(model.requests.slice(before).filter((request) => !isSummary(request)).length).toBeLessThanOrEqual(6)
    broken = false
    await agent.generate('Third', thread)
    expect(filesIn(model.requests.at(-1)!)).toEqual(['a', 'b'])
    expect(said(model.requests.at(-1)!)).toMatch(/tide.*Second.*Third/)
  })

  it('keeps no change when the refusal passes by itself', async () => {
    let refusals = 0
    const model = refusing(() => refusals-- > 0, { status, answer: (request) => `I see ${filesIn(request)}` })
    const agent = testAgent({ model })
    await agent.generate(withPictures('a'), thread)
    refusals = 1
    expect(await agent.generate('And now?', thread)).toMatchObject({ text: 'I see a' })
    expect(await agent.generate('And now?', thread)).toMatchObject({ text: 'I see a' })
  })
})

describe('a remedy', () => {
  const tools = { snap: anyTool({ execute: () => withFiles('The page', [picture('page')]) }) }

  it('covers later images too when the model says that it takes none', async () => {
    const words = 'unknown variant `image_url`, expected `text`'
    const model = refusing((request) => filesIn(request).length > 0, { words, answer: afterUser(call('snap')) })
    const agent = testAgent({ model, tools })
    await agent.generate('Go', thread)
    await agent.generate('Go', thread)
    expect(model.requests.map((request) => filesIn(request).length)).toEqual([0, 1, 0, 0, 0])
  })

  it.each([
    ['Your input was flagged by moderation', 'done'],
    ['This key may not use this model', 'failed'],
  ])('is looked for after a 403 only if it names a filter: %s', async (words, status) => {
    const forbidden = new ToolyardError('auth', words, { providerStatus: 403 })
    const agent = testAgent({
      model: scriptedModel((request) => (said(request).includes('rhubarb') ? forbidden : 'ok')),
    })
    await agent.generate('About rhubarb', thread)
    expect((await agent.generate('Never mind', thread)).status).toBe(status)
  })

  it('holds only for the model that needed it', async () => {
    const store = await freshDatabase('sqlite')
    const first = testAgent({ model: refusing((request) => filesIn(request).length > 0), store })
    await first.generate(withPictures('a'), thread)
    await first.close()
    const seeing = scriptedModel(['ok'], { id: 'other:model' })
    await testAgent({ model: seeing, store }).generate('And you?', thread)
    expect(filesIn(seeing.requests[0]!)).toEqual(['a'])
  })

  it('is not looked for while another model can take the request whole', async () => {
    const blind = refusing((request) => filesIn(request).length > 0)
    const seeing = scriptedModel(['seen'], { id: 'other:model' })
    const run = await testAgent({ model: [blind, seeing] }).generate(withPictures('a'))
    expect([run.text, run.warnings, blind.requests.length]).toEqual(['seen', undefined, 1])
  })

  it('stays with its message through a summary', async () => {
    const model = refusing((request) => filesIn(request).includes('bad'))
    const agent = testAgent({ model, contextWindow: 6000 })
    await agent.generate('tide '.repeat(2200), thread)
    await agent.generate(withPictures('bad'), thread)
    const before = model.requests.length
    await agent.generate('tide '.repeat(400), thread)
    await agent.generate(withPictures('good'), thread)
    expect(model.requests.slice(before).some(isSummary)).toBe(true)
    expect(model.requests.slice(before).flatMap(filesIn)).toEqual(['good'])
  })

  it('gives each turn one call, and lets the roles alternate', async () => {
    const isAwkward = ({ messages }: ModelRequest) =>
      messages.some((message: any, at) => message.calls?.length > 1 || message.role === messages[at - 1]?.role)
    const model = refusing(isAwkward, { answer: afterUser(call('look'), call('look')) })
    const agent = testAgent({ model, tools: { look: anyTool({ execute: () => 'seen' }) } })
    expect(codes(await agent.generate('Go', thread))).toEqual(['request-simplified'])
    expect(said(model.requests.at(-1)!).match(/seen/g)).toHaveLength(2)
  })

  it('moves the instructions into the first turn for a model that says it has no system role', async () => {
    const model = refusing(({ instructions }) => Boolean(instructions), { words: 'System role not supported' })
    expect((await testAgent({ model, instructions: 'Be brief' }).generate('Hello')).status).toBe('done')
    expect(model.requests.at(-1)?.messages).toEqual([{ role: 'user', content: expect.stringMatching(/brief.*Hello/s) }])
  })

  it('streams only the reply that is used, and counts the tokens of all', async () => {
    const usage = { inputTokens: 10, outputTokens: 1 }
    const answer = (request: ModelRequest) => ({ text: `I see ${filesIn(request)}`, usage })
    const model = refusing((request) => filesIn(request).includes('bad'), { answer })
    const agent = testAgent({ model })
    const events = await collect(agent.stream(withPictures('bad', 'good'), thread))
    expect(events.flatMap((event) => (event.type === 'text.delta' ? event.text : [])).join('')).toBe('I see good')
    const replies = model.requests.filter((request) => !filesIn(request).includes('bad'))
    expect((await agent.wait('t')).usage.inputTokens).toBe(10 * replies.length)
  })

  it('is found for a sub-agent, whose parent is told', async () => {
    const model = refusing((request) => filesIn(request).length > 0, { answer: afterUser(call('snap')) })
    const child = testAgent({ name: 'child', model, tools })
    const parent = testAgent({ model: callThenEcho(call('child', { task: 'Go' })), tools: { child: child.asTool() } })
    expect((await parent.generate('Look')).text).toMatch(/^ok\n.*cannot see them: page/)
  })

  it('never shortens a long thread whose agent allows no summary', async () => {
    const model = refusing((request) => said(request).length > 3000)
    const agent = testAgent({ model, summarise: false })
    const statuses = []
    for (let turn = 0; turn < 3; turn++) statuses.push((await agent.generate('tide '.repeat(250), thread)).status)
    expect([statuses, model.requests.some(isSummary)]).toEqual([['done', 'done', 'failed'], false])
  })
})

describe('a summary', () => {
  it('is not kept when the new message is too long by itself', async () => {
    const model = scriptedModel((request) =>
      said(request).length > 5000 ? new ToolyardError('context-length', 'Too long.') : 'ok',
    )
    const agent = testAgent({ model })
    await agent.generate('Hello', thread)
    expect((await agent.generate('tide '.repeat(2000), thread)).error?.code).toBe('context-length')
    expect((await journalOf(agent, 't')).map(({ type }) => type)).not.toContain('history.summarised')
  })

  it('reads the preview of a long result, and is not made for its sake', async () => {
    const model = scriptedModel(afterUser(call('log')))
    const tools = { log: anyTool({ execute: () => 'a line\n'.repeat(50_000) }) }
    const agent = testAgent({ model, tools, toolsets: [artifactToolset()], contextWindow: 8000 })
    await agent.generate('Go', thread)
    expect(model.requests.some(isSummary)).toBe(false)
    await agent.generate('tide '.repeat(4000), thread)
    expect(model.requests.filter(isSummary).map((request) => said(request).length < 5000)).toEqual([true])
  })

  it('that a filter refuses does not stop the thread', async () => {
    const agent = testAgent({ model: refusing((request) => said(request).includes('rhubarb')), contextWindow: 1000 })
    await agent.generate(`rhubarb ${'tide '.repeat(900)}`, thread)
    expect((await agent.generate('Never mind', thread)).status).toBe('done')
  })
})

describe('an incomplete answer', () => {
  const replying = (reply: object) => ({ id: 'own:model', respond: async () => ({ text: '', calls: [], ...reply }) })
  const cut = () => testAgent({ name: 'cut', model: replying({ text: 'Delete all but', truncated: true }) })

  it.each([{}, { text: ' \n', reasoning: 'Hm' }, { truncated: true }, { text: 'So', warnings: ['It ended oddly.'] }])(
    'gives a warning: %j',
    async (reply) => {
      expect(codes(await testAgent({ model: replying(reply) }).generate('Go'))).toEqual(['incomplete-reply'])
    },
  )

  it("gives a warning when it answers a tool's own question", async () => {
    const model = scriptedModel([{ calls: [call('ask')] }, '', 'done'])
    const ask = anyTool({ execute: (_, { askModel }) => askModel({ messages: [{ role: 'user', content: 'q' }] }) })
    expect(codes(await testAgent({ model, tools: { ask } }).generate('Go'))).toEqual(['incomplete-reply'])
  })

  it('of a sub-agent is marked for its parent', async () => {
    const model = callThenEcho(call('cut', { task: 'Check' }))
    const run = await testAgent({ model, tools: { cut: cut().asTool() } }).generate('Go')
    expect(run.text).toMatch(/^Delete all but\n.*incomplete/)
    expect(run.calls[0]).toMatchObject({ output: 'Delete all but', envelope: { meta: { truncated: true } } })
  })

  it('is marked for the next agent of a sequence, and in the result of one that ends with it', async () => {
    const reader = testAgent({ name: 'reader', model: scriptedModel(said) })
    const first = sequenceAgent({ name: 'first', agents: [cut(), reader] })
    const last = sequenceAgent({ name: 'last', agents: [reader, cut()] })
    expect((await first.generate('Go')).text).toMatch(/Delete all but.*incomplete/)
    expect((await last.generate('Go')).truncated).toBe(true)
    await Promise.all([first.close(), last.close()])
  })
})
