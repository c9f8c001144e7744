import { toNodeHandler } from '@modelcontextprotocol/node'
import { createMcpHandler, inputRequired, Server } from '@modelcontextprotocol/server'
import { expect, onTestFinished } from 'vitest'
import { mcpToolset } from '../../../src/mcp/index.js'
import { define, form, listen, oldServer, text as result } from '../../mcp/helpers.js'
import { call, outcomes, pendingId, testAgent } from '../../support/agents.js'
import { calling, expectCall, expectUsable, refusal, stillTime, times, tryRows } from '../helpers.js'

/** An agent that calls `t0` on a server whose list has so many pages and tools, and that asks so many questions. */
async function agentOn({ pages = 1, perPage = 1, rounds = 0 }) {
  const handler = createMcpHandler(() => {
    const server = new Server({ name: 'wide', version: '1' }, { capabilities: { tools: {} } })
    server.setRequestHandler('tools/list', ({ params }) => {
      const page = Number(params?.cursor ?? 0)
      const tools = times(perPage, (n) => define(`t${page * perPage + n}`))
      return { tools, nextCursor: page + 1 < pages ? String(page + 1) : undefined }
    })
    server.setRequestHandler('tools/call', (_, { mcpReq }) => {
      const asked = Number(mcpReq.requestState() ?? 0)
      if (asked === rounds) return result('ok')
      return inputRequired({
        inputRequests: { a: inputRequired.elicit(form('More?')) },
        requestState: String(asked + 1),
      })
    })
    return server
  })
  onTestFinished(() => handler.close())
  const { url } = await listen(toNodeHandler(handler))
  return testAgent({ model: calling(call('t0')), toolsets: [mcpToolset({ url }, { elicitation: true })] })
}

async function listsUpTo(limit: number, field: 'pages' | 'perPage') {
  const run = async (count: number) => (await agentOn({ [field]: count })).generate('Go.')
  expect(outcomes(await run(limit))).toEqual(['ok'])
  expect((await run(limit + 1)).error).toMatchObject(refusal('toolset-failed', limit))
}

tryRows('MCP servers', {
  "pages in a server's list of tools": (limit) => listsUpTo(limit, 'pages'),
  'tools in that list': (limit) => listsUpTo(limit, 'perPage'),
  async 'rounds of input in an MCP call'(limit) {
    for (const rounds of [limit, limit + 1]) {
      const agent = await agentOn({ rounds })
      let run = await agent.generate('Go.')
      for (let round = 0; round < limit; round++) {
        await agent.resolve(pendingId(run), { say: 'Yes.' })
        run = await agent.wait(run.threadId)
      }
      if (rounds > limit) await expectCall(agent, run, 'error', limit)
      else expect(outcomes(run)).toEqual(['ok'])
    }
  },
  async 'the wait for an answer to a server of an older revision'(limit) {
    const time = stillTime()
    const asking = () =>
      testAgent({
        model: calling(call('ask')),
        toolsets: [mcpToolset(oldServer().server, { elicitation: true })],
        ...time,
      })
    const [prompt, tardy] = [asking(), asking()]
    const [early, late] = [await prompt.generate('Go.'), await tardy.generate('Go.')]
    const answer = { city: 'Oban', days: 2 }
    await time.clock.advance(limit - 1)
    expect((await prompt.resolve(pendingId(early), answer)).status).toBe('accepted')
    expect(outcomes(await prompt.wait(early.threadId))).toEqual(['ok'])
    await time.clock.advance(1)
    expect((await tardy.resolve(pendingId(late), answer)).status).toBe('expired')
    expect(outcomes(await tardy.wait(late.threadId))).toEqual(['timeout'])
    await expectUsable(tardy, late.threadId)
  },
})
