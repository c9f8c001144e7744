import { join } from 'node:path'
import { expect, it } from 'vitest'
import { anyTool, call, callThenEcho, testAgent } from '../support/agents.js'
import { workspace } from './run.js'

it('lists the calls in doubt, and records one answer to each', async () => {
  const { cwd, run } = workspace()
  const pay = anyTool({ execute: () => Promise.reject(new Error('Reset')), verify() {} })
  const agent = testAgent({ model: callThenEcho(call('pay', { order: 42 })), tools: { pay }, store: join(cwd, 'a.db') })
  const { id } = (await agent.generate('go', { threadId: 't' })).calls[0]!
  const cli = (...args: string[]) => run([...args, '--store', 'a.db'])
  expect((await cli('calls')).out).toMatch(new RegExp(`${id} +pay +unknown.*"order":42`))
  expect((await cli('calls', 'reconcile', id)).err).toContain('Give either --happened or --not-happened.')
  const answered = await cli('calls', 'reconcile', id, '--not-happened', '--note', 'No trace', '--by', 'fay')
  expect(answered).toMatchObject({ code: 0, out: 'Recorded.\n' })
  expect((await cli('calls', 'reconcile', id, '--happened')).err).toContain('The opposite is already recorded.')
  expect((await cli('threads', 'show', 't')).out).toContain('pay did not take effect, says fay: No trace')
})
