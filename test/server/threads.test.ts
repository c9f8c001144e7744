import { expect, it } from 'vitest'
import { anyTool, call, callThenEcho, pendingId } from '../support/agents.js'
import { testServer } from '../support/server.js'

async function waitingSession() {
  const tools = { refund: anyTool({ needsApproval: true, execute: () => 'Refunded' }) }
  const server = await testServer({ model: callThenEcho(call('refund')), tools })
  const reader = await server.user('reader', { permissions: ['threads:read'] })
  const path = await server.ann.session()
  return { ...server, reader, path, run: await server.ann.say(path, 'Refund me') }
}

it("lets a holder of threads:read read another's session and change nothing, and an admin do neither", async () => {
  const { ann, admin, reader, path, run } = await waitingSession()
  for (const part of ['', '/messages', '/journal']) {
    await reader.json(200, 'GET', path + part)
    await admin.json(404, 'GET', path + part)
  }
  await reader.json(404, 'POST', `${path}/messages`, { content: 'Hi' })
  await reader.json(404, 'PATCH', path, { title: 'Mine' })
  await reader.json(404, 'POST', `${path}/cancel`)
  await reader.json(404, 'PUT', `${path}/end`)
  await reader.json(404, 'DELETE', path)
  await reader.json(404, 'POST', `/api/calls/${pendingId(run)}/approve`, {})
  expect(await ann.json(200, 'GET', path)).toMatchObject({ status: 'waiting', title: 'Refund me' })
})

it("lists everyone's threads to a holder, and to others only their own", async () => {
  const { ann, admin, reader } = await waitingSession()
  const found = [{ title: 'Refund me', status: 'waiting', owner: { name: 'ann' } }]
  expect((await reader.json(200, 'GET', '/api/threads?status=waiting&owner=ann&since=2020-01-01')).items).toMatchObject(
    found,
  )
  expect((await reader.json(200, 'GET', '/api/threads?status=failed')).items).toEqual([])
  expect((await ann.json(200, 'GET', '/api/threads')).items).toMatchObject(found)
  expect((await admin.json(200, 'GET', '/api/threads')).items).toEqual([])
  await admin.json(403, 'GET', '/api/threads?owner=ann')
})
