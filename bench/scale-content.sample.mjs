// The jobs of scale.mjs that send large content to a server with a heap of 512 MB. The figures are the server's.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { get } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { serve } from './serve.mjs'
import { report, sampleInput } from './support.mjs'

const { job, size } = sampleInput()
const server = await serve('scale-content.config.mjs', { NODE_OPTIONS: '--max-old-space-size=512' })
const headers = { authorization: `Bearer ${server.apiKey}`, 'content-type': 'application/json' }

async function post(path, body) {
  const response = await fetch(server.baseURL + path, { method: 'POST', headers, body: JSON.stringify(body) })
  assert.ok(response.ok, `${path}: ${response.status}`)
  return response.json()
}

const session = `/api/sessions/${(await post('/api/sessions', {})).sessionCode}`
const large = (n) => `${n} ${'word '.repeat(3_000_000)}`

const jobs = {
  async queued() {
    await post(`${session}/messages`, { content: 'hang' })
    for (let n = 0; n < size; n++) await post(`${session}/messages`, { content: large(n), onBusy: 'queue' })
    const figures = await server.memory()
    await post(`${session}/cancel`, {})
    assert.equal((await post(`${session}/messages?wait=true`, { content: 'hello' })).status, 'done')
    return figures
  },

  async streams() {
    await post(`${session}/messages?wait=true`, { content: large(0) })
    for (let n = 0; n < size; n++) {
      const request = get(`${server.baseURL}${session}/events`, { headers, agent: false })
      const [response] = await once(request, 'response')
      assert.equal(response.statusCode, 200)
      response.on('error', () => {})
    }
    await sleep(2000) // Lets the sockets' buffers fill.
    return server.memory()
  },
}

const { heapMB, peakMB } = await jobs[job]().finally(() => server.stop('SIGKILL'))
report({ 'heap, MB': heapMB, 'peak memory, MB': peakMB })
