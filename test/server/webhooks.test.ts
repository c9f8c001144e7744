import { expect, it, vi } from 'vitest'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, eventually } from '../support/agents.js'
import { testServer } from '../support/server.js'

it("lets an admin list another agent's failed deliveries, and send them again", async () => {
  const send = vi.fn().mockRejectedValue(new Error('down'))
  const { admin, ann } = await testServer({ webhooks: [{ name: 'ops', send }], agents: { other: {} } })
  await ann.say(await ann.session({ agent: 'other' }))
  const failed = async () => (await admin.json(200, 'GET', '/api/webhooks/failed?hook=ops')).items
  await eventually(async () => expect(await failed()).toMatchObject([{ agent: 'other', type: 'run.ended' }]))
  const [listed] = await failed()
  expect(JSON.stringify(listed)).not.toContain('Hello')
  const path = `/api/webhooks/failed/${listed.id}/resend`
  await ann.json(403, 'GET', '/api/webhooks/failed')
  await ann.json(403, 'POST', path)
  send.mockResolvedValue(undefined)
  await admin.json(202, 'POST', path)
  await admin.json(404, 'POST', path)
  await eventually(() => expect(send.mock.settledResults.at(-1)?.type).toBe('fulfilled'))
})

it('shows an approver what was said before a call, and only while it waits', async () => {
  const model = scriptedModel(({ messages }) => {
    const { role, content } = messages.at(-1)!
    if (role === 'tool') return 'Found it.'
    return { calls: [call(content === 'Refund me' ? 'refund' : 'look')] }
  })
  const refund = anyTool({ needsApproval: true, approvers: 'finance', approvalSummary: () => 'Refund', execute() {} })
  const { ann, bob, user } = await testServer({ model, tools: { refund, look: anyTool({ execute: () => 'private' }) } })
  const fay = await user('fay', { permissions: ['finance'] })
  const session = await ann.session()
  const asked = Array.from({ length: 25 }, (_, index) => `Order ${index}`)
  for (const text of asked) await ann.say(session, text)
  const path = `/api/calls/${(await ann.say(session, 'Refund me')).pending[0].id}`
  expect(await fay.json(200, 'GET', path)).toMatchObject({ summary: 'Refund', sessionTitle: 'Order 0' })

  const last = await fay.json(200, 'GET', `${path}/conversation`)
  const first = await fay.json(200, 'GET', `${path}/conversation?cursor=${last.nextCursor}`)
  const said = [...first.items, ...last.items].map(({ content }) => content)
  expect(said).toEqual([...asked.flatMap((text) => [text, 'Found it.']), 'Refund me'])
  await bob.json(404, 'GET', `${path}/conversation`)
  await fay.json(200, 'POST', `${path}/deny`, {})
  expect(await fay.json(200, 'GET', path)).toMatchObject({ decision: 'denied' })
  await fay.json(403, 'GET', `${path}/conversation`)
})
