import { expect, it } from 'vitest'
import type { Journal } from '../../src/core/store/journal.js'
import { copyStore } from '../../src/stores/copy/copy.js'
import { parseLocation } from '../../src/stores/location.js'
import { DURABLE, describeEach, freshDatabase, KINDS } from '../support/databases.js'
import { callRow, commit, freshJournal, open, said } from './helpers.js'

/** Each event's text is its thread's name and its `seq`. */
const write = (journal: Journal, id: string, seqs: number[], rest = {}) =>
  journal.append(commit(id, 0, { events: seqs.map((seq) => said(seq, `${id}${seq}`)), ...rest }))

const fork = (journal: Journal, threadId: string, cut: number, id: string) =>
  write(journal, id, [cut + 1], { forkOf: { threadId, at: 1000 + cut } })

const textsOf = async (journal: Journal, ...range: Parameters<Journal['read']>) =>
  (await journal.read(...range)).map((event: any) => event.text).join(' ')

const JOURNALS = { a: 'a1 a2 a3 a4 a5', b: 'a1 a2 a3 b4 b5', c: 'a1 a2 a3 b4 c5', d: 'a1 a2 d3', e: 'e1' }

async function family(journal: Journal) {
  for (const seqs of [[1], [2, 3, 4], [5]]) await write(journal, 'a', seqs)
  await fork(journal, 'a', 3, 'b')
  await write(journal, 'b', [5])
  await fork(journal, 'b', 4, 'c')
  await fork(journal, 'c', 2, 'd')
  await fork(journal, 'b', 0, 'e')
  return journal
}

describeEach(KINDS, 'a fork', (kind) => {
  it('reads its past from its ancestors, whole or by pages', async () => {
    const journal = await family(await freshJournal(kind))
    for (const [id, texts] of Object.entries(JOURNALS)) expect(await textsOf(journal, id, 0)).toBe(texts)
    expect(await textsOf(journal, 'c', 2, 2)).toBe('a3 b4')
    expect(await textsOf(journal, 'c', 3, 9)).toBe('b4 c5')
    expect(await textsOf(journal, 'c', 1, 9, 1)).toBe('a2 a3')
    expect(await journal.due(['a'], 1e15, 9)).toEqual(['a', 'b'])
  })

  it('clashes if it exists, or its source lacks the events', async () => {
    const journal = await family(await freshJournal(kind))
    const results = [fork(journal, 'a', 5, 'b'), fork(journal, 'a', 6, 'x'), fork(journal, 'none', 0, 'y')]
    expect(await Promise.all(results)).toEqual(['clash', 'clash', 'clash'])
  })

  it('knows the branches that go on from an event', async () => {
    const journal = await family(await freshJournal(kind))
    const at = async (id: string, seq: number) =>
      (await journal.continuations(id, seq)).map(({ threadId, after }) => `${threadId}>${after}`).sort()
    expect(await at('c', 3)).toEqual(['a>3', 'b>3', 'c>4'])
    expect(await at('c', 5)).toEqual(['c>5'])
    expect(await at('e', 0)).toEqual(['a>0', 'b>3', 'c>4', 'd>2', 'e>0'])
  })

  it.each(['abcde', 'badce', 'edcba'])('outlives the deletion of the others, in the order %s', async (order) => {
    const journal = await family(await freshJournal(kind))
    const left: Record<string, string> = { ...JOURNALS }
    for (const gone of order) {
      await journal.delete(gone)
      left[gone] = ''
      for (const [id, texts] of Object.entries(left)) expect(await textsOf(journal, id, 0)).toBe(texts)
    }
  })

  it('is read whole while its ancestors are deleted at once', async () => {
    const journal = await family(await freshJournal(kind))
    const deleting = Promise.all(['a', 'b', 'd'].map((id) => journal.delete(id)))
    for (let reads = 0; reads < 10; reads++) expect(await textsOf(journal, 'c', 0)).toBe(JOURNALS.c)
    await deleting
    expect(await textsOf(journal, 'c', 0)).toBe(JOURNALS.c)
  })

  it('has the calls, content and snapshots from before its cut, and inherits only those', async () => {
    const journal = await freshJournal(kind)
    const hash = (seq: number) => String(seq).repeat(64)
    for (const seq of [1, 2]) {
      const calls = [callRow(`call${seq}`, 'a', { state: 'settled', lastSeq: seq }), callRow(`open${seq}`, 'a')]
      const contents = new Map([[hash(seq), `"${seq}"`]])
      await journal.append(commit('a', seq, { events: [said(seq, hash(seq))], calls, contents }))
      await journal.saveSnapshot('a', { seq, version: 1, text: 'state' }, [{ kind: 'message', id: `m${seq}`, seq }])
    }
    await fork(journal, 'a', 1, 'b')
    const seen = async () => [
      (await journal.calls({ threadId: 'b' })).items.map(({ id, threadId }) => `${id} in ${threadId}`),
      (await journal.snapshot('b', 1, 9))?.seq,
      await Promise.all(['m1', 'm2'].map((id) => journal.dropped('b', { kind: 'message', id }))),
      await journal.content(hash(1)),
    ]
    const past = [['call1 in b'], 1, [1, undefined], '"1"']
    expect(await seen()).toEqual(past)
    await journal.delete('a')
    expect(await seen()).toEqual(past)
    expect([await journal.content(hash(2)), await journal.call('call2'), await journal.call('open1')]).toEqual(Array(3))
    await journal.delete('b')
    expect([await journal.content(hash(1)), await journal.call('call1')]).toEqual(Array(2))
  })

  it('does not count the usage of the past that it inherits again', async () => {
    const journal = await freshJournal(kind)
    const spend = (id: string, seq: number) =>
      journal.append(commit(id, seq, { events: [{ ...said(seq), usage: { inputTokens: 1, outputTokens: 0 } } as any] }))
    await spend('a', 1)
    await fork(journal, 'a', 1, 'b')
    await journal.delete('a')
    await spend('b', 3)
    expect((await journal.usage({ since: 0, until: 2 ** 45 })).totals.inputTokens).toBe(2)
  })

  it("gets a copy of a scope's data", async () => {
    const store = open(await freshDatabase(kind))
    const [from, to] = [{ threadId: 'a' }, { threadId: 'b' }]
    await store.artifacts.save(from, { name: 'note', mediaType: 'text/plain', data: Buffer.from('hi') })
    const entry = await store.memories.add(from, { text: 'Likes tea' })
    await store.copyData(from, to)
    await store.deleteData(from)
    expect(Buffer.from((await store.artifacts.load(to, 'note'))!.data).toString()).toBe('hi')
    expect(await store.memories.add(to, { text: 'Likes tea' })).toEqual(entry)
  })
})

describeEach(DURABLE, 'a fork', (kind) => {
  it('lists the calls that the first release indexed by their time', async () => {
    const journal = await freshJournal(kind)
    for (const seq of [1, 2])
      await write(journal, 'a', [seq], {
        calls: [callRow(`c${seq}`, 'a', { state: 'settled', settledAt: 1000 + seq })],
      })
    await fork(journal, 'a', 1, 'b')
    expect((await journal.calls({ threadId: 'b' })).items.map(({ id }) => id)).toEqual(['c1'])
  })

  it('is copied with its store', async () => {
    const [from, to] = [await freshDatabase('sqlite'), await freshDatabase(kind)]
    await (await family(open(from).journal)).delete('a')
    await copyStore(parseLocation(from)!, parseLocation(to)!)
    expect(await textsOf(open(to).journal, 'c', 0)).toBe(JOURNALS.c)
  })
})
