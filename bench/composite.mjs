// What does an inner call cost beside a step, and does a composite call with ten waits grow linearly?
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { compositeTool, createAgent } from 'toolyard'
import { scriptedModel } from 'toolyard/testing'
import { costOf, inputSchema, scratchFolder, setting, significant } from './support.mjs'

const CALLS = setting('CALLS', 1000)
const WAITS = 10
const STEPS_PER_RUN = 10
const folder = scratchFolder()

/** It answers in this process, so a step's cost here leaves out HTTP. */
const calling = (name, times) =>
  scriptedModel(({ messages }) => (messages.length > 2 * times ? 'done' : { calls: [{ name, input: {} }] }))

/** The CPU time of each call to `work`, in microseconds. */
async function measure(store, effect, calls, optionsFor, runs = 1) {
  let ran = 0
  const work = { inputSchema, effect, execute: () => ++ran }
  const agent = createAgent({ store, ...optionsFor(work) })
  async function play() {
    for (let n = 0; n < runs; n++) {
      let run = await agent.generate('go')
      while (run.status === 'waiting') {
        await agent.approve(run.pending[0].id)
        run = await agent.wait(run.threadId)
      }
      assert.equal(run.text, 'done')
    }
  }
  await play()
  const cost = await costOf(play, calls)
  await agent.close()
  assert.equal(ran, 2 * calls)
  return significant(cost['CPU, ms'] * 1000)
}

const steps = (work) => ({ model: calling('work', STEPS_PER_RUN), tools: { work } })

const composite = (body) => (work) => {
  const tools = { work, gated: { ...work, needsApproval: true } }
  const job = compositeTool({ inputSchema, tools, execute: (_, context) => body(context.tools) })
  return { model: calling('job', 1), tools: { job } }
}

const inTurn = (calls, waits) =>
  composite(async (tools) => {
    for (let n = 1; n <= calls; n++) await (n % (calls / waits) === 0 ? tools.gated : tools.work)({ n })
  })

const together = (calls) =>
  composite((tools) => Promise.all(Array.from({ length: calls }, (_, n) => tools.work({ n }))))

const rows = {}
for (const [kind, store] of [
  ['memory', undefined],
  ['SQLite', join(folder, 'runs.db')],
]) {
  for (const effect of ['read', 'write']) {
    rows[`${kind}, ${effect}`] = {
      step: await measure(store, effect, CALLS, steps, CALLS / STEPS_PER_RUN),
      'inner call': await measure(store, effect, CALLS, inTurn(CALLS, 0)),
      'all at once': await measure(store, effect, CALLS, together(CALLS)),
      [`${CALLS / 4} with waits`]: await measure(store, effect, CALLS / 4, inTurn(CALLS / 4, WAITS)),
      [`${CALLS} with waits`]: await measure(store, effect, CALLS, inTurn(CALLS, WAITS)),
    }
  }
}
console.log('CPU time per call, in microseconds')
console.table(rows)
