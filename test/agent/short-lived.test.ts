import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { createAgent } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'

function start(options = {}) {
  const paid: string[] = []
  const execute = (_: unknown, { threadId }: { threadId: string }) => sleep(30).then(() => paid.push(threadId))
  const model = scriptedModel(({ messages }) => (messages.length > 1 ? 'Paid.' : { calls: [{ name: 'pay' }] }))
  const agent = createAgent({
    model,
    tools: { pay: { inputSchema: { type: 'object' }, needsApproval: true, execute } },
    ...options,
  })
  onTestFinished(() => agent.close())
  const statuses = async () => (await agent.threads()).items.map(({ status }) => status)
  return { agent, paid, statuses }
}

test('waitUntil is given the approved write and the rest of its run', async () => {
  const { agent, paid, statuses } = start()
  const { pending } = await agent.generate('Pay', { threadId: 't' })
  const kept: Promise<unknown>[] = []
  await agent.approve(pending[0]?.id ?? '', { waitUntil: (work) => kept.push(work) })
  expect(paid).toEqual([])
  await Promise.all(kept)
  expect([paid, await statuses()]).toEqual([['t'], ['done']])
})

test('runDue finishes what no worker has, and leaves what still waits', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'due-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const store = join(folder, 'runs.db')
  const first = start({ store })
  const runs = await Promise.all(['a', 'b', 'c'].map((threadId) => first.agent.generate('Pay', { threadId })))
  await first.agent.close()

  const { agent, paid, statuses } = start({ store, worker: false })
  for (const { pending } of runs.slice(0, 2)) await agent.approve(pending[0]?.id ?? '')
  await agent.runDue()
  expect([paid.sort(), (await statuses()).sort()]).toEqual([
    ['a', 'b'],
    ['done', 'done', 'waiting'],
  ])
})
