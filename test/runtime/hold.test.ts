import { beforeEach, describe, expect, it, vi } from 'vitest'
import type { Model, Tool } from '../../src/index.js'
import {
  anyTool,
  call,
  callThenEcho,
  collect,
  eventually,
  gate,
  journalOf,
  ownConnection,
  testAgent,
} from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'

let now = 0
beforeEach(() => {
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now)
  return () => clock.mockRestore()
})

/** Calls `look`, and then streams its answer once `ready` resolves. */
function streamingModel(ready: () => Promise<unknown> = async () => {}) {
  const respond = vi.fn<Model['respond']>(async ({ messages }, { onDelta }) => {
    if (messages.length === 1) return { text: '', calls: [call('look')] }
    for (const text of ['a', 'b']) onDelta?.({ type: 'text', text })
    await ready()
    return { text: 'ab', calls: [] }
  })
  return { id: 'streaming', respond }
}

async function commitsOf(tool: Partial<Tool>) {
  const { store, journal } = ownConnection()
  const append = vi.spyOn(journal, 'append')
  const tools = { look: anyTool({ execute: () => 'seen', ...tool }) }
  await testAgent({ model: callThenEcho(call('look')), tools, store }).generate('go')
  return append.mock.calls.map(([{ events }]) => events.map(({ type }) => type).join(' ')).slice(2)
}

describe("a quick call's result", () => {
  const start = 'model.responded call.proposed call.placed call.started'

  it.each(['read', 'idempotent'] as const)(
    'shares the commit of the next reply, if its effect is %s',
    async (effect) => {
      expect(await commitsOf({ effect })).toEqual([start, 'call.settled model.requested model.responded run.ended'])
    },
  )

  it.each([
    ['is a write', { effect: 'write' }],
    ['took a while after all', { effect: 'read', execute: () => (now += 100) }],
  ] as const)('is committed at once if the call %s', async (_, tool) => {
    expect(await commitsOf(tool)).toEqual([start, 'call.settled model.requested', 'model.responded run.ended'])
  })

  const tools = { look: anyTool({ effect: 'read', execute: () => 'seen' }) }

  it('reaches a reader before the deltas that followed it', async () => {
    const events = await collect(testAgent({ model: streamingModel(), tools }).stream('go'))
    expect(events.slice(-6).map((event) => (event.type === 'text.delta' ? event.text : event.type))).toEqual([
      'call.settled',
      'model.requested',
      'a',
      'b',
      'model.responded',
      'run.ended',
    ])
  })

  it('does not wait for a slow model', async () => {
    const slow = gate()
    const agent = testAgent({ model: streamingModel(slow.pass), tools })
    for await (const event of agent.stream('go', { threadId: 't' })) {
      if (event.type !== 'text.delta' || event.text !== 'b') continue
      expect((await journalOf(agent, 't')).at(-2).type).toBe('call.settled')
      slow.open('')
    }
  })

  /** Another process writes just before the result is committed. */
  async function beatenBy(rival: (agent: ReturnType<typeof testAgent>) => Promise<unknown>) {
    const file = await freshDatabase('sqlite')
    const { store, journal, pause } = ownConnection(file)
    pause()
    const model = streamingModel()
    const other = testAgent({ model, tools, store: ownConnection(file).store, worker: false })
    const { append } = journal
    let beaten = false
    vi.spyOn(journal, 'append').mockImplementation(async (commit) => {
      if (!beaten && commit.events[0]?.type === 'call.settled') {
        beaten = true
        await rival(other)
      }
      return append(commit)
    })
    const stream = testAgent({ model, tools, store }).stream('go', { threadId: 't' })
    const texts = (await collect(stream)).flatMap((event) => (event.type === 'text.delta' ? event.text : []))
    return { run: await stream.result, texts, model }
  }

  it('shows nothing of the request that went ahead, if a cancel was committed first', async () => {
    const { run, texts } = await beatenBy((other) => other.cancel('t'))
    expect([run.status, texts]).toEqual(['cancelled', []])
  })

  it('keeps that request, if what was committed first leaves the result as it is', async () => {
    const { run, texts, model } = await beatenBy(async (other) => {
      other.generate('later', { threadId: 't', onBusy: 'queue' }).catch(() => {})
      await eventually(async () => expect((await journalOf(other, 't')).at(-1).type).toBe('message.received'))
    })
    expect([run.status, texts]).toEqual(['done', ['a', 'b']])
    expect(model.respond.mock.calls.filter(([{ messages }]) => messages.length === 3)).toHaveLength(1)
  })
})
