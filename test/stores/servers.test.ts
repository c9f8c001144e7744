import { inspect } from 'node:util'
import { expect, it, onTestFinished, vi } from 'vitest'
import { connect } from '../../src/stores/connect.js'
import { parseLocation } from '../../src/stores/location.js'
import { takeMysqlTls } from '../../src/stores/servers/settings.js'
import { sqlJournal } from '../../src/stores/sql/journal.js'
import { select } from '../../src/stores/sql/program.js'
import { lockThread } from '../../src/stores/sql/threads.js'
import { describeEach, freshDatabase, query, SERVERS } from '../support/databases.js'
import { callRow, commit, LONG, open, said } from './helpers.js'
import { relayTo } from './relay.js'

describeEach(SERVERS, 'a database server', (kind) => {
  const outage = { code: 'store-unavailable', retryable: true }

  it('may be down at first, or later, and is used again when it is back', async () => {
    const relay = await relayTo(await freshDatabase(kind))
    const { journal } = open(relay.url)
    for (const seq of [1, 2]) {
      relay.down = true
      relay.cut()
      await expect(journal.append(commit('t', seq))).rejects.toMatchObject(outage)
      relay.down = false
      expect(await journal.append(commit('t', seq))).toBe('ok')
    }
    await Promise.all([1, 2, 3, 4, 5].map(() => journal.thread('t')))
    relay.cut()
    expect(await journal.append(commit('t', 3))).toBe('ok')
  })

  it('reports a lost acknowledgement, and does not double the event', async () => {
    const relay = await relayTo(await freshDatabase(kind))
    const { journal } = open(relay.url)
    await journal.append(commit('t', 1))
    relay.commitsToLose = 1
    await expect(journal.append(commit('t', 2))).rejects.toMatchObject(outage)
    expect(await journal.append(commit('t', 2))).toBe('clash')
    expect(await journal.read('t', 0)).toEqual([said(1), said(2)])
  })

  it('never has its password shown', async () => {
    const relay = await relayTo(await freshDatabase(kind))
    const url = Object.assign(new URL(relay.url), { username: 'no_such_user', password: 'hunter2' })
    for (const down of [true, false]) {
      relay.down = down
      const error = await open(url.href)
        .journal.thread('t')
        .catch((error) => error)
      expect(error).toMatchObject({ code: 'store-unavailable', retryable: down })
      expect(error.message).toContain(url.host)
      expect(inspect(error, { depth: 9 })).not.toContain('hunter2')
    }
  })

  it('gets over a deadlock', async () => {
    const database = await connect(parseLocation(await freshDatabase(kind))!)
    onTestFinished(() => database.close())
    await Promise.all([...'ab'].map((id) => sqlJournal(database).append(commit(id, 1))))
    let attempts = 0
    const holding = new Set<string>()
    const lockBoth = (first: string, second: string) =>
      database.write(
        function* (dialect) {
          attempts++
          yield* lockThread(dialect, first)
          holding.add(first)
          while (!holding.has(second)) yield* select('SELECT 1')
          return (yield* lockThread(dialect, second))?.seq
        },
        { sync: false },
      )
    expect(await Promise.all([lockBoth('a', 'b'), lockBoth('b', 'a')])).toEqual([1, 1])
    expect(attempts).toBeGreaterThan(2)
  })

  it("finishes a migration that was cut short, beside the application's own tables", async () => {
    const location = await freshDatabase(kind)
    await query(location, 'CREATE TABLE threads (id INT)')
    await open(location).journal.append(commit('t', 1))
    await query(location, 'DELETE FROM toolyard_migrations')
    await query(location, 'DROP TABLE toolyard_calls')
    await query(location, 'ALTER TABLE toolyard_journal RENAME TO toolyard_commits')
    const { journal } = open(location)
    expect(await journal.calls({})).toEqual({ items: [] })
    expect(await journal.read('t', 0)).toEqual([said(1)])
  })

  it('renews leases while every other connection is busy', async () => {
    const database = await connect(parseLocation(`${await freshDatabase(kind)}?pool_size=1`)!)
    onTestFinished(() => database.close())
    const journal = sqlJournal(database)
    await journal.append(commit('t', 1))
    const lease = (await journal.claim('t', LONG))!
    let renewed = false
    const busy = database.read(function* () {
      while (!renewed) yield* select('SELECT 1')
    })
    const queued = vi.fn()
    const behind = journal.thread('t').then(queued)
    try {
      expect(await journal.renew([lease], LONG)).toEqual([])
      expect(queued).not.toHaveBeenCalled()
    } finally {
      renewed = true
      await Promise.all([busy, behind])
    }
  })

  it('is given up on when it hangs, and used again when it answers', async () => {
    const location = await freshDatabase(kind)
    await open(location).journal.append(commit('t', 1))
    const relay = await relayTo(location)
    const { journal } = open(`${relay.url}?reply_timeout=1&connectTimeout=1`)
    const answers = () => vi.waitFor(async () => expect(await journal.read('t', 0)).toEqual([said(1)]), 30_000)
    await answers()
    relay.silent = true
    // First in a statement, and then while it connects.
    for (const _ of [1, 2]) await expect(journal.append(commit('t', 2))).rejects.toMatchObject(outage)
    relay.silent = false
    await answers()
  })

  const commitTrips = kind === 'postgres' ? 1 : 6
  it(`takes ${commitTrips} round trips for a commit with eight calls, and one for a lease`, async () => {
    const relay = await relayTo(await freshDatabase(kind))
    const { journal } = open(`${relay.url}?pool_size=1`)
    const tripsOf = async (action: () => Promise<unknown>) => {
      relay.trips = 0
      await action()
      return relay.trips
    }
    const tripsFor = async (id: string) => {
      await journal.append(commit(id, 1))
      const calls = [...'abcdefgh'].map((name) => callRow(id + name, id))
      let lease: any
      return [
        await tripsOf(() => journal.append(commit(id, 2, { calls }))),
        await tripsOf(async () => (lease = await journal.claim(id, LONG))),
        await tripsOf(() => journal.renew([lease], LONG)),
      ]
    }
    // The first use of a connection sets it up, and prepares its statements.
    await tripsFor('t')
    expect(await tripsFor('u')).toEqual([commitTrips, 1, 1])
  })

  it.each(['pool_size=0', 'poolSize=many', 'reply_timeout=-1'])('is not opened with %s', async (parameter) => {
    const { journal } = open(`${await freshDatabase(kind)}?${parameter}`)
    await expect(journal.thread('t')).rejects.toMatchObject({ code: 'invalid-option' })
  })

  it('is never spoken to in the clear when a verified certificate is asked for', async () => {
    const relay = await relayTo(await freshDatabase(kind))
    const { journal } = open(`${relay.url}?sslmode=verify-full`)
    await expect(journal.thread('t')).rejects.toMatchObject({ code: 'store-unavailable', retryable: false })
    expect(relay.heard).not.toContain('toolyard_')
  })
})

describeEach(['mysql'], 'a database server', (kind) => {
  it('is spoken to over TLS with ssl-mode=REQUIRED', async () => {
    const relay = await relayTo(await freshDatabase(kind))
    expect(await open(`${relay.url}?ssl-mode=REQUIRED`).journal.append(commit('t', 1))).toBe('ok')
    expect(relay.heard).not.toContain('toolyard_')
  })

  it('refuses a row over max_allowed_packet for good, and goes on', async () => {
    const location = await freshDatabase(kind)
    const [{ bytes }] = await query(location, 'SELECT @@max_allowed_packet AS bytes')
    const { memories } = open(location)
    const metadata = { text: 'x'.repeat(bytes) }
    await expect(memories.add({ owner: 'ann' }, { text: 'a', metadata })).rejects.toMatchObject({
      message: expect.stringContaining('max_allowed_packet'),
      retryable: false,
    })
    expect(await memories.add({ owner: 'ann' }, { text: 'a' })).not.toHaveProperty('metadata')
  })
})

it("reads a MySQL URL's TLS parameters", () => {
  const tlsOf = (parameters: string) => takeMysqlTls(new URL(`mysql://127.0.0.1/db?${parameters}`))
  for (const off of ['', 'ssl-mode=DISABLED']) expect(tlsOf(off)).toBeUndefined()
  for (const on of ['ssl=true', 'sslMode=VERIFY_IDENTITY']) expect(tlsOf(on)).toEqual({ verifyIdentity: true })
  expect(() => tlsOf('ssl-mode=PREFERRED')).toThrow('ssl-mode must be')
  expect(() => tlsOf('ssl-ca=missing.pem')).toThrow('missing.pem')
})

describeEach(['pgbouncer'], 'a pooler', (kind) => {
  it('that refuses the login is not taken for an outage', async () => {
    const url = new URL(await freshDatabase(kind))
    url.username = 'nobody'
    await expect(open(url.href).journal.thread('a')).rejects.toMatchObject({ retryable: false })
  })
})
