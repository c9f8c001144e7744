import { expect, it } from 'vitest'
import type { JournalEvent } from '../../src/core/events/index.js'
import type { Usage } from '../../src/core/usage.js'
import { DURABLE, describeEach, freshDatabase } from '../support/databases.js'
import { commit, freshJournal, open, said } from './helpers.js'

const DAY = 86_400_000
const EVER = { since: 0, until: 9 * DAY }
const usage = { inputTokens: 10, outputTokens: 5, cachedTokens: 4, cacheWriteTokens: 2, cost: 0.25 }

function spends(
  threadId: string,
  seq: number,
  owner?: string,
  about: { model?: string; at?: number; usage?: Usage } = {},
) {
  return commit(threadId, seq, { owner, events: [{ ...said(seq), usage, ...about } as JournalEvent] })
}

describeEach(['memory', ...DURABLE], 'usage', (kind) => {
  it('adds up by model, owner and day, and is unknown where a part is', async () => {
    const journal = await freshJournal(kind)
    await journal.append(spends('a', 1, 'ann'))
    await journal.append(spends('a', 2, 'ann', { at: DAY + 5 }))
    await journal.append(
      spends('b', 1, undefined, { model: 'x\0'.repeat(200), usage: { inputTokens: 7, outputTokens: 1 } }),
    )
    const { totals, models, owners, days } = await journal.usage(EVER)
    expect(totals).toEqual({
      inputTokens: 27,
      outputTokens: 11,
      cachedTokens: 8,
      cacheWriteTokens: 4,
      reasoningTokens: 0,
      knownCost: 0.5,
    })
    expect(models.map(({ model, cost }) => [model.slice(0, 2), cost])).toEqual([
      ['m', 0.5],
      ['x?', undefined],
    ])
    expect(owners.map(({ owner, cost }) => [owner, cost])).toEqual([
      ['ann', 0.5],
      ['', undefined],
    ])
    expect(days.map(({ at, cost }) => [at, cost])).toEqual([
      [0, undefined],
      [DAY, 0.25],
    ])
    expect((await journal.usage({ owner: 'ann', since: 5000, until: DAY })).totals.cost).toBe(0.25)
  })

  it("outlasts a thread, and an owner's can be erased", async () => {
    const journal = await freshJournal(kind)
    await journal.append(spends('a', 1, 'ann'))
    await journal.append(spends('b', 1, 'bob'))
    await journal.usage(EVER)
    await journal.append(spends('a', 2, 'ann'))
    await journal.append(spends('b', 2, 'bob'))
    await journal.delete('a')
    await journal.eraseUsage('bob')
    expect((await journal.usage(EVER)).owners).toMatchObject([{ owner: 'ann', cost: 0.5 }])
    await journal.append(spends('b', 3, 'bob'))
    expect((await journal.usage(EVER)).totals.cost).toBe(0.75)
  })
})

describeEach(DURABLE, 'usage on two nodes', (kind) => {
  it('is counted once, in many threads and in a long one, while they write and delete', async () => {
    const location = await freshDatabase(kind)
    const [one, other] = [open(location).journal, open(location).journal]
    for (let seq = 1; seq < 700; seq += 100) {
      const events = Array.from({ length: 100 }, (_, n) => ({ ...said(seq + n), usage }))
      await one.append(commit('long', seq, { events }))
    }
    for (let n = 0; n < 40; n++) await one.append(spends(`t${n}`, 1, `owner${n % 3}`))
    await Promise.all([
      one.usage(EVER),
      other.usage(EVER),
      other.delete('t7'),
      one.append(spends('t3', 2)),
      other.append(spends('long', 701)),
    ])
    expect((await other.usage(EVER)).totals).toMatchObject({ inputTokens: 7420, cost: 742 / 4 })
  })
})
