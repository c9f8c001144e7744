import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { checkModel } from '../../src/cli/doctor/model.js'
import { DONE, event, say, serve } from '../models/server.js'

test.each([
  [4096, 'warning', 'only 4096 tokens'],
  [65_536, 'ok', '65536 tokens'],
  [undefined, 'warning', 'not known'],
])("doctor judges Ollama's context of %s tokens", async (size, status, detail) => {
  const server = createServer(({ url }, response) => {
    if (url !== '/api/ps') response.end(say('Hi') + DONE)
    else
      response.writeHead(size ? 200 : 404).end(JSON.stringify({ models: [{ name: 'm:latest', context_length: size }] }))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`
  const { checks } = await checkModel({ provider: 'ollama', name: 'm', baseURL })
  expect(checks.at(-1)).toMatchObject({ name: 'context', status, detail: expect.stringContaining(detail) })
})

test('doctor tells a server that fails in mid-stream from one that cannot be reached', async () => {
  const error = { code: 500, message: 'Failed to parse input at pos 12', type: 'server_error' }
  const { origin, server } = await serve(say('Hi') + event({ error }))
  const findings = async () => (await checkModel({ name: 'm', baseURL: origin })).checks
  expect(await findings()).toMatchObject([
    { name: 'reachable', status: 'ok' },
    { name: 'request', status: 'failed', fix: expect.stringContaining("toolProtocol: 'text'") },
  ])
  server.close().closeAllConnections()
  expect(await findings()).toMatchObject([{ name: 'reachable', status: 'failed' }])
})
