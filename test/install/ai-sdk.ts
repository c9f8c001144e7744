// A user's program with a tool and a model of the newest AI SDK. Its argument is the model's address.
import { createOpenAI } from '@ai-sdk/openai'
import { tool } from 'ai'
import { createAgent } from 'toolyard'
import { z } from 'zod'

const weather = tool({
  description: ({ context }) => `The weather in ${context.city}`,
  inputSchema: z.object({ day: z.string() }),
  contextSchema: z.object({ city: z.string() }),
  execute: ({ day }, { context }) => ({ forecast: `Rain in ${context.city} on ${day}` }),
  toModelOutput: ({ output }) => ({ type: 'content', value: [{ type: 'text', text: output.forecast }] }),
})

const model = createOpenAI({ baseURL: process.argv[2], apiKey: 'unused' }).chat('loopback')
const agent = createAgent({ model, tools: { weather } })
const run = await agent.generate('Will it rain?', { metadata: { city: 'Oban' } })
console.log(run.error ?? run.text)
await agent.close()
