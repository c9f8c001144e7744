import { expect, it } from 'vitest'
import { workspace } from './run.js'

it("finds the config's store in every command, and leaves although the config holds the process open", async () => {
  const { run } = workspace({
    'toolyard.config.mjs': `setInterval(() => {}, 1000)
      export default { store: 'other.db', instructions: 'For the model alone' }`,
  })
  const json = async (...args: string[]) => JSON.parse((await run([...args, '--json'])).out)
  await Promise.all([run(['chat', '--thread', 'first'], 'Hello'), run(['keys', 'create', '--user', 'ann'])])
  const [threads, thread, keys, pruned, usage] = await Promise.all([
    json('threads'),
    json('threads', 'show', 'first'),
    json('keys'),
    json('prune', '--older-than', '0h', '--dry-run'),
    json('usage'),
  ])
  expect(threads.items).toMatchObject([{ id: 'first', status: 'done' }])
  expect(thread.events.at(-1)).toMatchObject({ type: 'run.ended' })
  expect(JSON.stringify(thread)).not.toContain('For the model alone')
  expect(keys.items).toMatchObject([{ userName: 'ann' }])
  expect(pruned).toEqual({ deleted: 1, kept: 0 })
  expect(usage.days).toHaveLength(1)
})

it('finds threads by status, failed tool and time', async () => {
  const { run } = workspace({})
  await run(['chat', '--thread', 'first', '--store', 'a.db'], 'Hello')
  const threads = (...filters: string[]) => run(['threads', '--store', 'a.db', ...filters])
  const [found, ...none] = await Promise.all([
    threads('--status', 'done', '--since', '1h'),
    threads('--until', '2020-01-01'),
    threads('--failed-tool', 'refund'),
  ])
  expect(found.out).toContain('first')
  for (const { out } of none) expect(out).toContain('No threads.')
  expect((await threads('--since', 'yesterday')).err).toContain('Give an age such as 12h')
})
