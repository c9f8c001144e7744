// A project that writes declarations can export a value only if the package exports the names in its type.
import { AgentBuilder, cached, createAgent, hybridTool, promptTool, threadTool, tool, toolError } from 'toolyard'
import { createClient } from 'toolyard/client'
import { mcpToolset } from 'toolyard/mcp'
import { createServer } from 'toolyard/server'
import { fakeClock, scriptedModel } from 'toolyard/testing'
import { z } from 'zod'

const inputSchema = z.object({ n: z.number() })

export const tools = {
  plain: tool({ inputSchema, execute: ({ n }, { suspend }) => (n > 1 ? toolError('No.') : n ? suspend({}) : { n }) }),
  kept: cached(tool({ inputSchema: { type: 'object' }, effect: 'read', execute: () => 1 }), { ttlMs: 1 }),
  prompt: promptTool({ inputSchema, prompt: '{{n}}' }),
  hybrid: hybridTool({ inputSchema, prompt: '{{n}}', submit: () => 1, poll: () => ({ done: true, output: 2 }) }),
  thread: threadTool({ inputSchema, module: 'work.js' }),
}
export const model = scriptedModel([])
export const clock = fakeClock()
export const toolset = mcpToolset({ command: 'server' })
export const bare = createAgent({ model })
export const configured = createAgent({ model: { name: 'm', apiKey: process.env.KEY }, store: process.env.STORE })
export const agent = createAgent({ model, tools, outputSchema: inputSchema })
export const run = await agent.generate('Hello')
export const { calls, pending, sources, error, usage } = run
export const open = createAgent({ model, tools: { ask: agent.asTool() }, toolsets: [toolset] })
export const openRun = await open.generate('Hello')
export const stream = agent.stream('Hello')
export const threads = await agent.threads()
export const { tasks, catalogue } = agent
export const { tools: storedTools, prompts: storedPrompts } = catalogue
export const history = await storedTools.history('plain')
export const explanation = await catalogue.explain('plain')
export const imported = await catalogue.import({}, { by: 'admin' })

export const builder = new AgentBuilder({ model })
export const config = builder.getToolExecutionConfig()
export const { byTool } = builder.getToolExecutionStats()

export const server = createServer({ model })
export const { roles, sessions, calls: inbox } = createClient()
export const events = sessions.events('code')
