import { expect, it, onTestFinished, vi } from 'vitest'
import { extend, listOf } from '../../src/core/chain.js'
import { EMPTY_THREAD } from '../../src/core/state.js'
import { createAgent, openStore, ToolyardError } from '../../src/index.js'
import { decodeState, encodeState, SNAPSHOT_VERSION } from '../../src/runtime/loading/snapshot-text.js'
import { stateAt } from '../../src/runtime/loading/state.js'

const threadId = 't'
const inputSchema = { type: 'object' } as const

/** Its model calls the tool that the message names. */
function setUp(contextWindow?: number) {
  const store = openStore()
  async function respond({ messages, tools }: any) {
    const { role, content } = messages.at(-1)
    const calls = role === 'user' && tools.length > 0 ? [{ name: content, input: {} }] : []
    return { text: calls.length > 0 ? '' : 'done', calls }
  }
  const look = { inputSchema, effect: 'read', execute: () => 'word '.repeat(400) } as const
  const pay = { inputSchema, needsApproval: true, execute: () => 'paid' }
  const agent = createAgent({ model: { id: 'test:local', respond }, store, contextWindow, tools: { look, pay } })
  onTestFinished(() => agent.close())
  const { journal } = store.connection.store
  async function talk(turns: number) {
    for (let turn = 0; turn < turns; turn++) expect((await agent.generate('look', { threadId })).status).toBe('done')
  }
  return { agent, journal, talk, newest: () => journal.snapshot(threadId, SNAPSHOT_VERSION, Infinity) }
}

it('reads a bounded number of events for a turn, however long the thread is', async () => {
  const { journal, talk } = setUp(4000)
  await talk(80)
  const read = vi.spyOn(journal, 'read')
  await talk(20)
  const lengths = read.mock.settledResults.map(({ value }) => value.length)
  expect((await journal.thread(threadId))!.seq).toBeGreaterThan(900)
  expect(Math.max(...lengths)).toBeLessThan(250)
})

it('takes no snapshot of a thread whose whole history is live', async () => {
  const { talk, newest } = setUp()
  await talk(40)
  expect(await newest()).toBeUndefined()
})

it('knows a repeated message and a late answer after their run was dropped', async () => {
  const { agent, journal, talk } = setUp(4000)
  const [{ id }] = (await agent.generate('pay', { threadId, id: 'first' })).pending as [any]
  await agent.approve(id)
  const result = await agent.wait(threadId)
  await talk(40)
  expect(await journal.dropped(threadId, { kind: 'call', id })).toBeDefined()
  const { seq } = (await journal.thread(threadId))!
  expect([(await agent.approve(id)).status, (await agent.deny(id)).status]).toEqual(['duplicate', 'conflict'])
  const stream = agent.stream('pay', { threadId, id: 'first' })
  const types = []
  for await (const event of stream) if ('seq' in event) types.push(event.type)
  expect([types[0], types.at(-1)]).toEqual(['message.received', 'run.ended'])
  expect(await stream.result).toEqual(result)
  expect((await journal.thread(threadId))!.seq).toBe(seq)
})

it('gives each of many queued messages its own result while the open thread drops its past', async () => {
  const { agent, newest } = setUp(4000)
  const send = () => agent.generate('look', { threadId, onBusy: 'queue' })
  const results = await Promise.all(Array.from({ length: 80 }, send))
  expect(await newest()).toBeDefined()
  expect(new Set(results.filter(({ status }) => status === 'done').map(({ calls }) => calls[0]!.id)).size).toBe(80)
})

it('ignores a snapshot of another version, and a damaged one', async () => {
  const { journal, talk, newest } = setUp(4000)
  await talk(50)
  const { history } = await stateAt(journal, threadId)
  const { seq, version, text } = (await newest())!
  await journal.saveSnapshot(threadId, { seq: seq + 1, version: version + 1, text: encodeState(EMPTY_THREAD) }, [])
  await journal.saveSnapshot(threadId, { seq, version, text: text.replaceAll('word', 'ward') }, [])
  expect(listOf((await stateAt(journal, threadId)).history)).toEqual(listOf(history))
  await talk(1)
})

it('carries on when a snapshot cannot be saved', async () => {
  const { journal, talk, newest } = setUp(4000)
  const full = new ToolyardError('store-full', 'The store has no room to write')
  const save = vi.spyOn(journal, 'saveSnapshot').mockRejectedValue(full)
  await talk(30)
  expect(save).toHaveBeenCalled()
  save.mockRestore()
  await talk(1)
  expect(await newest()).toBeDefined()
})

it('writes a chain of any length, and a shared part once', () => {
  const message = { role: 'user', content: 'hello' } as const
  const history = extend(undefined, Array(50_000).fill(message))
  const messages = listOf(decodeState(encodeState({ ...EMPTY_THREAD, history }))!.history)
  expect([messages.length, [...new Set(messages)]]).toEqual([50_000, [message]])
})
