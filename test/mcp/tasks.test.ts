import { fileURLToPath } from 'node:url'
import { expect, test, vi } from 'vitest'
import { call } from '../support/agents.js'
import { agentOn, define, form, listen, scripted, text } from './helpers.js'

const EVERYTHING = fileURLToPath(
  new URL('../../node_modules/@modelcontextprotocol/server-everything/dist/index.js', import.meta.url),
)

/** Each poll gets the next state, and the last state stays. A state with a `code` is an error. */
async function taskServer(...states: object[]) {
  const seen = { calls: 0, updates: [] as unknown[], cancels: 0 }
  const task = { taskId: 't1', status: 'working', pollIntervalMs: 1 }
  const { url } = await listen(
    scripted({
      'tools/list': () => ({ tools: [define('build')] }),
      'tools/call'({ _meta }) {
        expect(_meta['io.modelcontextprotocol/clientCapabilities'].extensions).toEqual({
          'io.modelcontextprotocol/tasks': {},
        })
        seen.calls++
        return { ...task, resultType: 'task' }
      },
      'tasks/get'() {
        const state = states.length > 1 ? states.shift()! : states[0]!
        return 'code' in state ? Promise.reject(state) : { ...task, ...state }
      },
      'tasks/update': ({ inputResponses }) => void seen.updates.push(inputResponses),
      'tasks/cancel': () => void seen.cancels++,
    }),
  )
  return { url, seen }
}

const done = { status: 'completed', result: text('built') }

test.each([
  ['ok', 'built', [{ statusMessage: 'Half' }, { code: -32603, message: 'Busy' }, done]],
  ['error', 'No disk', [{ status: 'failed', error: { code: 1, message: 'No disk' } }]],
  ['error', 'cancelled the task', [{ status: 'cancelled' }]],
  ['unknown', 'no longer knows', [{ code: -32602, message: 'Not found' }]],
])('a task is started once, and settles as %s: %s', async (outcome, said, states) => {
  const { url, seen } = await taskServer(...states)
  const result = await agentOn({ url }, {}, call('build', {})).generate('go')
  expect([result.calls[0]?.outcome, result.text, seen.calls]).toEqual([outcome, expect.stringContaining(said), 1])
})

test('a task’s question is asked once, however long the server lists it', async () => {
  const asking = {
    status: 'input_required',
    inputRequests: { q: { method: 'elicitation/create', params: form('Which?') } },
  }
  const { url, seen } = await taskServer(asking, asking, done)
  const agent = agentOn({ url }, {}, call('build', {}))
  const [pending] = (await agent.generate('go', { threadId: 't' })).pending
  expect(pending).toMatchObject({ prompt: { message: 'Which?' } })
  await agent.resolve(pending!.id, { say: 'main' })
  expect((await agent.wait('t')).text).toBe('"built"')
  expect(seen.updates).toEqual([{ q: { action: 'accept', content: { say: 'main' } } }])
})

test('a task that outlasts timeoutMs is cancelled', async () => {
  const { url, seen } = await taskServer({})
  const result = await agentOn({ url }, { timeoutMs: 1500 }, call('build', {})).generate('go')
  expect(result.calls[0]?.outcome).toBe('timeout')
  await vi.waitFor(() => expect(seen.cancels).toBe(1), 5000)
})

test('the reference server’s task, of revision 2025-11-25, asks its question and ends', async () => {
  const research = call('simulate-research-query', { topic: 'python', ambiguous: true })
  const agent = agentOn({ command: process.execPath, args: [EVERYTHING] }, {}, research)
  const [pending] = (await agent.generate('go', { threadId: 't' })).pending
  await agent.resolve(pending!.id, { interpretation: 'snake' })
  expect((await agent.wait('t')).text).toContain('Research Report: python (snake)')
}, 60_000)
