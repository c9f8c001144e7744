import { expect, test, vi } from 'vitest'
import { assemble } from '../../src/agent/create-agent.js'
import { define } from '../../src/agent/definition.js'
import { listTasks } from '../../src/agent/tasks.js'
import { openCalls } from '../../src/core/state.js'
import { fakeClock, scriptedModel } from '../../src/testing/index.js'
import { collect, eventually, gate, journalOf, ownConnection } from '../support/agents.js'
import { parrot, reaches, studio } from './helpers.js'

const byCallback = { poll: undefined, onCallback: (body: any) => body }

test('a task has an id at once, and is watched through both phases', async () => {
  const [preparing, accepting] = [gate(), gate()]
  const statuses = [{ done: false, progress: 0.5 }, new Error('502'), { done: false }, { done: true, output: 'png' }]
  const poll = async () => (statuses[0] instanceof Error ? Promise.reject(statuses.shift()) : statuses.shift())
  const { agent, start } = studio({ poll, submit: accepting.pass }, { model: scriptedModel(preparing.pass) })
  const id = await start({ owner: 'ann' })
  const watched = collect(agent.tasks.watch(id))
  preparing.open('a red cover')
  await accepting.reached
  expect(await agent.tasks.get(id)).toMatchObject({ status: 'PENDING', prepared: 'a red cover', owner: 'ann' })
  expect(accepting.pass).toHaveBeenCalledWith('a red cover', expect.objectContaining({ idempotencyKey: id }))
  accepting.open('job')
  const seen = await watched
  expect([...new Set(seen.map(({ status, progress }) => `${status} ${progress ?? ''}`.trim()))]).toEqual([
    'PENDING',
    'PROCESSING',
    'PROCESSING 0.5',
    'SUCCESS 0.5',
  ])
  expect(seen.at(-1)).toMatchObject({ envelope: { ok: true, data: 'png' }, endedAt: expect.any(Number) })
  expect(await collect(agent.tasks.watch(id))).toEqual([seen.at(-1)])
})

test.each([
  [{ done: true, error: 'out of ink' }, /^out of ink$/, 0],
  [undefined, /must return/, 1],
])('a poll that gives %j fails the task', async (status, message, cancels) => {
  const { agent, start, cancel } = studio({ poll: () => status })
  expect((await reaches(agent, await start(), 'FAILED')).envelope?.message).toMatch(message)
  await vi.waitFor(() => expect(cancel).toHaveBeenCalledTimes(cancels))
})

test('polls back off, write nothing while nothing changes, and stop after three minutes', async () => {
  const [clock, times] = [fakeClock(), [] as number[]]
  const poll = () => times.push(clock.now()) && { done: false }
  const { agent, start, cancel } = studio({ poll, pollMs: 1000 }, { clock })
  const { id, threadId, deadline, startedAt } = await reaches(agent, await start(), 'PROCESSING')
  expect(deadline! - startedAt!).toBe(180_000)
  const waiting = agent.wait(threadId)
  for (let second = 0; second < 181; second++) {
    await clock.advance(1000)
    await new Promise((resolve) => setTimeout(resolve, 1))
  }
  await waiting
  expect(times.length).toBeGreaterThan(3)
  expect(times.length).toBeLessThan(30)
  expect((await journalOf(agent, threadId)).filter(({ type }) => type === 'call.suspended')).toHaveLength(1)
  await reaches(agent, id, 'TIMEOUT')
  await eventually(() => expect(cancel.mock.calls).toMatchObject([[{ job: 7 }, {}]]))
})

test.each([
  ['prepare', { prepareTimeoutMs: 20, effect: 'idempotent' }, { model: scriptedModel(() => new Promise(() => {})) }],
  ['submit', { processTimeoutMs: 20, submit: () => new Promise(() => {}) }, {}],
  ['a poll that always throws', { processTimeoutMs: 50, poll: () => Promise.reject(new Error('502')) }, {}],
  ['a callback that never comes', { processTimeoutMs: 20, ...byCallback }, {}],
])('the limit ends %s, with no retry', async (_, fields, options) => {
  const { agent, start } = studio(fields, options)
  const { threadId } = await reaches(agent, await start(), 'TIMEOUT')
  expect((await journalOf(agent, threadId)).map(({ type }) => type)).not.toContain('call.retrying')
})

test('cancelling reaches the provider once, and says who did it', async () => {
  const { agent, start, cancel } = studio()
  const { id, threadId } = await reaches(agent, await start(), 'PROCESSING')
  expect((await agent.tasks.cancel(id, { by: 'bo' })).status).toBe('accepted')
  expect((await agent.tasks.cancel(id)).status).toBe('duplicate')
  await eventually(async () =>
    expect((await journalOf(agent, threadId)).map(({ type }) => type)).toContain('call.withdrawn'),
  )
  expect(await journalOf(agent, threadId)).toContainEqual(expect.objectContaining({ outcome: 'cancelled', by: 'bo' }))
  expect(cancel.mock.calls).toMatchObject([[{ job: 7 }, {}]])
})

test.each(['write', 'idempotent'])('a job that is accepted after its %s was cancelled is stopped', async (effect) => {
  const accepting = gate()
  const { agent, start, cancel } = studio({ submit: accepting.pass, effect })
  const id = await start()
  await accepting.reached
  await agent.tasks.cancel(id)
  accepting.open('late')
  await eventually(() => expect(cancel.mock.calls).toMatchObject([['late', { abortSignal: { aborted: false } }]]))
})

test('callbacks may be early, repeated, forged or late', async () => {
  const accepting = gate()
  const { agent, start } = studio({ ...byCallback, submit: accepting.pass }, { publicUrl: 'http://127.0.0.1:1/' })
  const id = await start()
  await accepting.reached
  const { token, url } = accepting.pass.mock.calls[0]![1].callback
  expect(url).toBe(`http://127.0.0.1:1/api/callbacks/${id}/${token}`)
  const send = async (body: object, options: object = { token }) => (await agent.resolve(id, body, options)).status
  const [half, done] = [
    { done: false, progress: 50 },
    { done: true, output: 'png' },
  ]
  expect([await send(half), await send(half)]).toEqual(['accepted', 'duplicate'])
  accepting.open('job')
  await eventually(async () => expect((await agent.tasks.get(id))?.progress).toBe(50))
  expect([await send(done, { token: 'guess' }), await send(done, {})]).toEqual(['unknown-call', 'conflict'])
  expect(await send(done)).toBe('accepted')
  const task = await reaches(agent, id, 'SUCCESS')
  expect([await send(done), await send({ done: true, output: 'other' })]).toEqual(['duplicate', 'conflict'])
  expect(task.envelope?.data).toBe('png')
  expect(JSON.stringify([task, await agent.tasks.list()])).not.toContain(token)
})

test('while no worker is up, a callback counts by when it came', async () => {
  const [clock, { store, journal }] = [fakeClock(), ownConnection()]
  const { agent, start, submit } = studio(byCallback, { clock, store })
  const inTime = await reaches(agent, await start(), 'PROCESSING')
  const late = await reaches(agent, await start(), 'PROCESSING')
  const [first, second] = submit.mock.calls.map(([, { callback }]) => ({ token: callback.token }))
  const claim = vi.spyOn(journal, 'claim').mockResolvedValue(undefined)
  await agent.resolve(inTime.id, { done: false }, first)
  await agent.resolve(inTime.id, { done: true, output: 1 }, first)
  await clock.advance(200_000)
  expect((await agent.resolve(late.id, { done: true, output: 2 }, second)).status).toBe('expired')
  claim.mockRestore()
  expect((await agent.wait(inTime.threadId)).calls[0]?.outcome).toBe('ok')
  expect((await agent.wait(late.threadId)).calls[0]?.outcome).toBe('timeout')
})

test('a callback that says nothing has the job polled at once', async () => {
  const { agent, start, submit } = studio({ pollMs: 3e6, onCallback() {}, poll: () => ({ done: true, output: 1 }) })
  const { id } = await reaches(agent, await start(), 'PROCESSING')
  await agent.resolve(id, 'ping', { token: submit.mock.calls[0]![1].callback.token })
  expect((await reaches(agent, id, 'SUCCESS')).envelope?.data).toBe(1)
})

test('tasks are listed by agent, owner and page, and other ids are no tasks', async () => {
  const { store, journal } = ownConnection()
  const { agent, start } = studio(byCallback, { store })
  const ids = [await start({ owner: 'ann' }), await start({ owner: 'bo' })]
  await studio(byCallback, { store, name: 'other' }).start()
  const refused = (await agent.runTool('render', {})).meta.callId!
  const { items, nextCursor: cursor } = await agent.tasks.list({ limit: 1 })
  expect([...items, ...(await agent.tasks.list({ cursor })).items].map(({ id }) => id).sort()).toEqual([...ids].sort())
  expect((await agent.tasks.list({ owner: 'bo' })).items).toMatchObject([{ id: ids[1] }])
  expect((await listTasks(journal)).items).toHaveLength(3)
  expect([await agent.tasks.get(refused), await agent.tasks.cancel('\0')]).toEqual([
    undefined,
    { status: 'unknown-call' },
  ])
  await expect(collect(agent.tasks.watch('none'))).rejects.toThrow('no task')
})

test('a waiting task holds neither an open thread nor a lease', async () => {
  const onLeave = vi.fn()
  const options = { model: parrot(), tools: { render: studio({ pollMs: 60_000 }).render } }
  const { agent, runtime } = assemble(options, define(options))
  Object.assign(runtime.deps.instruments, { onLeave })
  const { taskId, threadId } = (await agent.runTool('render', { key: 'k' })).meta
  await reaches(agent, taskId!, 'PROCESSING')
  await eventually(() =>
    expect([
      runtime.isDriving(threadId as string),
      onLeave.mock.lastCall && openCalls(onLeave.mock.lastCall[0].state)[0]?.state,
    ]).toEqual([false, 'waiting']),
  )
  expect(await runtime.deps.journal.claim(threadId, 1)).toBeDefined()
  await agent.close()
})

test("a timeout quotes the last poll's error, unless a later poll got through", async () => {
  const errorAfter = async (poll) => {
    const { agent, start } = studio({ processTimeoutMs: 50, poll })
    return (await reaches(agent, await start(), 'TIMEOUT')).envelope?.message
  }
  expect(await errorAfter(() => Promise.reject(new Error('Bad gateway')))).toContain('failed: Bad gateway.')
  const clock = fakeClock()
  const poll = vi.fn().mockRejectedValueOnce(new Error('Bad gateway')).mockResolvedValue({ done: false })
  const { agent, start } = studio({ poll }, { clock })
  const id = await start()
  await vi.waitUntil(async () => {
    await clock.advance(poll.mock.calls.length > 1 ? 60_000 : 5)
    return (await agent.tasks.get(id))?.endedAt
  }, 30_000)
  expect((await agent.tasks.get(id))?.envelope).toMatchObject({
    code: 'timeout',
    message: expect.not.stringContaining('gateway'),
  })
})

test("a tool's own model closes with the agent", async () => {
  const close = vi.fn(async () => {})
  const { agent, start } = studio({ model: { ...parrot(), close } })
  await reaches(agent, await start(), 'PROCESSING')
  expect(close).not.toHaveBeenCalled()
  await agent.close()
  expect(close).toHaveBeenCalledOnce()
})
