// Open streams and a steady flow of messages against a `toolyard serve` process on SQLite.
// STREAMS, RATE and DURATION_S in the environment change the load.
import assert from 'node:assert/strict'
import { setMaxListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { serve } from './serve.mjs'
import { percentile, rounded, setting } from './support.mjs'

const STREAMS = setting('STREAMS', 2000)
const RATE = setting('RATE', 200)
const DURATION_S = setting('DURATION_S', 30)
const GOAL_MB = 400
const PATIENCE_MS = 120_000

const server = await serve('server.config.mjs')
const leaving = new AbortController()
setMaxListeners(0, leaving.signal)

const sentAt = new Map()
const times = { stored: [], answered: [] }
let drops = 0

/** Resolves once the stream is open. `seqs` grows with what it hears. */
async function openStream(client) {
  const { sessionCode } = await client.sessions.create()
  const seqs = []
  async function read(onOpen) {
    let echoed
    const onConnection = (isOpen) => (isOpen ? onOpen() : drops++)
    for await (const event of client.sessions.events(sessionCode, { signal: leaving.signal, onConnection })) {
      if (event.seq) seqs.push(event.seq)
      if (event.type === 'model.responded') echoed = event.text
      if (event.type !== 'run.ended') continue
      assert.equal(event.status, 'done', event.error?.message)
      times.answered.push(performance.now() - sentAt.get(echoed))
    }
  }
  let reading
  await new Promise((resolve, reject) => {
    reading = read(resolve)
    reading.catch(reject)
  })
  return { sessionCode, seqs, reading }
}

/** Each message is timed from when it was due, so a server that falls behind cannot hide it. */
async function sendAll(client, streams) {
  const began = performance.now()
  const posts = []
  for (let n = 0; n < RATE * DURATION_S; n++) {
    const due = began + (n * 1000) / RATE
    if (due > performance.now()) await sleep(due - performance.now())
    const text = `message ${n}`
    sentAt.set(text, due)
    const post = client.sessions.send(streams[n % STREAMS].sessionCode, text, { onBusy: 'queue' })
    posts.push(
      post.then(
        () => void times.stored.push(performance.now() - due),
        (error) => error,
      ),
    )
  }
  assert.ifError((await Promise.all(posts)).find(Boolean))
  const deadline = performance.now() + PATIENCE_MS
  while (times.answered.length < sentAt.size && performance.now() < deadline) await sleep(10)
  return (performance.now() - began) / 1000
}

try {
  const { client } = server
  const streams = []
  while (streams.length < STREAMS) {
    const batch = Array.from({ length: Math.min(50, STREAMS - streams.length) }, () => openStream(client))
    streams.push(...(await Promise.all(batch)))
  }
  const failed = Promise.all(streams.map(({ reading }) => reading))
  const seconds = await Promise.race([sendAll(client, streams), failed])
  assert.equal(times.answered.length, sentAt.size, 'Every message must be answered once.')
  for (const { sessionCode, seqs } of streams) {
    const { seq } = await client.sessions.get(sessionCode)
    assert.deepEqual(
      seqs,
      Array.from({ length: seq }, (_, n) => n + 1),
      'A stream must have each event once, in order.',
    )
  }
  const { peakMB } = await server.memory()
  const spread = (values) => ({
    'p50, ms': rounded(percentile(values, 0.5)),
    'p99, ms': rounded(percentile(values, 0.99)),
  })
  console.table({
    'open streams': STREAMS,
    'dropped connections': drops,
    'messages sent a second': RATE,
    'messages answered a second': rounded(sentAt.size / seconds),
    'events, none lost or doubled': streams.reduce((sum, { seqs }) => sum + seqs.length, 0),
    [`server's peak memory, MB (goal: under ${GOAL_MB})`]: Math.round(peakMB),
  })
  console.table({ 'message stored': spread(times.stored), 'answer on the stream': spread(times.answered) })
  if (peakMB >= GOAL_MB) process.exitCode = 1
} finally {
  leaving.abort()
  await server.stop()
}
