import { expect, it } from 'vitest'
import { describeEach, KINDS } from '../support/databases.js'
import { callRow, commit, freshJournal } from './helpers.js'

const origin = { parentId: 'root', seq: 0, replaces: 'm', messageId: '消息' }
const branch = (id: string) => ({ id, rootId: 'root', origin, rank: 0, createdAt: 1.5 })

describeEach(KINDS, 'branches', (kind) => {
  it('are recorded once, selected in turn, and deleted with their threads', async () => {
    const journal = await freshJournal(kind)
    const current = async () => [...(await journal.currentBranches(['root', 'a', 'other']))]
    for (const id of ['root', 'a', 'b', 'other'])
      await journal.append(commit(id, 1, { calls: [callRow(`call-${id}`, id)] }))
    await journal.addBranch({ id: 'root', rootId: 'root', rank: 1, createdAt: 1 })
    await Promise.all(['a', 'a'].map((id) => journal.addBranch(branch(id))))
    for (const id of ['b', 'missing']) await journal.addBranch(branch(id))
    expect((await journal.branchesOf('root')).slice(1)).toEqual([branch('a'), branch('b')])
    expect(await journal.branchRoots(['a', 'other', '\0'])).toEqual(new Map([['a', 'root']]))
    expect(await current()).toEqual([['root', 'root']])
    const { items } = await journal.calls({ threadId: 'root', withBranches: true })
    expect(items.map(({ threadId }) => threadId)).toEqual(['root', 'b', 'a'])

    await Promise.all(['a', 'b'].map((id) => journal.selectBranch('root', id)))
    expect((await journal.branchesOf('root')).map(({ rank }) => rank).sort()).toEqual([1, 2, 3])
    expect([await journal.selectBranch('root', 'a'), await journal.selectBranch('other', 'b')]).toEqual([true, false])
    expect(await current()).toEqual([['root', 'a']])

    await journal.delete('a')
    expect(await current()).toEqual([['root', 'b']])
    for (const id of ['root', 'b']) await journal.delete(id)
    expect([await journal.branchesOf('root'), await current()]).toEqual([[], []])
  })
})
