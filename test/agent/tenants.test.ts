import { describe, expect, it, vi } from 'vitest'
import { LIMITS } from '../../src/core/limits.js'
import { type ModelFunction, promptTool, type RunContext, ToolyardError } from '../../src/index.js'
import { resolveChoice } from '../../src/models/choice.js'
import { fakeClock, scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, callThenEcho, echo, gate, outcomes, pendingId, testAgent } from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'

const acme = { owner: 'ann', metadata: { tenant: 'acme' } }
const globex = { owner: 'bob', metadata: { tenant: 'globex' } }

/** Makes these calls when it is offered tools, and otherwise says whose model it is, after any results. */
const tenantModel =
  (...calls: ReturnType<typeof call>[]): ModelFunction =>
  ({ metadata: { tenant } }) =>
    scriptedModel(
      (request) => {
        if (request.messages.at(-1)?.role === 'tool') return `${echo(request)}|${tenant}`
        return calls.length > 0 && request.tools.length > 0 ? { calls } : `${tenant}`
      },
      { id: `own:${tenant}` },
    )

describe('a model function', () => {
  it('chooses again in the process that carries a run on', async () => {
    const tools = { pay: anyTool({ needsApproval: true, execute: () => 'paid' }) }
    const options = { model: tenantModel(call('pay')), tools, store: await freshDatabase('sqlite') }
    const first = testAgent(options)
    const runs = [await first.generate('Pay', acme), await first.generate('Pay', globex)]
    await first.close()
    const second = testAgent(options)
    for (const run of runs) await second.approve(pendingId(run))
    const texts = await Promise.all(runs.map(async ({ threadId }) => (await second.wait(threadId)).text))
    expect(texts).toEqual(['paid|acme', 'paid|globex'])
  })

  it('serves prompt tools, sub-agents and the members of a team', async () => {
    const prompted = { inputSchema: { type: 'object' }, prompt: 'Who?' }
    const tools = {
      inherits: promptTool(prompted),
      own: promptTool({ ...prompted, model: ({ owner }) => scriptedModel([`${owner}`]) }),
      child: testAgent({ name: 'child', model: tenantModel() }).asTool(),
    }
    const agent = testAgent({ model: tenantModel(call('inherits'), call('own'), call('child', { task: 'Go' })), tools })
    expect((await agent.generate('Go', acme)).text).toBe('acme|ann|acme|acme')
    expect((await agent.runTool('inherits', {}, globex)).data).toBe('globex')

    const team = [testAgent({ name: 'member', model: tenantModel() })]
    const lead = testAgent({ model: callThenEcho(call('hand_over', { agent: 'member' })), team })
    expect((await lead.generate('Go', globex)).text).toMatch(/\|globex$/)
  })

  it('serves summaries', async () => {
    const agent = testAgent({ model: tenantModel(), contextWindow: 400 })
    for (let turn = 0; turn < 4; turn++) await agent.generate('word '.repeat(150), { ...acme, threadId: 't' })
    const summaries = (await agent.requests('t')).filter(({ purpose }) => purpose === 'summary')
    expect(new Set(summaries.map(({ model }) => model))).toEqual(new Set(['own:acme']))
  })

  it('may give fallbacks', async () => {
    const down = scriptedModel(() => new ToolyardError('unavailable', 'Down.'))
    const agent = testAgent({ model: async ({ owner }) => [down, scriptedModel([`${owner}`])] })
    expect((await agent.generate('Hi', acme)).text).toBe('ann')
  })

  it('is given the recorded caller in a replay', async () => {
    const agent = testAgent({ model: tenantModel() })
    const recording = await agent.export((await agent.generate('Hi', globex)).threadId)
    expect((await agent.replay(recording)).steps).toMatchObject([{ model: 'own:globex', same: true }])
    const other = await agent.replay(recording, { model: ({ owner }) => scriptedModel(['Hi'], { id: `new:${owner}` }) })
    expect(other.steps).toMatchObject([{ model: 'new:bob' }])
  })

  it.each([
    [() => Promise.reject(new Error('No such tenant.')), 'No such tenant.'],
    [() => undefined, "model must be 'provider:name'"],
    [() => [], 'model is an empty list'],
    [() => ({ name: 'm', apikey: 'secret' }), 'model.apikey is not an option. Did you mean apiKey?'],
  ])('fails the run with its cause, and the thread goes on: %#', async (broken: any, message) => {
    const model = vi.fn(tenantModel()).mockImplementationOnce(broken)
    const agent = testAgent({ model })
    const { error, threadId } = await agent.generate('Hi', acme)
    expect(error).toMatchObject({ code: 'invalid-option' })
    expect(error?.message).toContain(`The model function failed: ${message}`)
    expect((await agent.generate('Hi', { ...acme, threadId })).text).toBe('acme')
  })

  it('has a time limit', async () => {
    const [clock, { pass, reached }] = [fakeClock(), gate<never>()]
    const running = testAgent({ model: pass, clock }).generate('Hi')
    await reached
    await clock.advance(LIMITS.decisionMs)
    expect((await running).error?.message).toBe('The model function failed: It took longer than 30000 ms.')
  })

  it('keeps one client for equal settings, and only those used last', async () => {
    const chooser: any = resolveChoice(({ owner }) => ({ name: 'm', baseURL: 'http://127.0.0.1:1', apiKey: owner }))
    const clientOf = async (owner: string) => (await chooser.choose({ owner } as RunContext))[0]
    const first = await clientOf('ann')
    expect(await clientOf('ann')).toBe(first)
    expect((await clientOf('bob')).connectionHash).not.toBe(first.connectionHash)
    for (let count = 0; count < LIMITS.chosenModels; count++) await clientOf(`user${count}`)
    expect(await clientOf('ann')).not.toBe(first)
  })

  it('never takes one model object for another that looks the same', async () => {
    const agent = testAgent({ model: ({ owner }) => scriptedModel([`${owner}`]) })
    expect([(await agent.generate('Hi', acme)).text, (await agent.generate('Hi', globex)).text]).toEqual(['ann', 'bob'])
  })
})

describe('an approvers function', () => {
  const refunding = (approvers: any) => {
    const refund = anyTool({ needsApproval: true, approvers, execute: () => 'refunded' })
    return testAgent({ model: callThenEcho(call('refund')), tools: { refund } })
  }

  it('names a permission for each run', async () => {
    const agent = refunding(async ({ metadata }: RunContext) => `supervisor:${metadata.tenant}`)
    const runs = [await agent.generate('Go', acme), await agent.generate('Go', globex)]
    expect(runs.map(({ pending }) => pending[0]?.approvers)).toEqual(['supervisor:acme', 'supervisor:globex'])
  })

  it.each([
    [() => undefined, 'approvers must return a string'],
    [() => '', 'approvers must return a string'],
    [() => Promise.reject(new Error('No such tenant.')), 'No such tenant.'],
  ])('denies the call if it names none: %#', async (approvers, message) => {
    const run = await refunding(approvers).generate('Go', acme)
    expect([outcomes(run), run.text]).toEqual([['denied'], expect.stringContaining(message)])
  })

  it('denies a write that needs no approval too, as its owner could otherwise reconcile it', async () => {
    const refund = anyTool({ needsApproval: () => false, approvers: () => '', execute: () => 'refunded' })
    const run = await testAgent({ model: callThenEcho(call('refund')), tools: { refund } }).generate('Go', acme)
    expect(outcomes(run)).toEqual(['denied'])
  })
})
