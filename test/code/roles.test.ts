import { expect, it, vi } from 'vitest'
import { codeTool } from '../../src/code/index.js'
import { anyTool, call, callThenEcho } from '../support/agents.js'
import { testServer } from '../support/server.js'

it('gives a program only the tools that the role names', async () => {
  const pay = anyTool({ execute: vi.fn() })
  const look = anyTool({ execute: () => 'seen' })
  const code = 'return [await tools.look(), await tools.pay().catch(({ outcome }) => outcome)]'
  const model = callThenEcho(call('run', { code }))
  const { ann } = await testServer({ model, tools: { pay, run: codeTool({ tools: { look, pay } }) } })
  const role = await ann.json(201, 'POST', '/api/roles', { name: 'Guide', systemPrompt: 'Hi', tools: ['run', 'look'] })
  expect((await ann.say(await ann.session({ roleId: role.id }))).text).toBe('["seen","error"]')
  expect(pay.execute).not.toHaveBeenCalled()
  expect(model.requests[0]?.tools[0]?.description).toMatch(/\nlook\(input.*\n}$/)
})
