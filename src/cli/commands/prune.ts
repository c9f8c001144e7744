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

export function prune({ olderThan, dryRun, ...flags }: PruneFlags): Promise<void> {
  const cutoff = Date.now() - olderThan
  return withStore(flags, async (store) => {
    let deleted = 0
    let kept = 0
    for await (const thread of everyItem((page) => store.journal.list(page))) {
      if (thread.updatedAt >= cutoff) continue
      if (!(await isFinished(store, thread))) {
        kept++
        continue
      }
      if (!dryRun) await remove(store, thread)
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

/** A server may be running, so a thread that has moved since it was listed is not finished. */
async function isFinished({ journal }: Store, { id, seq }: ThreadRow): Promise<boolean> {
  const state = await stateAt(journal, id)
  return state.seq === seq && !state.isTooNew && unfinishedRoots(state).length === 0 && state.open.size === 0
}

async function remove(store: Store, { id }: ThreadRow): Promise<void> {
  // The session goes first, so that no message arrives in between.
  await store.directory.sessions.remove(id)
  await store.deleteData({ threadId: id })
  await store.journal.delete(id)
}
