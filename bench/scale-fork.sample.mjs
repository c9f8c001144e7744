// The fork job of scale.mjs. No turn is summarised, so the thread has no snapshot to help.
import assert from 'node:assert/strict'
import { createAgent } from 'toolyard'
import { costOf, inputSchema, report, sampleInput } from './support.mjs'

const { job, size, store } = sampleInput()
const QUEUED_AT_ONCE = 50
/** Few, as a fork also reads the forks that were made at the same place. */
const ROUNDS = 10
const threadId = 'long'

async function respond({ messages }) {
  return messages.at(-1).role === 'user'
    ? { text: '', calls: [{ name: 'send', input: {} }] }
    : { text: 'ok', calls: [] }
}

const tools = { send: { inputSchema, execute: () => 'sent' } }
const agent = createAgent({ model: { id: 'bench:local', respond }, store, tools, onBusy: 'queue' })
const turn = () => agent.generate('Send it', { threadId })

const jobs = {
  async fillFork() {
    for (let done = 1; done < size; done += QUEUED_AT_ONCE) {
      await Promise.all(Array.from({ length: Math.min(QUEUED_AT_ONCE, size - done) }, turn))
    }
  },

  async fork() {
    const { runId, status } = await turn()
    assert.equal(status, 'done')
    const cpuOf = async (before) => {
      const forkMany = async () => {
        for (let round = 0; round < ROUNDS; round++) await agent.fork(threadId, { before })
      }
      return (await costOf(forkMany, ROUNDS))['CPU, ms']
    }
    await cpuOf() // Warms up.
    return { 'whole, CPU ms': await cpuOf(), 'before the last run, CPU ms': await cpuOf(runId) }
  },
}

const figures = (await jobs[job]()) ?? {}
await agent.close()
report(figures)
