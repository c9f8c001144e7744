// The jobs of scale.mjs that go through the server's routes: a long session, and an inbox over many sessions.
import assert from 'node:assert/strict'
import pino from 'pino'
import { createServer } from 'toolyard/server'
import { costOf, inputSchema, peakMB, report, sampleInput } from './support.mjs'

const { job, size, store } = sampleInput()
const QUEUED_AT_ONCE = 50
const ROUNDS = 100
/** Of each thread in the inbox. None is summarised. */
const EARLIER_TURNS = 50

/** The model calls the tool that a message names. After `download` it asks for `pay`, which needs an approval. */
async function respond({ messages, tools }) {
  const { role, content, name } = messages.at(-1)
  const next = role === 'user' ? content : name === 'download' && 'pay'
  return next && tools.length > 0 ? { text: '', calls: [{ name: next, input: {} }] } : { text: 'done', calls: [] }
}

const server = createServer({
  model: { id: 'bench:local', respond },
  store,
  ...(job.toLowerCase().includes('session') && { contextWindow: 16_000 }),
  logger: pino({ level: 'error' }),
  authenticate: () => ({ id: 'ann' }),
  limits: { requestsPerMinute: 1e9 },
  tools: {
    look: { inputSchema, effect: 'read', execute: () => 'word '.repeat(800) },
    download: { inputSchema, effect: 'read', execute: () => `${Math.random()} ${'word '.repeat(1e6)}` },
    pay: { inputSchema, needsApproval: true, execute: () => 'ok' },
  },
})

async function api(path, body) {
  const init = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }
  const response = await server.fetch(new Request(`http://localhost/api${path}`, init))
  const reply = await response.json()
  assert.ok(response.ok, reply.detail)
  return reply
}

const newSession = async () => `/sessions/${(await api('/sessions', {})).sessionCode}`
const say = (session, content) => api(`${session}/messages?wait=true`, { content, onBusy: 'queue' })
const turn = async (session) => assert.equal((await say(session, 'look')).status, 'done')

async function talk(session, turns) {
  for (let done = 0; done < turns; done += QUEUED_AT_ONCE) {
    await Promise.all(Array.from({ length: Math.min(QUEUED_AT_ONCE, turns - done) }, () => turn(session)))
  }
}

const jobs = {
  fillSession: async () => talk(await newSession(), size),

  /** What a read costs depends on how old the last snapshot is, so each is measured after every one of many turns. */
  async session() {
    const session = `/sessions/${(await api('/sessions')).items[0].sessionCode}`
    const { seq } = await api(session)
    const requestsIn = (at) => ({
      'a new turn': () => turn(at),
      'the session': () => api(at),
      'a page of messages': () => api(`${at}/messages?limit=20&cursor=${Math.floor(seq / 2)}`),
      'a page of calls': () => api('/calls?limit=20'),
    })
    const warmUp = Object.values(requestsIn(await newSession()))
    for (let round = 0; round < ROUNDS; round++) for (const request of warmUp) await request()
    const figures = {}
    for (let round = 0; round < ROUNDS; round++) {
      for (const [name, request] of Object.entries(requestsIn(session))) {
        const figure = `${name}, CPU ms`
        figures[figure] = (figures[figure] ?? 0) + (await costOf(request, ROUNDS))['CPU, ms']
      }
    }
    const everyPage = await costOf(async () => {
      for (let cursor = '0'; cursor; ) cursor = (await api(`${session}/messages?cursor=${cursor}`)).nextCursor
    }, size + ROUNDS)
    return { ...figures, 'every page of messages, CPU ms a turn': everyPage['CPU, ms'] }
  },

  async fillInbox() {
    for (let count = 0; count < size; count++) {
      const session = await newSession()
      await talk(session, EARLIER_TURNS)
      assert.equal((await say(session, 'download')).status, 'waiting')
    }
  },

  async inbox() {
    await api('/calls?pending=true&limit=1') // Loads the modules and opens the store.
    const limit = Math.min(size, 40)
    const cost = await costOf(async () =>
      assert.equal((await api(`/calls?pending=true&limit=${limit}`)).items.length, limit),
    )
    return { 'a page of the inbox, CPU ms': cost['CPU, ms'], 'peak memory, MB': peakMB() }
  },
}

const figures = (await jobs[job]()) ?? {}
await server.close()
report(figures)
