import { expect, it } from 'vitest'
import { hybridTool, promptTool, sequenceAgent, type Tool, ToolyardError, toolset } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, callThenEcho, testAgent } from '../support/agents.js'
import { testServer } from '../support/server.js'

const broke = () => scriptedModel(() => new ToolyardError('quota', 'Account acct-77 is empty.'))
const prompted = () => ({ inputSchema: { type: 'object' }, prompt: 'Rhyme.', model: broke() })
const failingAgent = () => testAgent({ name: 'failing', model: broke() })
const agentWith = (inner: Tool) =>
  testAgent({ name: 'helper', model: callThenEcho(call('inner', { task: 'x' })), tools: { inner } })
const ask = ({ askModel }: any) => askModel({ messages: [{ role: 'user', content: 'Hi' }], models: [broke()] })

const TOOLS: Record<string, () => Tool> = {
  'a sub-agent': () => failingAgent().asTool(),
  "a sub-agent's sub-agent": () => agentWith(failingAgent().asTool()).asTool(),
  "a sub-agent's prompt tool": () => agentWith(promptTool(prompted())).asTool(),
  "a sub-agent's hybrid tool": () => agentWith(hybridTool({ ...prompted(), execute: () => 'made' })).asTool(),
  'a workflow': () => sequenceAgent({ name: 'flow', agents: [failingAgent()] }).asTool(),
  'a tool that is retried': () => anyTool({ effect: 'read', retryDelayMs: 1, execute: (_, context) => ask(context) }),
  'a tool that returns what it caught': () => anyTool({ execute: (_, context) => ask(context).catch(String) }),
}

it.each(Object.keys(TOOLS))("keeps a provider's words from the user and the model when they reach %s", async (kind) => {
  // The model repeats whatever it is told.
  const model = callThenEcho(call('work', { task: 'x' }))
  const { ann, logs } = await testServer({ model, tools: { work: TOOLS[kind]!() } })
  const session = await ann.session()
  const message = { id: 'm', role: 'user', content: 'Hi', parts: [{ type: 'text', text: 'Hi' }] }
  const read = async (method: string, path: string, body?: object) => (await ann.request(method, path, body)).text()
  const seen = [
    await read('POST', `${session}/messages?stream=true`, { content: 'Hi' }),
    await read('GET', `${session}/messages`),
    await read('GET', `${session}/journal`),
    await read('GET', '/api/calls'),
    await read('POST', '/api/chat', { id: 'chat', messages: [message] }),
    await read('POST', '/api/ag-ui', { threadId: 'ag', runId: 'r', messages: [message], tools: [], context: [] }),
  ]
  for (const text of seen) {
    expect(text).toContain("account with the model's provider has run out")
    expect(text).not.toContain('acct-77')
  }
  expect(JSON.stringify(logs)).toContain('acct-77')
})

it("keeps a toolset's exception from the user when it comes as a call starts", async () => {
  const tools = { work: anyTool({ needsApproval: true, execute: () => 'done' }) }
  let listings = 0
  const flaky = toolset(() => (++listings === 2 ? Promise.reject(new Error('db-77 is down')) : tools))
  const { ann, logs } = await testServer({ model: callThenEcho(call('work')), toolsets: [flaky] })
  const session = await ann.session()
  const { pending } = await ann.say(session)
  await ann.json(200, 'POST', `/api/calls/${pending[0].id}/approve`, {})
  await expect.poll(async () => (await ann.json(200, 'GET', session)).status).toBe('idle')
  const seen = await (await ann.request('GET', `${session}/messages`)).text()
  expect(seen).toContain('Error: Something went wrong on the server.')
  expect(seen).not.toContain('db-77')
  expect(JSON.stringify(logs)).toContain('db-77')
})

it("gives the library's caller the provider's words", async () => {
  const run = await agentWith(failingAgent().asTool()).generate('Go.')
  expect(run.text).toContain('acct-77')
})
