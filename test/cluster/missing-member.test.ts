import { expect, it, vi } from 'vitest'
import { LIMITS } from '../../src/core/limits.js'
import { fakeClock, scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, eventually, outcomes, ownConnection, pendingId, testAgent } from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'

/** The member's call to `pay` has been approved, on a worker that has only the lead and the lead's own `pay`. */
async function approvedWithoutMember() {
  const shared = { store: await freshDatabase('sqlite'), clock: fakeClock(), onError: vi.fn() }
  const pay = (execute: () => string) => ({ pay: anyTool({ needsApproval: true, execute }) })
  const model = scriptedModel([{ calls: [call('pay')] }, 'Paid.'])
  const member = testAgent({ name: 'billing', model, tools: pay(() => 'by billing') })
  const handOver = scriptedModel([{ calls: [call('hand_over', { agent: 'billing' })] }])
  const billing = () =>
    testAgent({ ...shared, store: ownConnection(shared.store).store, model: handOver, team: [member] })
  const first = billing()
  const id = pendingId(await first.generate('Pay.', { threadId: 't' }))
  await first.close()

  const leadPays = vi.fn(() => 'by the lead')
  const lead = testAgent({ ...shared, model: scriptedModel(() => 'The lead here.'), tools: pay(leadPays) })
  await lead.approve(id)
  await eventually(() => expect(shared.onError.mock.calls.join()).toContain('left to other workers'))
  return { lead, leadPays, billing, clock: shared.clock }
}

it("leaves a member's call to a worker that has the member", async () => {
  const { billing, leadPays } = await approvedWithoutMember()
  expect((await billing().wait('t')).calls.at(-1)?.output).toBe('by billing')
  expect(leadPays).not.toHaveBeenCalled()
})

it('gives the conversation back to the lead when no worker has the member', async () => {
  const { lead, leadPays, clock } = await approvedWithoutMember()
  await clock.advance(LIMITS.missingToolMs)
  const run = await lead.wait('t')
  expect(run).toMatchObject({ text: 'The lead here.', warnings: [{ code: 'member-missing' }] })
  expect(outcomes(run)).toEqual(['ok', 'error'])
  expect(leadPays).not.toHaveBeenCalled()
  expect((await lead.generate('Again.', { threadId: 't' })).text).toBe('The lead here.')
})
