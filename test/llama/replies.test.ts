import { describe, expect, it } from 'vitest'
import { z } from 'zod'
import { tool } from '../../src/index.js'
import { collect, outcomes, testAgent } from '../support/agents.js'
import { callText, describeOnLlama, llama, rolesOf } from './server.js'

const tools = {
  weather: tool({
    description: '查询天气',
    inputSchema: z.object({ city: z.string() }),
    execute: ({ city }) => `${city}: 21°C`,
  }),
}

describeOnLlama('replies', () => {
  describe.each([true, false])('with stream: %s', (stream) => {
    it.each([
      ['English', 'Oslo', 'It is mild.'],
      // The model writes one byte a token, so every character here is split over tokens.
      ['Chinese', '杭州', '杭州今天二十一度，晴。🌤'],
    ])('carry a call, its result and the answer in %s', async (_, city, answer) => {
      const { model, accepted, refused } = await llama('strict', callText('weather', { city }), answer)
      const run = await testAgent({ model: { ...model, stream }, tools, instructions: 'Be brief.' }).generate(city)
      expect(run).toMatchObject({ status: 'done', text: answer, calls: [{ input: { city }, outcome: 'ok' }] })
      expect(run.usage.inputTokens).toBeGreaterThan(0)
      expect(run.usage.outputTokens).toBeGreaterThan(Buffer.byteLength(answer))
      expect(rolesOf(accepted[1])).toEqual(['system', 'user', 'assistant', 'tool'])
      expect(accepted[1].messages.at(-1).content).toBe(`${city}: 21°C`)
      expect(refused).toEqual([])
    })

    it('carry two calls', async () => {
      const calls = ['Oslo', 'Lima'].map((city) => callText('weather', { city })).join('')
      const { model, refused } = await llama('lenient', calls, 'Both are mild.')
      const run = await testAgent({ model: { ...model, stream }, tools }).generate('Oslo or Lima?')
      expect(run.calls.map(({ output }) => output)).toEqual(['Oslo: 21°C', 'Lima: 21°C'])
      expect([run.text, refused]).toEqual(['Both are mild.', []])
    })
  })

  it('stream in pieces that hold whole characters', async () => {
    const { model } = await llama('strict', '你好，世界')
    const events: any[] = await collect(testAgent({ model }).stream('你好'))
    expect(events.filter(({ type }) => type === 'text.delta').map(({ text }) => text)).toEqual([...'你好，世界'])
  })

  it('carry a call that toolChoice requires', async () => {
    const { model, accepted } = await llama('strict', callText('weather', { city: 'Oslo' }), 'Mild.')
    const run = await testAgent({ model, tools, toolChoice: 'required' }).generate('Oslo?')
    expect([accepted[0].tool_choice, outcomes(run), run.text]).toEqual(['required', ['ok'], 'Mild.'])
  })

  it('carry a call by the text protocol, for a template with no tools and no system turn', async () => {
    const action = 'Thought: 我要查一下。\nAction: weather\nAction Input: {"city": "杭州"}'
    const { model, accepted, refused } = await llama('no-tools', action, 'Final Answer: 二十一度。')
    const agent = testAgent({ model: { ...model, toolProtocol: 'text' }, tools, instructions: 'Be brief.' })
    const run = await agent.generate('杭州天气如何？')
    expect(run).toMatchObject({ status: 'done', text: '二十一度。', calls: [{ output: '杭州: 21°C' }] })
    expect(accepted[1].messages.at(-1).content).toContain('杭州: 21°C')
    expect(refused).toEqual([])
  })
})
