import { copyFileSync, existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { sqlJournal } from '../../src/stores/sql/journal.js'
import { select } from '../../src/stores/sql/program.js'
import { Connection } from '../../src/stores/sqlite/connection.js'
import { loadDriver } from '../../src/stores/sqlite/driver.js'
import { openSqlite } from '../../src/stores/sqlite/open.js'
import { freshDatabase, freshFolder } from '../support/databases.js'
import { callRow, commit, inChild, open, said } from './helpers.js'

const Sqlite = loadDriver()

async function openDatabase(path: string) {
  const database = await openSqlite(path)
  onTestFinished(() => database.close())
  return {
    database,
    journal: sqlJournal(database),
    pragma: (text: string) => database.read(() => select(`PRAGMA ${text}`)),
  }
}

async function expectRefusedUntouched(path: string, code: string) {
  const before = readFileSync(path)
  const store = open(path)
  await expect(store.journal.append(commit('t', 1))).rejects.toMatchObject({ code, retryable: false })
  await store.close()
  expect(readFileSync(path).equals(before)).toBe(true)
}

describe('a sqlite file', () => {
  it('is made on first use, with its folders', async () => {
    const path = join(freshFolder(), 'a b', '数据', 'runs?#%.db')
    const { journal } = open(path)
    expect(existsSync(path)).toBe(false)
    await journal.append(commit('t', 1))
    expect(existsSync(`${path}-wal`)).toBe(true)
  })

  it.each([1, 600, 50_000])('is refused as %i bytes of garbage, and opened once they are gone', async (size) => {
    const path = await freshDatabase('sqlite')
    writeFileSync(path, 'x'.repeat(size))
    await expectRefusedUntouched(path, 'store-invalid')
    const { journal } = open(path)
    await expect(journal.thread('t')).rejects.toThrow(path)
    rmSync(path)
    expect(await journal.append(commit('t', 1))).toBe('ok')
  })

  it.each(['DELETE', 'WAL'])("is refused as another program's, left in %s mode by a crash", async (mode) => {
    const [source, path] = [await freshDatabase('sqlite'), await freshDatabase('sqlite')]
    const theirs = new Sqlite(source)
    theirs.exec(`PRAGMA journal_mode = ${mode}; CREATE TABLE recipes (name)`)
    for (const suffix of mode === 'WAL' ? ['', '-wal'] : ['']) copyFileSync(source + suffix, path + suffix)
    theirs.close()
    await expectRefusedUntouched(path, 'store-invalid')
  })

  it('is whole without its log once it is closed', async () => {
    const [path, copy] = [await freshDatabase('sqlite'), await freshDatabase('sqlite')]
    const store = open(path)
    await store.journal.append(commit('t', 1))
    await store.close()
    copyFileSync(path, copy)
    expect(await open(copy).journal.read('t', 0)).toEqual([said(1)])
  })

  it('is refused when it is newer', async () => {
    const path = await freshDatabase('sqlite')
    await (await openSqlite(path)).close()
    const newer = new Sqlite(path)
    newer.exec('INSERT INTO toolyard_migrations VALUES (999)')
    newer.close()
    await expectRefusedUntouched(path, 'store-too-new')
  })

  it('fails only the write that does not fit, and takes it when there is room', async () => {
    const { journal, pragma } = await openDatabase(await freshDatabase('sqlite'))
    const large = commit('large', 1, { events: [said(1, 'x'.repeat(1_000_000))] })
    await pragma('max_page_count = 100')
    expect(await Promise.allSettled([commit('a', 1), large, commit('b', 1)].map(journal.append))).toMatchObject([
      { value: 'ok' },
      { reason: { code: 'store-full', retryable: false } },
      { value: 'ok' },
    ])
    await pragma('max_page_count = 100000')
    expect(await journal.append(large)).toBe('ok')
    expect(await pragma('integrity_check')).toEqual([{ integrity_check: 'ok' }])
  })

  it('loses nothing when the system lets it grow no more', async () => {
    const path = await freshDatabase('sqlite')
    const { written, ...error } = JSON.parse((await inChild('fill', path, 'ulimit -f 1000')).stdout)
    expect(error).toEqual({ code: 'store-full', retryable: false })
    expect(written).toBeGreaterThan(0)
    const { journal, pragma } = await openDatabase(path)
    expect(await journal.read('t', 0)).toHaveLength(written)
    expect(await journal.append(commit('t', written + 1))).toBe('ok')
    expect(await pragma('integrity_check')).toEqual([{ integrity_check: 'ok' }])
  })

  it('is read while another writer holds it, and written once that lets go', async () => {
    const path = await freshDatabase('sqlite')
    await open(path).journal.append(commit('t', 1))
    const rival = new Sqlite(path)
    rival.exec('BEGIN IMMEDIATE')
    const { journal } = open(path)
    expect(await journal.due(['a'], 2000, 9)).toEqual(['t'])
    await expect(journal.append(commit('t', 2))).rejects.toMatchObject({ code: 'store-unavailable', retryable: true })
    const waiting = journal.append(commit('t', 2))
    setTimeout(() => rival.close(), 20)
    expect(await waiting).toBe('ok')
  })

  it('commits the writes of one tick together, synced if any asks for it', async () => {
    const { journal, pragma } = await openDatabase(await freshDatabase('sqlite'))
    const transact = vi.spyOn(Connection.prototype, 'transact')
    onTestFinished(() => transact.mockRestore())
    await Promise.all([...'abc'].map((id) => journal.append(commit(id, 1, { sync: id === 'b' }))))
    expect(await pragma('synchronous')).toEqual([{ synchronous: 2 }])
    await Promise.all([...'abc'].map((id) => journal.append(commit(id, 2))))
    expect(await pragma('synchronous')).toEqual([{ synchronous: 1 }])
    expect(transact).toHaveBeenCalledTimes(2)
  })

  it('grows by less than 750 bytes a step', async () => {
    const path = await freshDatabase('sqlite')
    const store = open(path)
    const [threadId, steps] = ['t'.repeat(24), 1000]
    for (let step = 0; step < steps; step++) {
      const [callId, at] = [String(step).padStart(21, '0'), 1_800_000_000_000 + step]
      let seq = step * 5
      const append = (events: any[], call: object) =>
        store.journal.append(
          commit(threadId, 0, {
            events: events.map((event) => ({ ...event, seq: ++seq, at, runId: 'r'.repeat(20) })),
            calls: [callRow(callId, threadId, { agent: 'default', side: 'server', proposedAt: at, ...call })],
          }),
        )
      const reply = [
        {
          type: 'model.responded',
          model: 'gpt-4o',
          text: '',
          usage: { inputTokens: 99, outputTokens: 9 },
          elapsedMs: 9,
        },
        { type: 'call.proposed', callId, providerId: 'call_1', name: 'tool', input: { step } },
        { type: 'call.placed', callId, side: 'server', effect: 'read', order: 'overlap' },
        { type: 'call.started', callId },
      ]
      await append(reply, {})
      await append([{ type: 'call.settled', callId, outcome: 'ok', output: { step } }], {
        outcome: 'ok',
        settledAt: at,
      })
    }
    expect((await store.journal.thread(threadId))?.seq).toBe(steps * 5)
    await store.close()
    expect(statSync(path).size / steps).toBeLessThan(750)
  })
})
