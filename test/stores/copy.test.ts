import { randomBytes } from 'node:crypto'
import { expect, it } from 'vitest'
import { type CopyProgress, copyStore } from '../../src/stores/copy/copy.js'
import { parseLocation } from '../../src/stores/location.js'
import { DURABLE, describeEach, freshDatabase } from '../support/databases.js'
import { commit, LONG, open, said } from './helpers.js'

const ann = { owner: 'ann' }
const IDS = ['b', 'B', 'b ', '😀', '\uffee']

describeEach(DURABLE, 'a copy', (kind) => {
  async function stores() {
    const [from, to] = [parseLocation(await freshDatabase('sqlite'))!, parseLocation(await freshDatabase(kind))!]
    const source = open(from)
    for (const id of IDS) await source.journal.append(commit(id, 1, { events: [said(1, '\0\ud800', 0.1 + 0.2)] }))
    const data = randomBytes(2_500_000)
    await source.artifacts.save(ann, { name: 'a', mediaType: 'a/b', data })
    return { from, to, source, data }
  }

  /** Does something once, after the first of an artifact's three parts. */
  const midway = (action: () => unknown) => ({
    async onProgress({ phase, table, rows }: CopyProgress) {
      if (phase === 'copying' && table === 'toolyard_artifact_parts' && rows === 1) await action()
    },
  })
  const interrupted = midway(() => Promise.reject(new Error('stop')))

  it('leaves leases behind, counts on, and refuses a target that has data', async () => {
    const { from, to, source } = await stores()
    await source.journal.claim('b', LONG)
    await copyStore(from, to)
    const { journal } = open(to)
    expect(await journal.claim('b', LONG)).toBeDefined()
    await journal.append(commit('new', 1))
    expect((await journal.list({})).items.map(({ id }) => id)).toEqual(['new', ...IDS.toReversed()])
    for (const unfinished of [undefined, 'resume', 'restart'] as const) {
      await expect(copyStore(from, to, { unfinished })).rejects.toThrow('already has data')
    }
    expect(await journal.read('new', 0)).toEqual([said(1)])
  })

  it('takes snapshots along', async () => {
    const { from, to, source } = await stores()
    const [snapshot, message] = [{ seq: 1, version: 1, text: 'state' }, { kind: 'message', id: 'm' } as const]
    await source.journal.saveSnapshot('B', snapshot, [{ ...message, seq: 1 }])
    await copyStore(from, to)
    const { journal } = open(to)
    expect([await journal.snapshot('B', 1, 1), await journal.dropped('B', message)]).toEqual([snapshot, 1])
  })

  it('cannot be used while it is unfinished, and can be resumed', async () => {
    const { from, to, data } = await stores()
    await expect(copyStore(from, to, interrupted)).rejects.toThrow('stop')
    const target = open(to)
    await expect(target.journal.thread('b')).rejects.toThrow('unfinished copy')
    await expect(copyStore(from, to)).rejects.toThrow('--resume')
    await copyStore(from, to, { unfinished: 'resume' })
    expect(data.equals((await target.artifacts.load(ann, 'a'))!.data)).toBe(true)
  })

  it('notices a source that changed, and can be begun again', async () => {
    const { from, to, source } = await stores()
    const changing = midway(() => source.journal.append(commit('b', 2)))
    await expect(copyStore(from, to, changing)).rejects.toThrow(/changed during the copy.*--restart/)
    await expect(copyStore(from, to, { unfinished: 'resume' })).rejects.toThrow('changed during the copy')
    await copyStore(from, to, { unfinished: 'restart' })
    expect(await open(to).journal.read('b', 1)).toEqual([said(2)])
  })

  it('notices a target that was written to', async () => {
    const { from, to } = await stores()
    const target = open(to)
    await target.journal.thread('b')
    const meddling = midway(() => target.journal.delete('b'))
    await expect(copyStore(from, to, meddling)).rejects.toThrow('differs from what was copied')
  })
})
