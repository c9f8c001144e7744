// Deletes conversations and owners. Each step can be repeated, so the same call finishes an erasure that was cut short.
import { setTimeout as sleep } from 'node:timers/promises'
import { accept } from '../core/accept.js'
import type { Store } from '../core/store/index.js'
import type { ThreadRow } from '../core/store/journal.js'
import type { Runtime } from '../runtime/runtime.js'
import { checkJson } from '../schema/schema.js'
import { everyItem } from '../support/pages.js'
import { threadsOf } from './branches/read.js'

/** How long a cancelled run gets to wind down before its thread is deleted under it. */
const WIND_DOWN_MS = 10_000
const POLL_MS = 50

export interface Eraser {
  readonly store: Store
  /** Stops the work, of whichever agent. Threads that have finished need none. */
  readonly runtime?: Runtime
}

/** Deletes the thread, the other branches of its conversation, and its session. */
export async function eraseConversation(eraser: Eraser, threadId: string): Promise<void> {
  const { journal, directory } = eraser.store
  const rootId = (await journal.branchRoots([threadId])).get(threadId) ?? threadId
  async function remaining(): Promise<ThreadRow[]> {
    const rows = await Promise.all((await threadsOf(journal, rootId)).map((id) => journal.thread(id)))
    return rows.filter((row) => row !== undefined)
  }
  const hasSession = await directory.sessions.get(rootId)
  if (hasSession) await directory.sessions.update(rootId, { endedAt: Date.now() })
  // The caller finds the rest again by the session, or by the branch that it named, so those go last.
  const first = (await remaining()).filter(({ id }) => id === rootId || id !== threadId)
  await eraseThreads(eraser, first)
  if (hasSession) await directory.sessions.remove(rootId)
  // A message that was already on its way may have begun a thread or a branch.
  for (let left = await remaining(); left.length > 0; left = await remaining()) await eraseThreads(eraser, left)
  await eraser.store.deleteData({ threadId })
}

export async function eraseOwner(eraser: Eraser, owner: string): Promise<void> {
  const { store } = eraser
  const { journal, directory } = store
  const sessions = () => everyItem((page) => directory.sessions.list({ ...page, owner }))
  const firstPage = async () => (await journal.list({ owner })).items
  for await (const { id } of sessions()) await directory.sessions.update(id, { endedAt: Date.now() })
  // No run may go on for as long as it takes to delete the threads before it.
  for await (const thread of everyItem((page) => journal.list({ ...page, owner }))) await cancel(eraser, thread)
  do {
    // Each page is read anew, which also finds the forks that were made meanwhile.
    for (let left = await firstPage(); left.length > 0; left = await firstPage()) await eraseThreads(eraser, left)
    for await (const { id } of sessions()) await directory.sessions.remove(id)
    await store.deleteData({ owner })
    await journal.eraseUsage(owner)
  } while ((await firstPage()).length > 0)
}

/** Takes them newest first, so that no thread has to hand its past to a fork that is deleted next. */
async function eraseThreads(eraser: Eraser, threads: readonly ThreadRow[]): Promise<void> {
  const { store, runtime } = eraser
  await Promise.all(threads.map((thread) => stop(eraser, thread)))
  for (const { id } of threads) {
    await store.deleteData({ threadId: id })
    await store.journal.delete(id)
    // A tool may have saved something since. Now that its thread is gone, it cannot.
    await store.deleteData({ threadId: id })
    await runtime?.deps.feed.checkDeleted(id)
  }
}

/** Resolves to whether a worker has yet to withdraw an outside job. */
async function cancel({ runtime }: Eraser, { id, wakeAt }: ThreadRow): Promise<boolean> {
  if (!runtime || wakeAt === undefined) return false
  try {
    return await runtime.use(id, async (thread) => {
      await thread.write((state, now) => accept(state, { type: 'cancel' }, now, checkJson).events)
      return thread.committed.abandoned.length > 0
    })
  } catch {
    // A thread that is damaged, or in a store that is full, must still be deleted. That stops its worker too.
    runtime.deps.closing.throwIfAborted()
    return false
  }
}

/** Cancels the thread's work, and waits until its worker, in whichever process, has let go of it. */
async function stop(eraser: Eraser, thread: ThreadRow): Promise<void> {
  const { runtime } = eraser
  if (!runtime || thread.wakeAt === undefined) return
  const { journal, clock } = runtime.deps
  const { id } = thread
  const deadline = Date.now() + WIND_DOWN_MS
  if (await cancel(eraser, thread)) {
    if (thread.agent === runtime.agent) void runtime.advance(id)
    await until(deadline, async () => ((await journal.thread(id))?.wakeAt ?? Infinity) > clock.now())
  }
  const claim = () => journal.claim(id, WIND_DOWN_MS).catch(() => true)
  await until(deadline, async () => !(await journal.thread(id)) || claim())
}

/** Asks at least once, however late it is. */
async function until(deadline: number, holds: () => Promise<unknown>): Promise<void> {
  while (!(await holds()) && Date.now() < deadline) await sleep(POLL_MS)
}
