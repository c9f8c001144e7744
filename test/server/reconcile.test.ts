import { expect, it } from 'vitest'
import { createClient } from '../../src/client/index.js'
import { anyTool, call, callThenEcho } from '../support/agents.js'
import { DURABLE, describeEach, freshDatabase } from '../support/databases.js'
import { type TestUser, testServer } from '../support/server.js'

describeEach(['memory', ...DURABLE], 'a call in doubt', (kind) => {
  it.each([
    ['its owner', {}, 'ann', 404],
    ['its approvers, though it needed no approval', { needsApproval: () => false, approvers: 'finance' }, 'fay', 403],
  ] as const)('is listed for %s, who alone can answer', async (_, fields, who, refusal) => {
    const pay = anyTool({ execute: () => Promise.reject(new Error('Reset')), verify() {}, ...fields })
    const store = kind === 'memory' ? undefined : await freshDatabase(kind)
    const { ann, bob, user, url, fetch } = await testServer({ model: callThenEcho(call('pay')), tools: { pay }, store })
    const fay = await user('fay', { permissions: ['finance'] })
    const [decider, other] = who === 'ann' ? [ann, fay] : [fay, ann]
    const session = await ann.session()
    const { calls, pending } = await ann.say(session)
    const { id } = calls[0]
    const listed = async (one: TestUser, query: string) => (await one.json(200, 'GET', `/api/calls?${query}`)).items

    expect([pending, await listed(decider, 'pending=true')]).toEqual([[], []])
    expect([await listed(other, 'inDoubt=true'), await listed(bob, 'inDoubt=true')]).toEqual([[], []])
    expect(await listed(decider, 'inDoubt=true')).toMatchObject([{ id, state: 'settled', doubt: 'open' }])
    await other.json(refusal, 'POST', `/api/calls/${id}/reconcile`, { happened: false })
    await bob.json(404, 'POST', `/api/calls/${id}/reconcile`, { happened: false })
    await decider.json(422, 'POST', `/api/calls/${id}/reconcile`, {})

    const client = createClient({ baseURL: url, apiKey: decider.key, fetch })
    const statuses = []
    for (const happened of [true, true, false]) statuses.push((await client.calls.reconcile(id, { happened })).status)
    expect(statuses).toEqual(['accepted', 'duplicate', 'conflict'])
    expect((await client.calls.inDoubt()).items).toEqual([])
    expect(await ann.json(200, 'GET', `/api/calls/${id}`)).toMatchObject({
      doubt: 'happened',
      envelope: { code: 'unknown' },
    })
    const { items } = await ann.json(200, 'GET', `${session}/journal`)
    expect(items.at(-1)).toMatchObject({ type: 'call.reconciled', happened: true, by: who })
  })
})
