// Does a `toolyard serve` process keep anything of finished conversations? For MINUTES, RATE of them start each second,
// each in a new session with an open stream. The model is a loopback server. See conversations.mjs for TRAJECTORIES.
import assert from 'node:assert/strict'
import { resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { chatServer } from './chat-server.mjs'
import { conversations, messageOf, replyTo } from './conversations.mjs'
import { serve } from './serve.mjs'
import { rounded, setting } from './support.mjs'

const MINUTES = setting('MINUTES', 10)
const RATE = setting('RATE', 2)
const PATIENCE_MS = 60_000
const PIECE = 20

const model = await chatServer((messages, { say, call }) => {
  const { text, calls } = replyTo(messages)
  for (let at = 0; at < text.length; at += PIECE) say(text.slice(at, at + PIECE))
  for (const { name, input } of calls) call(name, input, PIECE)
})
const { TRAJECTORIES } = process.env
const server = await serve('soak.config.mjs', {
  BENCH_MODEL: JSON.stringify(model),
  TRAJECTORIES: TRAJECTORIES && resolve(TRAJECTORIES),
})
const { sessions } = server.client
const totals = { conversations: 0, runs: 0, calls: 0, failures: 0 }

async function talk(sessionCode, number, signal) {
  for (const [turn, { replies }] of conversations[number].entries()) {
    const run = await sessions.generate(sessionCode, messageOf(number, turn), { signal })
    assert.equal(run.status, 'done', run.error?.message)
    assert.equal(run.text.trim(), replies.at(-1).text.trim())
    assert.equal(run.calls.length, replies.flatMap(({ calls }) => calls).length)
    for (const call of run.calls) assert.equal(call.outcome, 'ok', call.error)
    totals.runs++
    totals.calls += run.calls.length
  }
}

async function listen(sessionCode, runs, signal) {
  let ended = 0
  for await (const { type } of sessions.events(sessionCode, { signal }))
    if (type === 'run.ended' && ++ended === runs) return
  assert.fail(`The stream told of ${ended} runs out of ${runs}.`)
}

async function replay(number) {
  const signal = AbortSignal.timeout(PATIENCE_MS)
  try {
    const { sessionCode } = await sessions.create()
    await Promise.all([talk(sessionCode, number, signal), listen(sessionCode, conversations[number].length, signal)])
    totals.conversations++
  } catch (error) {
    if (++totals.failures <= 10) console.error(`Conversation ${number + 1}: ${error.message}`)
  }
}

const rows = {}
try {
  for (let minute = 1, started = 0; minute <= MINUTES; minute++) {
    const began = performance.now()
    const replays = []
    for (let n = 0; n < RATE * 60; n++) {
      await sleep(Math.max(0, began + (n * 1000) / RATE - performance.now()))
      replays.push(replay(started++ % conversations.length))
    }
    await Promise.all(replays) // So the heap holds only what is kept, and no work under way.
    const { heapMB, peakMB } = await server.memory()
    rows[`minute ${minute}`] = {
      ...totals,
      'heap after GC, MB': rounded(heapMB),
      'peak memory, MB': Math.round(peakMB),
    }
    console.error(`minute ${minute}: heap ${rounded(heapMB)} MB, ${totals.failures} failures`)
  }
} finally {
  console.table(rows)
  await server.stop()
}
if (totals.failures > 0) process.exitCode = 1
