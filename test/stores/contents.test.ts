import { expect, it } from 'vitest'
import { copyStore } from '../../src/stores/copy/copy.js'
import { parseLocation } from '../../src/stores/location.js'
import { DURABLE, describeEach, freshDatabase, KINDS } from '../support/databases.js'
import { commit, freshJournal, open } from './helpers.js'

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

describeEach(DURABLE, 'copied content', (kind) => {
  it('keeps its users', async () => {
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
