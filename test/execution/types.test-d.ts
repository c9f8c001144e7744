import { expectTypeOf } from 'vitest'
import { z } from 'zod'
import { cached, threadTool, tool, wrapTool } from '../../src/index.js'

const inputSchema = z.object({ id: z.string() })
const count = tool({ inputSchema, effect: 'read', execute: ({ id }) => id.length })

expectTypeOf(cached(count, { ttlMs: 1 })).toEqualTypeOf(count)
expectTypeOf(wrapTool(count, { before: ({ id }) => ({ id: id.trim() }), after: (n) => n + 1 })).toEqualTypeOf(count)
// @ts-expect-error The output is a number.
wrapTool(count, { after: () => 'text' })

threadTool({ module: 'work.ts', inputSchema, needsApproval: ({ id }) => id.startsWith('x') })

// Where `execute` only suspends, the output is what `resume` gives.
const afterAwait = tool({
  inputSchema,
  execute: async ({ id }, { suspend }) => suspend({ state: id }),
  resume: async ({ state }, { suspend }) => (state ? String(state).length : suspend({})),
})
const atOnce = tool({ inputSchema, execute: (_, { suspend }) => suspend({}), resume: ({ waitedMs }) => waitedMs })
expectTypeOf(afterAwait).toEqualTypeOf(count)
expectTypeOf(atOnce).toEqualTypeOf(count)
