import { createGoogleGenerativeAI } from '@ai-sdk/google'
import { dynamicTool, jsonSchema, tool } from 'ai'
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
createAgent({
  model: 'openai:m',
  tools: { ours: { inputSchema: {}, execute: (_, { threadId }) => expectTypeOf(threadId).toEqualTypeOf<string>() } },
})
// @ts-expect-error A tool of ours is still checked.
createAgent({ model: 'openai:m', tools: { ours: { inputSchema: {}, effect: 'raed' } } })
