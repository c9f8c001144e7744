import { dynamicTool, jsonSchema, tool } from 'ai-7'
import { createGoogleGenerativeAI } from 'ai-sdk-google-4'
import { expectTypeOf } from 'vitest'
import { z } from 'zod'
import { createAgent, toolset } from '../../src/index.js'

const add = tool({
  inputSchema: z.object({ a: z.number() }),
  needsApproval: ({ a }) => a > 1,
  execute: async ({ a }) => ({ sum: a }),
  toModelOutput: ({ output }) => ({ type: 'text', value: `${output.sum}` }),
})
const ask = tool({ inputSchema: jsonSchema<{ question: string }>({ type: 'object' }) })
const any = dynamicTool({ inputSchema: z.object({}), execute: () => 1 })
const search = createGoogleGenerativeAI().tools.googleSearch({})

const run = await createAgent({ model: 'openai:m', tools: { add, ask, any, search } }).generate('go')
for (const call of run.calls) {
  if (call.outcome === 'ok' && call.name === 'add') expectTypeOf(call.output.sum).toEqualTypeOf<number>()
}
for (const call of run.pending) {
  if (call.name === 'ask') expectTypeOf(call.input.question).toEqualTypeOf<string>()
}

createAgent({ model: 'openai:m', toolsets: [toolset({ add, ask }), toolset(() => ({ any, search }))] })
createAgent({ model: 'openai:m', toolsets: [{ tools: () => ({ add, ask, any, search }) }] })
createAgent({ model: 'openai:m', tools: { add: { ...add, effect: 'read' } } })

const map = tool({
  description: ({ context }) => `A map of ${context.city}`,
  inputSchema: z.object({ zoom: z.number() }),
  contextSchema: z.object({ city: z.string() }),
  execute: (_, { context }) => ({ png: context.city }),
  toModelOutput: ({ output }) => ({
    type: 'content',
    value: [{ type: 'file', mediaType: 'image', data: { type: 'data', data: output.png } }],
  }),
})
const agent = createAgent({
  model: createGoogleGenerativeAI()('m'),
  tools: {
    map,
    fixed: { ...map, context: { city: 'Oban' } },
    own: { ...map, context: (run) => ({ city: run.owner }) },
  },
})
for (const call of (await agent.generate('go')).calls) {
  if (call.outcome !== 'ok' || call.name !== 'map') continue
  expectTypeOf(call.input.zoom).toEqualTypeOf<number>()
  expectTypeOf(call.output.png).toEqualTypeOf<string>()
}
