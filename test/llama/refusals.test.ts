import { join } from 'node:path'
import { createCanvas } from '@napi-rs/canvas'
import { expect, it } from 'vitest'
import { withFiles } from '../../src/index.js'
import { serve } from '../models/server.js'
import { anyTool, journalOf, outcomes, testAgent } from '../support/agents.js'
import { freshFolder } from '../support/databases.js'
import { callText, describeOnLlama, llama, rolesOf } from './server.js'

const threadId = 't'
const image = { type: 'image', data: createCanvas(8, 8).toBuffer('image/png') } as const
const look = anyTool({ effect: 'read', execute: () => 'Nothing here.' })

const typesIn = async (agent: Parameters<typeof journalOf>[0]) =>
  (await journalOf(agent, threadId)).map(({ type }) => type)
const refusal = (status: number, words: string) => ({ status, message: expect.stringContaining(words) })

describeOnLlama('a thread continues', () => {
  it("after a tool's image, which a model without a projector refuses", async () => {
    const { model, refused } = await llama('strict', callText('screenshot'), 'I cannot see it.', 'Hello.')
    const screenshot = anyTool({ execute: () => withFiles('The screen', [{ data: image.data }]) })
    const agent = testAgent({ model: { ...model, maxRetries: 0 }, tools: { screenshot } })
    expect(await agent.generate('Look.', { threadId })).toMatchObject({ status: 'done', text: 'I cannot see it.' })
    expect(refused[0]).toEqual(refusal(500, 'image input is not supported'))
    expect(await typesIn(agent)).toContain('run.warned')

    const refusals = refused.length
    expect(await agent.generate('Hello.', { threadId })).toMatchObject({ status: 'done', text: 'Hello.' })
    expect(refused).toHaveLength(refusals)
  })

  it("after a user's image", async () => {
    const { model, refused } = await llama('strict', 'Hello.')
    const agent = testAgent({ model })
    await agent.generate({ role: 'user', content: [{ type: 'text', text: 'What is this?' }, image] }, { threadId })
    expect(refused[0]).toEqual(refusal(500, 'image input is not supported'))
    expect(await agent.generate('Hello.', { threadId })).toMatchObject({ status: 'done', text: 'Hello.' })
  })

  it('after two calls in one turn, with a template that takes one', async () => {
    const lenient = await llama('lenient', callText('look').repeat(2), 'Done.')
    const store = join(freshFolder(), 'store.db')
    const before = testAgent({ model: lenient.model, tools: { look }, store })
    expect(outcomes(await before.generate('Look twice.', { threadId }))).toEqual(['ok', 'ok'])
    await before.close()

    const { model, accepted, refused } = await llama('strict', 'Hello.')
    const agent = testAgent({ model, tools: { look }, store })
    expect(await agent.generate('Hello.', { threadId })).toMatchObject({ status: 'done', text: 'Hello.' })
    expect(refused[0]).toEqual(refusal(400, 'A turn may have only one call.'))
    expect(rolesOf(accepted[0]).filter((role) => role === 'tool')).toHaveLength(2)
    expect(await typesIn(agent)).toContain('run.warned')
  })

  it("after a failed run, which leaves the user's turn without an answer", async () => {
    const store = join(freshFolder(), 'store.db')
    const { origin } = await serve((response) => response.writeHead(401).end())
    const locked = testAgent({ model: { name: 'locked', baseURL: origin }, store })
    expect((await locked.generate('First.', { threadId })).status).toBe('failed')
    await locked.close()

    const { model, accepted } = await llama('strict', 'Hello.')
    const run = await testAgent({ model, store }).generate('Second.', { threadId })
    expect(run).toMatchObject({ status: 'done', text: 'Hello.' })
    expect(JSON.stringify(accepted[0].messages)).toMatch(/First\..*Second\./)
  })

  it('after a run that maxSteps ended at a result', async () => {
    const { model, accepted } = await llama('strict', callText('look'), 'Hello.')
    const agent = testAgent({ model, tools: { look }, maxSteps: 1 })
    expect((await agent.generate('Look.', { threadId })).status).toBe('failed')
    expect(await agent.generate('Hello.', { threadId })).toMatchObject({ status: 'done', text: 'Hello.' })
    expect(JSON.stringify(accepted[1].messages)).toContain('Nothing here.')
  })

  it('after a system message in its middle', async () => {
    const { model, accepted, refused } = await llama('strict', 'Hello.')
    const agent = testAgent({ model, instructions: 'Be brief.' })
    await agent.generate('Hello.', { threadId })
    const messages = [
      { role: 'system', content: 'Be polite.' },
      { role: 'user', content: 'Again.' },
    ] as const
    expect((await agent.generate(messages, { threadId })).status).toBe('done')
    expect(JSON.stringify(accepted[1].messages)).toContain('Be polite.')
    expect(refused).toEqual([])
  })

  // The context holds 4,096 tokens, and a token is a byte.
  it.each([
    ['English', 'word '.repeat(180)],
    ['Chinese', '很长的话。'.repeat(60)],
  ])('after %s text overflows the context', async (_, message) => {
    const { model, accepted, refused } = await llama('strict', 'Noted.')
    const agent = testAgent({ model })
    for (let turn = 1; turn <= 6; turn++) {
      expect(await agent.generate(`${turn}: ${message}`, { threadId })).toMatchObject({ status: 'done' })
    }
    expect(refused[0]).toEqual(refusal(400, 'exceed_context_size_error'))
    expect(await typesIn(agent)).toContain('history.summarised')
    expect(accepted.at(-1).messages.at(-1).content).toContain(`6: ${message}`)
  })

  it('after a message that is larger than the context', async () => {
    const { model } = await llama('strict', 'Hello.')
    const agent = testAgent({ model })
    expect((await agent.generate('long'.repeat(2000), { threadId })).error?.code).toBe('context-length')
    expect(await agent.generate('Hello.', { threadId })).toMatchObject({ status: 'done', text: 'Hello.' })
  })
})
