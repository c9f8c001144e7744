// Requests of one page reach two processes, each of which may be frozen once it has answered.
import { expect, test, vi } from 'vitest'
import { chatMessages, chatThreads } from '../../src/ui/index.js'
import { shop } from '../server/protocols/helpers.js'
import { collect, eventually, ownConnection } from '../support/agents.js'
import { describeEach, freshDatabase } from '../support/databases.js'
import { ANN, application, chatPage, held } from './page.js'

const script = ({ messages }) =>
  JSON.stringify(messages.at(-1).content).includes('Refund')
    ? { calls: [{ name: 'refund', input: { amount: 7 } }] }
    : 'Noted.'

function node(location, options) {
  const { store, pause } = ownConnection(location)
  const kept = []
  const waitUntil = (work) => kept.push(work)
  return { ...application(script, { store, ...options }), pause, waitUntil, done: () => Promise.all(kept) }
}

describeEach(['sqlite', 'postgres'], 'a chat on two nodes', (kind) => {
  test('needs no worker, and guards what it stores and sends', async () => {
    const location = await freshDatabase(kind)
    const send = vi.fn()
    const guards = { input: (text) => text.replace('4242 4242', '[card]') }
    const [a, b] = [1, 2].map(() => node(location, { worker: false, guards, webhooks: [{ send }] }))
    const sent = () => send.mock.calls.map(([{ type }]) => type)
    const page = chatPage(a.agent, { options: { waitUntil: a.waitUntil } })
    page.follow()
    await page.chat.sendMessage({ text: 'Refund 4242 4242' })
    await a.done()
    expect(sent()).toEqual(['approval.requested'])

    await b.agent.approve(page.calls()[0].toolCallId, { by: 'boss', waitUntil: b.waitUntil })
    await b.done()
    expect([a.paid, b.paid, sent()]).toEqual([[], [7], ['approval.requested', 'run.ended']])
    await page.until(['Noted.'])
    const [threadId] = await chatThreads(b.agent, page.chat.id, ANN)
    const stored = [await collect(b.agent.events(threadId, { follow: false })), await b.agent.requests(threadId)]
    expect(JSON.stringify([stored, send.mock.calls])).not.toContain('4242 4242')

    await b.agent.deleteOwner(ANN.owner)
    expect([await chatMessages(a.agent, page.chat.id, ANN), a.errors, b.errors]).toEqual([[], [], []])
  })

  test('verifies the write of a frozen node from the cron call, and does not repeat it', async () => {
    const location = await freshDatabase(kind)
    const verify = () => ({ happened: true, output: 'verified' })
    const { tool, started, finish } = held({ needsApproval: true, approvers: 'supervisor', verify })
    const send = vi.fn()
    const options = { worker: false, tools: { refund: tool }, webhooks: [{ send, types: ['run.ended'] }] }
    const [a, b] = [node(location, { ...options, leaseMs: 1000 }), node(location, options)]
    const page = chatPage(b.agent, { options: { waitUntil: b.waitUntil } })
    await page.chat.sendMessage({ text: 'Refund' })
    await b.done()
    await a.agent.approve(page.calls()[0].toolCallId, { by: 'boss', waitUntil: a.waitUntil })
    await eventually(started)
    a.pause()
    await eventually(async () => {
      await b.agent.runDue()
      expect(send).toHaveBeenCalledOnce()
    })
    finish('late')
    await a.done()
    page.follow()
    await page.until(['Noted.'])
    expect([page.calls()[0].output, tool.execute.mock.calls.length]).toEqual(['verified', 1])
  })

  test('withdraws a background approval that an edit has left on another branch', async () => {
    const location = await freshDatabase(kind)
    const tools = { refund: { ...shop().tools.refund, backgroundApproval: true } }
    const [a, b] = [node(location, { tools }), node(location, { tools })]
    const { chat, calls } = chatPage(a.agent)
    await chat.sendMessage({ text: 'Refund' })
    await chat.sendMessage({ text: 'Any news?' })
    await chat.regenerate()
    const { toolCallId } = calls()[0]
    await chat.sendMessage(undefined, { body: { withdraw: [toolCallId] } })
    expect(await b.agent.approve(toolCallId)).toMatchObject({ status: 'conflict' })
  })
})
