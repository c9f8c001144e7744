import { threadsOf } from '../../agent/branches/read.js'
import { eraseConversation } from '../../agent/erasure.js'
import { unfinishedRoots } from '../../core/state.js'
import type { Store } from '../../core/store/index.js'
import type { ThreadRow } from '../../core/store/journal.js'
import { stateAt } from '../../runtime/loading/state.js'
import { everyItem } from '../../support/pages.js'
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
    /** The branches of a conversation are kept or deleted together, when the first of them is listed. */
    const judged = new Set<string>()
    for await (const thread of everyItem((page) => store.journal.list(page))) {
      if (thread.updatedAt >= cutoff || judged.delete(thread.id)) continue
      const rootId = (await store.journal.branchRoots([thread.id])).get(thread.id)
      const ids = rootId ? await threadsOf(store.journal, rootId) : [thread.id]
      for (const id of ids) if (id !== thread.id) judged.add(id)
      const verdict = await judge(store, ids, cutoff)
      if (verdict === 'unfinished') kept += ids.length
      if (verdict !== 'finished') continue
      if (!dryRun) await remove(store, rootId ?? thread.id)
      else if (!flags.json) for (const id of ids) terminal.line(oneLine(id))
      deleted += ids.length
    }
    if (!dryRun) await store.scrub()
    const threads = `${deleted} ${deleted === 1 ? 'thread' : 'threads'}`
    answer(
      flags,
      { deleted, kept },
      `${dryRun ? 'Would delete' : 'Deleted'} ${threads}.${kept ? ` Kept ${kept} with unfinished work.` : ''}`,
    )
  })
}

async function judge(store: Store, threadIds: readonly string[], cutoff: number): Promise<Verdict> {
  let verdict: Verdict = 'finished'
  for (const id of threadIds) {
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

async function remove(store: Store, rootId: string): Promise<void> {
  // Only threads are listed, so a session that outlasted its thread would never be found again.
  await store.directory.sessions.remove(rootId)
  await eraseConversation({ store }, rootId)
}
