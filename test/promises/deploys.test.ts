import { randomUUID } from 'node:crypto'
import { describe, expect, it, vi } from 'vitest'
import { z } from 'zod'
import { publicEvent } from '../../src/core/events/public.js'
import { fakeClock } from '../../src/testing/index.js'
import {
  anyTool,
  call,
  callThenEcho,
  eventually,
  journalOf,
  outcomes,
  ownConnection,
  pendingId,
  testAgent,
} from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'

const model = () => callThenEcho(call('refund', { id: '42', amount: 250 }))
const before = z.object({ id: z.string(), amount: z.number() })

describe('an approval', () => {
  /** Proposes the refund under one schema, and returns the means to go on under others. */
  async function proposed(inputSchema: object) {
    const store = await freshDatabase('sqlite')
    const ran: any[] = []
    const deploy = (inputSchema: object) => {
      const refund = anyTool({ inputSchema, needsApproval: true, execute: (input) => ran.push(input) })
      return testAgent({ model: model(), tools: { refund }, store: ownConnection(store).store })
    }
    const first = deploy(inputSchema)
    const id = pendingId(await first.generate('Refund', { threadId: 't' }))
    await first.close()
    return { id, ran, deploy }
  }

  it.each([
    ['drops a field', z.object({ id: z.string() }), { id: '42' }],
    ['adds a default', before.extend({ all: z.boolean().default(true) }), { id: '42', amount: 250, all: true }],
    ['scales a value', before.extend({ amount: z.number().transform((n) => n * 100) }), { id: '42', amount: 25_000 }],
  ])('is asked for again when a deploy %s, and a repeat of the first does not give it', async (_, after, input) => {
    const { id, ran, deploy } = await proposed(before)
    const agent = deploy(after)
    await agent.approve(id)
    const again = await agent.wait('t')
    expect(again.pending).toMatchObject([{ waitingFor: 'approval', input }])
    expect((await agent.approve(id)).status).toBe('duplicate')
    expect([(await agent.wait('t')).status, ran]).toEqual(['waiting', []])
    await agent.approve(pendingId(again))
    expect([(await agent.wait('t')).status, ran]).toEqual(['done', [input]])
  })

  it('is asked for again only once, and then runs what was shown', async () => {
    const after = z.object({
      id: z.string(),
      key: z.string().default(randomUUID),
      at: z.date().default(() => new Date()),
    })
    const { id, ran, deploy } = await proposed(before)
    const agent = deploy(after)
    await agent.approve(id)
    const again = await agent.wait('t')
    await agent.approve(pendingId(again))
    await agent.wait('t')
    const shown: any = again.pending[0]?.input
    expect(ran).toEqual([{ ...shown, at: new Date(shown.at) }])
  })

  it('stands when a default is random, and runs with the value that was drawn for it', async () => {
    const schema = () => before.extend({ key: z.string().default(randomUUID) })
    const { id, ran, deploy } = await proposed(schema())
    const agent = deploy(schema())
    await agent.approve(id)
    expect((await agent.wait('t')).status).toBe('done')
    expect(ran).toEqual([(await journalOf(agent, 't')).find(({ type }) => type === 'call.placed').parsed.input])
  })

  it.each([
    ['stands under the same schema', before.extend({ note: z.string().default('') }), 'done'],
    ['is asked for again under one that drops part of it', z.object({ id: z.string() }), 'waiting'],
  ])('with an edit %s', async (_, after, status) => {
    const { id, deploy } = await proposed(before.extend({ note: z.string().default('') }))
    const agent = deploy(after)
    await agent.approve(id, { input: { id: '42', amount: 5 } })
    expect((await agent.wait('t')).status).toBe(status)
  })

  it.each([
    ['runs as it was written', before.extend({ all: z.boolean().default(true) }), 'ok'],
    ['is not scaled a second time', before.extend({ amount: z.number().transform((n) => n * 100) }), 'error'],
  ])('that edits the input which it was asked for again %s', async (_, after, outcome) => {
    const { id, ran, deploy } = await proposed(before)
    const agent = deploy(after)
    await agent.approve(id)
    const again = await agent.wait('t')
    const input = { ...(again.pending[0]?.input as object), amount: 20_000 }
    await agent.approve(pendingId(again), { input })
    expect([outcomes(await agent.wait('t')), ran]).toEqual([[outcome], outcome === 'ok' ? [input] : []])
  })
})

describe('an old worker', () => {
  async function cluster() {
    const file = await freshDatabase('sqlite')
    const clock = fakeClock()
    const execute = vi.fn(() => 'refunded')
    const tools = { refund: anyTool({ needsApproval: true, execute }) }
    const node = (options: object) => {
      const onError = vi.fn()
      const { store, journal } = ownConnection(file)
      return { agent: testAgent({ model: model(), store, clock, onError, ...options }), journal, onError }
    }
    const first = node({ tools })
    const id = pendingId(await first.agent.generate('Refund', { threadId: 't' }))
    await first.agent.close()
    return { id, clock, execute, old: node({}), startNew: () => node({ tools }).agent, node, tools }
  }

  it('leaves a call whose tool it lacks to a new worker', async () => {
    const { id, old, startNew } = await cluster()
    await old.agent.approve(id)
    const waiting = old.agent.wait('t')
    await eventually(() => expect(old.onError.mock.lastCall?.[0].message).toMatch(/left to other workers/))
    startNew()
    expect(outcomes(await waiting)).toEqual(['ok'])
  })

  it('ends it when no worker has taken it in time', async () => {
    const { id, old, clock } = await cluster()
    await old.agent.approve(id)
    await eventually(() => expect(old.onError).toHaveBeenCalled())
    await clock.advance(10 * 60_000)
    expect((await old.agent.wait('t')).calls).toMatchObject([{ outcome: 'error', error: /no longer available/ }])
  })

  it.each([{ type: 'thread.merged' }, { type: 'call.verified', callId: 'other' }])(
    'leaves a thread with the event $type, which its readers pass over',
    async (unknown) => {
      const { id, old, execute, node, tools } = await cluster()
      await old.agent.close()
      const { agent, journal, onError } = node({ tools })
      const { seq, at, runId } = (await journalOf(agent, 't')).at(-1)
      const events: any = [{ ...unknown, seq: seq + 1, at, runId, secret: 'x' }]
      await journal.append({ threadId: 't', agent: 'default', status: 'running', events, calls: [], sync: false })
      expect((await agent.approve(id)).status).toBe('accepted')
      await eventually(() => expect(onError.mock.lastCall?.[0].message).toMatch(/newer release/))
      const shown = (await journalOf(agent, 't')).slice(-2).map(publicEvent)
      expect(shown).toEqual([{ type: unknown.type, seq: seq + 1, at, runId }, expect.objectContaining({ callId: id })])
      expect(execute).not.toHaveBeenCalled()
      await eventually(async () => expect(await journal.due(['default'], at, 10)).toEqual(['t']))
    },
  )
})
