import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it } from 'vitest'
import type { PermitRequest, SlotRequest } from '../../src/core/store/limits.js'
import { describeEach, KINDS } from '../support/databases.js'
import { commit, freshJournal, LONG } from './helpers.js'

describeEach([...KINDS, 'pgbouncer'], 'shared limits', (kind) => {
  async function setUp(limit: Partial<PermitRequest> = {}) {
    const journal = await freshJournal(kind)
    async function caller(id: string, leaseMs = LONG) {
      await journal.append(commit(id, 1))
      const lease = (await journal.claim(id, leaseMs))!
      const take = (more: Partial<PermitRequest> = {}) =>
        journal.takePermit({ name: 'tool', most: 1, id, lease, keepMs: 0, mayRevoke: false, ...limit, ...more })
      return { lease, take }
    }
    return { journal, caller }
  }

  it('grant no more permits than the limit, however many ask at once and however often', async () => {
    const { caller } = await setUp({ most: 3 })
    const callers = await Promise.all([...'abcdefgh'].map((id) => caller(id)))
    const granted = await Promise.all(callers.map(({ take }) => take()))
    expect(granted.filter(Boolean)).toHaveLength(3)
    expect(await Promise.all(callers.map(({ take }) => take()))).toEqual(granted)
    expect(await callers[0]!.take({ name: 'another', id: 'another' })).toBe(true)
  })

  it('grant permits in the order of asking, and pass over a request that has left', async () => {
    const { journal, caller } = await setUp()
    const [a, b, c, d] = [await caller('a'), await caller('b'), await caller('c'), await caller('d')]
    expect([await a.take(), await b.take(), await c.take(), await d.take()]).toEqual([true, false, false, false])
    await journal.releasePermit('a')
    expect([await a.take(), await d.take(), await c.take()]).toEqual([false, false, false])
    await journal.releasePermit('b')
    expect([await d.take(), await c.take()]).toEqual([false, true])
  })

  it.each(['released', 'taken over', 'deleted'])('free the permit of a thread that is %s', async (how) => {
    const { journal, caller } = await setUp()
    const [a, b] = [await caller('a', 1), await caller('b')]
    await a.take()
    await sleep(5)
    expect(await b.take()).toBe(false)
    if (how === 'released') await journal.release(a.lease, 1, undefined)
    else await (how === 'deleted' ? journal.delete('a') : journal.claim('a', LONG))
    expect([await b.take(), await a.take({ name: 'another', id: 'another' })]).toEqual([true, false])
  })

  it('revoke only a lease that has lapsed, whose holder can then write nothing', async () => {
    const { journal, caller } = await setUp({ mayRevoke: true })
    const [a, b] = [await caller('a'), await caller('b')]
    expect([await a.take(), await b.take()]).toEqual([true, false])
    await journal.renew([a.lease], 1)
    await sleep(5)
    expect(await b.take()).toBe(true)
    expect(await journal.renew([a.lease], LONG)).toEqual([a.lease])
    expect(await journal.append(commit('a', 2, { epoch: a.lease.epoch }))).not.toBe('ok')
    expect(await journal.claim('a', LONG)).toMatchObject({ isTakeover: true })
  })

  it("keep a rate's permit beyond its lease, until its time is over", async () => {
    const { journal, caller } = await setUp({ keepMs: LONG })
    const [a, b] = [await caller('a'), await caller('b')]
    await a.take()
    await journal.release(a.lease, 1, undefined)
    expect([await b.take(), await b.take()]).toEqual([false, false])
    await journal.keepPermits(['a'], 1)
    await sleep(5)
    expect(await b.take()).toBe(true)
  })

  it('count slots with the busy subjects, until they are released or lapse', async () => {
    const journal = await freshJournal(kind)
    const take = (id: string, more: Partial<SlotRequest> = {}) =>
      journal.takeSlot({ name: 'runs', most: 2, id, subject: id, forMs: LONG, ...more })
    expect([await take('a'), await take('b', { busy: ['x'] }), await take('b', { busy: ['a'] })]).toEqual([
      true,
      false,
      true,
    ])
    expect([await take('b'), await take('c'), await take('c', { except: 'a' })]).toEqual([true, false, true])
    await journal.releasePermit('a')
    await journal.keepPermits(['b', 'c'], 1)
    await sleep(5)
    expect((await Promise.all([...'defghi'].map((id) => take(id)))).filter(Boolean)).toHaveLength(2)
  })

  it('reserve no more than a window has, and take back only into the same window', async () => {
    const journal = await freshJournal(kind)
    const all = await Promise.all([1, 2, 3, 4].map(() => journal.reserve('user', 2, 5, LONG)))
    expect(all.map(({ granted }) => granted).sort()).toEqual([0, 1, 2, 2])
    await journal.unreserve('user', all[0]!.endsAt)
    await journal.unreserve('user', all[0]!.endsAt - LONG)
    expect(await journal.reserve('user', 2, 5, LONG)).toMatchObject({ granted: 1, endsAt: all[0]!.endsAt })
    await journal.reserve('brief', 5, 5, 1)
    await sleep(5)
    expect(await journal.reserve('brief', 5, 5, LONG)).toMatchObject({ granted: 5 })
  })
})
