import { expect, it } from 'vitest'
import type { JournalEvent } from '../../src/core/events/index.js'
import { connect } from '../../src/stores/connect.js'
import { copyStore } from '../../src/stores/copy/copy.js'
import { parseLocation } from '../../src/stores/location.js'
import { execute } from '../../src/stores/sql/program.js'
import { filledEvents } from '../../src/support/content.js'
import { DURABLE, describeEach, freshDatabase, KINDS } from '../support/databases.js'
import { commit, freshJournal, open, said } from './helpers.js'

const TEXT = `"${'a😀'.repeat(50_000)}"`
const contents = new Map([['hash', TEXT]])

describeEach(KINDS, 'content', (kind) => {
  it('is read whole or in parts that cut no character', async () => {
    const journal = await freshJournal(kind)
    await journal.append(commit('t', 1, { contents }))
    expect(await journal.content('hash')).toBe(TEXT)
    const parts = await Promise.all([0, 1, 2].map((part) => journal.content('hash', part)))
    expect(parts.map((part = '') => Buffer.from(part).toString()).join('')).toBe(TEXT)
    expect(await journal.content('hash', 3)).toBeUndefined()
  })

  it('ends a read with the commit that reaches a size', async () => {
    const journal = await freshJournal(kind)
    for (const seq of [1, 2, 3, 4]) await journal.append(commit('t', seq, { events: [said(seq, 'a'.repeat(1000))] }))
    const seqs = async (after: number, bytes: number) =>
      (await journal.read('t', after, 9, bytes)).map(({ seq }) => seq)
    expect(await Promise.all([seqs(0, 1), seqs(1, 1500), seqs(2, 9000), seqs(4, 1)])).toEqual([[1], [2, 3], [3, 4], []])
  })

  it('is not stored by a commit that clashes', async () => {
    const journal = await freshJournal(kind)
    expect(await journal.append(commit('t', 2, { contents }))).toBe('clash')
    expect(await journal.content('hash')).toBeUndefined()
  })

  it('is deleted with the last thread that uses it', async () => {
    const journal = await freshJournal(kind)
    for (const seq of [1, 2]) for (const id of ['a', 'b']) await journal.append(commit(id, seq, { contents }))
    await journal.delete('a')
    expect(await journal.content('hash')).toBe(TEXT)
    await journal.delete('b')
    expect(await journal.content('hash')).toBeUndefined()
  })

  it('survives a delete that races a new use, and not two deletes that race', async () => {
    const journal = await freshJournal(kind)
    for (let round = 0; round < 10; round++) {
      await journal.append(commit('old', 1, { contents }))
      await Promise.all([journal.delete('old'), ...['a', 'b'].map((id) => journal.append(commit(id, 1, { contents })))])
      expect(await journal.content('hash')).toBe(TEXT)
      await Promise.all([journal.delete('a'), journal.delete('b')])
      expect(await journal.content('hash')).toBeUndefined()
    }
  })
})

describeEach(DURABLE, 'content in a database', (kind) => {
  it('is moved out of the events of the first release', async () => {
    const location = await freshDatabase(kind)
    const events: JournalEvent[] = [said(1), said(2, TEXT.repeat(10))]
    await open(location).journal.append(commit('t', 1, { events }))
    const database = await connect(parseLocation(location)!)
    await database.write(() => execute('DELETE FROM toolyard_migrations WHERE version > 1'), { sync: false })
    await database.close()

    const { journal } = open(location)
    const stored = await journal.read('t', 0)
    expect(JSON.stringify(stored).length).toBeLessThan(1000)
    expect(await filledEvents(journal, stored)).toEqual(events)
  })

  it('keeps its users in a copy', async () => {
    const [from, to] = [parseLocation(await freshDatabase('sqlite'))!, parseLocation(await freshDatabase(kind))!]
    for (const id of ['a', 'b']) await open(from).journal.append(commit(id, 1, { contents }))
    await copyStore(from, to)
    const { journal } = open(to)
    await journal.delete('a')
    expect(await journal.content('hash')).toBe(TEXT)
    await journal.delete('b')
    expect(await journal.content('hash')).toBeUndefined()
  })
})
