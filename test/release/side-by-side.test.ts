// The first release beside this one, on one store. The Upgrade section of docs/operations.md follows from these tests.
import { spawnSync } from 'node:child_process'
import { expect, it, onTestFinished, vi } from 'vitest'
import { z } from 'zod'
import { type AgentOptions, createAgent, type Tool } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { refusing, said } from '../agent/refusing.js'
import { anyTool, call, callThenEcho, journalOf, outcomes, ownConnection, pendingId } from '../support/agents.js'
import { DURABLE, describeEach, freshDatabase } from '../support/databases.js'
import { describeWithFirstRelease } from './first-release.js'

type Version = 'released' | 'new'
type Agent = ReturnType<typeof createAgent>

const thread = { threadId: 'thread' }
const TURNS: [Version, Version][] = [
  ['released', 'new'],
  ['new', 'released'],
]

describeWithFirstRelease('0.1.0 beside this version', (release) => {
  describeEach(DURABLE, 'taking turns', (kind) => {
    /** Gives a function that starts one version on the store, does something with it, and stops it. */
    async function sharing(options: AgentOptions) {
      const store = await freshDatabase(kind)
      async function on<Value>(version: Version, use: (agent: Agent) => Promise<Value>, changes = {}) {
        const agent = (version === 'new' ? createAgent : release.createAgent)({ ...options, ...changes, store })
        return use(agent).finally(() => agent.close())
      }
      return Object.assign(on, { store })
    }

    it.each(TURNS)('an approval and a result that %s asked for are taken by %s', async (first, second) => {
      const execute = vi.fn((_: unknown) => 'paid')
      const tools = { pay: anyTool({ needsApproval: true, execute }), locate: anyTool() }
      const on = await sharing({ model: callThenEcho(call('pay', { amount: 5 }), call('locate')), tools })

      const payId = pendingId(await on(first, (agent) => agent.generate('Go.', thread)))
      const paid = await on(second, async (agent) => {
        expect(await agent.approve(payId, { input: { amount: 4 } })).toMatchObject({ status: 'accepted' })
        return agent.wait('thread')
      })
      const done = await on(first, async (agent) => {
        expect(await agent.approve(payId, { input: { amount: 4 } })).toMatchObject({ status: 'duplicate' })
        await agent.resolve(pendingId(paid), 'Oban')
        return agent.wait('thread')
      })
      expect(done).toMatchObject({ status: 'done', text: expect.stringMatching(/paid\|Oban$/) })
      expect(execute.mock.calls.map(([input]) => input)).toEqual([{ amount: 4 }])
    })

    it.each(TURNS)('a call that %s suspended is resumed, or cancelled, by %s', async (first, second) => {
      const cancel = vi.fn()
      const execute = vi.fn<NonNullable<Tool['execute']>>((_, { suspend }) => suspend({ state: 'job-7', question: {} }))
      const render = anyTool({ execute, resume: ({ state, answer }) => `${state} ${answer?.output}`, cancel })
      const on = await sharing({ model: callThenEcho(call('render')), tools: { render } })

      const id = pendingId(await on(first, (agent) => agent.generate('Go.', thread)))
      const done = await on(second, (agent) => agent.resolve(id, 'is ready').then(() => agent.wait('thread')))
      expect(done.text).toBe('job-7 is ready')

      await on(first, (agent) => agent.generate('Again.', thread))
      await on(second, async (agent) => {
        await agent.cancel('thread')
        await expect.poll(() => cancel.mock.calls.map(([state]) => state), { timeout: 30_000 }).toEqual(['job-7'])
      })
      expect(execute).toHaveBeenCalledTimes(2)
    })

    it('0.1.0 passes over a remedy and fails its run, and the remedy still holds afterwards', async () => {
      const model = refusing((request) => said(request).includes('poison'))
      const on = await sharing({ model })
      await on('released', (agent) => agent.generate('poison', thread))
      const remedied = await on('new', (agent) => agent.generate('Hello?', thread))
      expect(remedied).toMatchObject({ status: 'done', warnings: [{ code: 'messages-withheld' }] })

      const refused = await on('released', (agent) => agent.generate('And now?', thread))
      expect(refused).toMatchObject({ status: 'failed', error: { code: 'bad-request' } })

      const requests = model.requests.length
      expect(await on('new', (agent) => agent.generate('Still there?', thread))).toMatchObject({ status: 'done' })
      expect(model.requests).toHaveLength(requests + 1)
    })

    it('0.1.0 repeats without approval a write that this version holds in doubt', async () => {
      const execute = vi.fn(() => 404)
      const pay = anyTool({ outputSchema: z.string(), execute })
      const on = await sharing({ model: callThenEcho(call('pay')), tools: { pay } })
      expect(outcomes(await on('new', (agent) => agent.generate('Go.', thread)))).toEqual(['error'])
      expect(await on('new', (agent) => agent.generate('Again.', thread))).toMatchObject({ status: 'waiting' })
      expect(execute).toHaveBeenCalledTimes(1)

      await on('released', (agent) => agent.generate('Again.', thread))
      expect(execute).toHaveBeenCalledTimes(2)
    })

    /** A call that waits for approval, and the options of a deploy that changes what its input parses to. */
    async function shipping(version: Version) {
      const shipped: unknown[] = []
      const by = (carrier: string) => {
        const inputSchema = z.object({ carrier: z.string().default(carrier) })
        return {
          tools: { ship: anyTool({ inputSchema, needsApproval: true, execute: (input) => shipped.push(input) }) },
        }
      }
      const on = await sharing({ model: callThenEcho(call('ship')), ...by('sea') })
      const id = pendingId(await on(version, (agent) => agent.generate('Go.', thread)))
      const approved = await on('new', (agent) => agent.approve(id).then(() => agent.wait('thread')), by('air'))
      return { on, id, approved, shipped, byAir: by('air') }
    }

    it('an approval that 0.1.0 asked for stands, whatever its input parses to now', async () => {
      const { approved, shipped } = await shipping('released')
      expect(approved.status).toBe('done')
      expect(shipped).toEqual([{ carrier: 'air' }])
    })

    it('0.1.0 shows a second request for approval, but only this version can take its answer', async () => {
      const { on, approved, shipped, byAir } = await shipping('new')
      const id = pendingId(approved)
      await on('released', async (agent) => {
        expect((await agent.wait('thread')).pending).toMatchObject([{ id, input: { carrier: 'air' } }])
        expect(await agent.approve(id)).toMatchObject({ status: 'duplicate' })
      })
      expect(shipped).toEqual([])

      await on('new', (agent) => agent.approve(id).then(() => agent.wait('thread')), byAir)
      expect(shipped).toEqual([{ carrier: 'air' }])
    })

    it('0.1.0 takes a repeat of the first approval for the second, and runs what its own schema parses', async () => {
      const { on, id, shipped } = await shipping('new')
      await on('released', (agent) => agent.approve(id).then(() => agent.wait('thread')))
      expect(shipped).toEqual([{ carrier: 'sea' }])
    })
  })

  it('an event of an unknown type stops 0.1.0 from using its thread, and this version reads past it', async () => {
    const store = await freshDatabase('sqlite')
    const agent = createAgent({ model: scriptedModel(() => 'Hello.'), store })
    onTestFinished(() => agent.close())
    const { runId } = await agent.generate('Hi.', thread)
    const seq = (await journalOf(agent, 'thread')).length + 1
    const newer = ownConnection(store)
    onTestFinished(() => newer.store.connection.store.close())
    const events: any[] = [{ type: 'run.teleported', runId, seq, at: Date.now() }]
    await newer.journal.append({ threadId: 'thread', agent: 'default', events, calls: [], sync: true })
    expect(await agent.wait('thread')).toMatchObject({ status: 'done', text: 'Hello.' })
    await agent.close()

    // In a process of its own, as it may not survive.
    const program = `
      import { createAgent } from '${release.url}'
      const model = { id: 'test:model', respond: async () => ({ text: 'Hello.', calls: [] }) }
      const agent = createAgent({ model, store: ${JSON.stringify(store)} })
      console.log((await agent.generate('Hi.', { threadId: 'other' })).status)
      await agent.generate('Hi.', { threadId: 'thread' }).catch((error) => console.log(error.name))
      await agent.close()`
    const { stdout } = spawnSync(process.execPath, ['--input-type=module', '--eval', program], { encoding: 'utf8' })
    expect(stdout).toBe('done\nTypeError\n')
  })
})
