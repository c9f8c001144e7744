import { expectTypeOf } from 'vitest'
import { z } from 'zod'
import {
  type Agent,
  createAgent,
  type Failure,
  hybridTool,
  type JournalEvent,
  sequenceAgent,
  type Tool,
  type TypedRunResult,
  tool,
  toolError,
  toolset,
  withFiles,
} from '../../src/index.js'

const add = tool({
  inputSchema: z.object({ a: z.number(), b: z.number().default(1) }),
  needsApproval: ({ a }) => a > 100,
  execute(input) {
    expectTypeOf(input).toEqualTypeOf<{ a: number; b: number }>()
    return input.a + input.b
  },
})
const locate = tool({ inputSchema: z.object({}), outputSchema: z.object({ city: z.string() }) })
const draw = tool({
  inputSchema: z.object({ fail: z.boolean() }),
  execute: async ({ fail }) => (fail ? toolError('no') : withFiles({ width: 1 }, [])),
})
const plain = tool<{ id: string }, string>({ inputSchema: { type: 'object' }, execute: ({ id }) => id })

// @ts-expect-error The output does not fit outputSchema.
tool({ inputSchema: z.object({}), outputSchema: z.number(), execute: () => 'text' })
// @ts-expect-error The input has no such field.
tool({ inputSchema: z.object({ a: z.number() }), execute: ({ b }) => b })

const agent = createAgent({
  model: 'openai:x',
  tools: { add, locate, draw, plain },
  outputSchema: z.object({ n: z.number() }),
})
const run = await agent.generate('go')
expectTypeOf(run.output).toEqualTypeOf<{ n: number } | undefined>()
expectTypeOf(await agent.stream('go').result).toEqualTypeOf(run)
expectTypeOf(agent.events('t')).toEqualTypeOf<AsyncIterable<JournalEvent>>()
for (const call of run.calls) {
  if (call.outcome !== 'ok') continue
  if (call.name === 'add') expectTypeOf(call.output).toEqualTypeOf<number>()
  if (call.name === 'locate') expectTypeOf(call.output).toEqualTypeOf<{ city: string }>()
  if (call.name === 'draw') expectTypeOf(call.output).toEqualTypeOf<{ width: number }>()
  if (call.name === 'plain') expectTypeOf(call.input).toEqualTypeOf<{ id: string }>()
}
for (const call of run.pending) {
  if (call.name === 'add') expectTypeOf(call.input).toEqualTypeOf<{ a: number; b?: number | undefined }>()
}

// The status narrows the output and the error, and both can still be read whatever the status.
if (run.status === 'done') expectTypeOf(run.output).toEqualTypeOf<{ n: number }>()
if (run.status === 'done') expectTypeOf(run.error).toEqualTypeOf<Failure | undefined>()
if (run.status === 'failed') expectTypeOf(run.error).toEqualTypeOf<Failure>()
if (run.status === 'waiting') expectTypeOf(run.output).toEqualTypeOf<{ n: number } | undefined>()
const ordered = await sequenceAgent({ agents: [agent] }).generate('go')
if (ordered.status === 'failed') expectTypeOf(ordered.error).toEqualTypeOf<Failure>()

interface Timed extends TypedRunResult<{ add: typeof add }, { n: number }> {
  readonly ms?: number
}
const adder = createAgent({ model: 'openai:x', tools: { add }, outputSchema: z.object({ n: z.number() }) })
expectTypeOf(adder).toExtend<Agent<Timed>>()
expectTypeOf(adder).toExtend<Agent>()

// An agent as a tool keeps its output's type, unless the options give another schema.
const helper = createAgent({ model: 'openai:x' })
expectTypeOf(helper.asTool()).toEqualTypeOf<Tool>()
expectTypeOf(adder.asTool({ outputSchema: { type: 'string' } })).toEqualTypeOf<Tool>()
const lead = createAgent({
  model: 'openai:x',
  tools: { count: adder.asTool(), spell: adder.asTool({ outputSchema: z.string() }) },
})
for (const call of (await lead.generate('go')).calls) {
  if (call.outcome !== 'ok') continue
  if (call.name === 'count') expectTypeOf(call.output).toEqualTypeOf<{ n: number }>()
  if (call.name === 'spell') expectTypeOf(call.output).toEqualTypeOf<string>()
  // @ts-expect-error The agent has no such tool, and no other source of tools.
  if (call.name === 'search') continue
}

// Beside a toolset any name may come, and the agent's own tools keep their types.
const open = await createAgent({
  model: 'openai:x',
  instructions: ({ threadId }) => threadId,
  tools: { add },
  toolsets: [toolset({ locate })],
}).generate('go')
for (const call of open.calls) {
  if (call.outcome !== 'ok') continue
  if (call.name === 'add') expectTypeOf(call.output).toEqualTypeOf<number>()
  if (call.name === 'locate') expectTypeOf(call.output as { city: string }).toHaveProperty('city')
}
for (const call of open.pending) {
  if (call.name === 'add') expectTypeOf(call.input.a).toEqualTypeOf<number>()
  if (call.name === 'locate') expectTypeOf(call.id).toEqualTypeOf<string>()
}

// @ts-expect-error A misspelt option is still refused.
createAgent({ model: 'openai:x', toolsetz: [] })

// What `verify` finds has the type of what `execute`, or `submit`, returns.
const charge = { inputSchema: z.object({ cents: z.number() }), execute: async () => ({ id: 'a' }) }
tool({
  ...charge,
  verify: async ({ cents }) => (cents ? { happened: true, output: { id: 'b' } } : { happened: false }),
})
tool({ ...charge, verify: ({ cents }) => (cents ? { happened: false } : undefined) })
// @ts-expect-error The output is not the tool's.
tool({ ...charge, verify: () => ({ happened: true, output: 7 }) })
hybridTool({
  inputSchema: z.object({ scene: z.string() }),
  prompt: '{{scene}}',
  submit: () => 'job',
  verify: ({ scene }) => ({ happened: true, handle: scene }),
  poll: (handle) => ({ done: true, output: handle.length }),
})
