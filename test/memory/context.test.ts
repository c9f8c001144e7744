import { expect, test } from 'vitest'
import { anyTool, call, callThenEcho, testAgent } from '../support/agents.js'

test("a tool searches the memory of its run's owner", async () => {
  const recall = anyTool({
    execute: async (_, { searchMemory }) => (await searchMemory('allergic')).entries.map(({ text }) => text),
  })
  const agent = testAgent({ model: callThenEcho(call('recall')), tools: { recall } })
  await agent.memory({ owner: 'ann' }).remember('Is allergic to peanuts')
  const outputFor = async (owner: string) => (await agent.generate('Go.', { owner })).calls[0]?.output
  expect([await outputFor('ann'), await outputFor('bob')]).toEqual([['Is allergic to peanuts'], []])
})
