import { join } from 'node:path'
import { expect, it, vi } from 'vitest'
import { scriptedModel } from '../../src/testing/index.js'
import { eventually, testAgent } from '../support/agents.js'
import { workspace } from './run.js'

it('lists failed deliveries, and has a worker send them again', async () => {
  const { cwd, run } = workspace()
  const webhooks = (...args: string[]) => run(['webhooks', ...args, '--store', 'a.db'])
  const send = vi.fn().mockRejectedValue(new Error('Nobody home'))
  const options = { model: scriptedModel(() => 'Hi'), store: join(cwd, 'a.db'), onError() {} }
  const agent = testAgent({ ...options, webhooks: [{ name: 'ops', send }] })
  await agent.generate('go')
  await agent.close()

  expect((await webhooks()).out).toMatch(/msg_\w+ +ops +run.ended +1 .* Nobody home/)
  expect((await webhooks('resend', 'msg_1')).err).toContain('There is no failed delivery "msg_1"')
  expect((await webhooks('resend', '--all', '--hook', 'ops')).out).toContain('Queued 1')
  testAgent({ ...options, webhooks: [{ name: 'ops', send: send.mockResolvedValue(undefined) }] })
  await eventually(() => expect(send).toHaveBeenCalledTimes(2))
})
