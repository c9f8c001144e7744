import { threadsOf } from '../../agent/branches/read.js'
import { unfinishedRoots } from '../../core/state.js'
import type { Store } from '../../core/store/index.js'
import type { ThreadRow } from '../../core/store/journal.js'
import { stateAt } from '../../runtime/loading/state.js'
import { everyItem } from '../../server/pages.js'
import type { Flags } from '../flags.js'
import { answer } from '../output.js'
import { oneLine, terminal } from '../terminal.js'
import { withStore } from '../with-store.js'

interface PruneFlags extends Flags {
  /** In milliseconds. */
  readonly olderThan: number
  readonly dryRun?: boolean
}

type Verdict = 'recent' | 'unfinished' | 'finished'

export function prune({ olderThan, dryRun, ...flags }: PruneFlags): Promise<void> {
  const cutoff = Date.now() - olderThan
  return withStore(flags, async (store) => {
    let deleted = 0
    let kept = 0
    /** The branches of a conversation are kept or deleted together. */
    const verdicts = new Map<string, Verdict>()
    for await (const thread of everyItem((page) => store.journal.list(page))) {
      if (thread.updatedAt >= cutoff) continue
      const rootId = (await store.journal.branchRoots([thread.id])).get(thread.id)
      if (rootId && !verdicts.has(rootId)) verdicts.set(rootId, await judgeBranches(store, rootId, cutoff))
      const verdict = rootId && verdicts.get(rootId)
      if (verdict === 'recent') continue
      if (verdict === 'unfinished' || !(await isFinished(store, thread))) {
        kept++
        continue
      }
      if (!dryRun) await remove(store, thread, rootId)
      else if (!flags.json) terminal.line(oneLine(thread.id))
      deleted++
    }
    const threads = `${deleted} ${deleted === 1 ? 'thread' : 'threads'}`
    answer(
      flags,
      { deleted, kept },
      `${dryRun ? 'Would delete' : 'Deleted'} ${threads}.${kept ? ` Kept ${kept} with unfinished work.` : ''}`,
    )
  })
}

async function judgeBranches(store: Store, rootId: string, cutoff: number): Promise<Verdict> {
  let verdict: Verdict = 'finished'
  for (const id of await threadsOf(store.journal, rootId)) {
    const thread = await store.journal.thread(id)
    if (thread && thread.updatedAt >= cutoff) return 'recent'
    if (thread && !(await isFinished(store, thread))) verdict = 'unfinished'
  }
  return verdict
}

/** A server may be running, so a thread that has moved since it was listed is not finished. */
async function isFinished({ journal }: Store, { id, seq }: ThreadRow): Promise<boolean> {
  const state = await stateAt(journal, id)
  return state.seq === seq && !state.isTooNew && unfinishedRoots(state).length === 0 && state.open.size === 0
}

async function remove(store: Store, { id }: ThreadRow, rootId = id): Promise<void> {
  // The session goes first, so that no message arrives in between.
  await store.directory.sessions.remove(rootId)
  await store.deleteData({ threadId: id })
  await store.journal.delete(id)
}
