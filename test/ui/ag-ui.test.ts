import { expect, test, vi } from 'vitest'
import { stopChat } from '../../src/client/index.js'
import { agUiMessages } from '../../src/ui/index.js'
import { calling, stumbling } from '../server/protocols/helpers.js'
import { ANN, agUiPage, api, application, held, photo } from './page.js'

test('a reload shows what the page saw, and its next run brings the interrupt back', async () => {
  const script = [{ reasoning: 'Hm.', ...calling('add', { a: 1, b: 2 }) }, '3.', calling('pay', { amount: 5 }), 'Paid.']
  const { agent, paid } = application(script)
  const { client, say } = agUiPage(agent)
  await say('Add')
  await say('Pay')
  const initialMessages = await agUiMessages(agent, 'thread', ANN)
  expect(initialMessages).toEqual(client.messages)

  const again = agUiPage(agent, { initialMessages })
  await again.client.runAgent()
  const resume = again.client.pendingInterrupts.map(({ id }) => ({
    interruptId: id,
    status: 'resolved',
    payload: { approved: true },
  }))
  await again.client.runAgent({ resume })
  expect([again.said(), paid]).toEqual([['3.', 'Paid.'], [5]])
})

test('context, state and forwardedProps are under metadata.client', async () => {
  const instructions = vi.fn(() => 'Help.')
  const { client, say } = agUiPage(application(['Hi.'], { instructions }).agent)
  const sent = { context: [{ description: 'Basket', value: 'quince' }], forwardedProps: { shelf: 3 } }
  client.setState({ tab: 'cart' })
  await say('Hi', sent)
  expect(instructions.mock.calls[0][0].metadata).toEqual({ client: { ...sent, state: { tab: 'cart' } } })
})

test("the page learns of someone else's approval and of a long-running tool's outcome", async () => {
  const job = held({ longRunning: true })
  const script = [calling('refund', { amount: 7 }), calling('job'), 'Started.', 'Finished.']
  const { agent } = application(script, { tools: { job: job.tool } })
  const { client, say, said, follow } = agUiPage(agent)
  follow()
  await say('Go')
  await agent.approve(client.messages[1].toolCalls[0].id, { by: 'boss' })
  await vi.waitFor(() => expect(said()).toEqual(['Started.']))
  job.finish('report')
  await vi.waitFor(() => expect(said()).toEqual(['Started.', 'Finished.']))
  expect(client.messages.flatMap(({ role, content }) => (role === 'tool' ? content : []))).toEqual([
    '{"paid":7}',
    'report',
  ])
})

test('stop ends the run', async () => {
  const slow = held()
  const { agent } = application([calling('slow')], { tools: { slow: slow.tool } })
  const { client, say, fetch } = agUiPage(agent)
  const running = say('Go')
  await slow.started()
  await stopChat(client, { api, fetch })
  await running
  expect((await agent.threads()).items[0].status).toBe('cancelled')
})

test('a snapshot keeps the photos that were dropped from the request', async () => {
  const broken = stumbling([{ type: 'text', text: 'Let me' }], 'Seen.')
  const { model: sound } = application(() => 'Seen.')
  let requests = 0
  const model = { ...broken, respond: (...given) => (++requests < 4 ? sound : broken).respond(...given) }
  const { client, say, said } = agUiPage(application([], { model }).agent, { options: { bodyBytes: 100_000 } })
  const photos = [0, 1, 2, 3].map((at) => photo(at))
  for (const value of photos) await say([{ type: 'image', source: { type: 'data', value, mimeType: 'image/png' } }])
  expect(said()).toEqual(photos.map(() => 'Seen.'))
  expect(client.messages.flatMap(({ role, content }) => (role === 'user' ? content[0].source.value : []))).toEqual(
    photos,
  )
})

test('a message that a guard changed is not taken for an edit when it is sent again', async () => {
  const { agent, model } = application(() => 'Noted.', { guards: { input: (text) => text.replace('4111', '[card]') } })
  await agUiPage(agent).say('Mine is 4111')
  await agUiPage(agent).say('Mine is 4111')
  expect(model.requests.length).toBe(1)
  await agUiPage(agent).say('Hers is 4111')
  expect(await agUiMessages(agent, 'thread', ANN)).toMatchObject([{ content: 'Hers is [card]' }, { content: 'Noted.' }])
})
