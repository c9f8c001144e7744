import { threadsOf } from '../agent/branches/read.js'
import { demote } from './auth/accounts.js'
import { revoke } from './auth/credentials.js'
import { removeThread } from './conversation.js'
import { everyItem } from './pages.js'
import type { Services } from './services.js'

/** The session is deleted after its threads, so that a failed removal can be repeated. */
export async function removeSession(services: Services, id: string): Promise<void> {
  await services.sessions.update(id, { endedAt: Date.now() })
  await removeBranches(services, id)
  await services.sessions.remove(id)
  // A message that was already on its way may have begun a thread anew.
  await removeBranches(services, id)
}

/** Newest first, so that no thread has to hand its past to a branch that is deleted next. */
async function removeBranches(services: Services, rootId: string): Promise<void> {
  for (const id of await threadsOf(services.backend.store.journal, rootId)) await removeThread(services, id)
}

/** The id may be one that only the `authenticate` hook knows. */
export async function removeUser(services: Services, owner: string): Promise<void> {
  const { users, sessions, backend } = services
  if ((await users.get(owner))?.admin) await demote(services, owner)
  await revoke(services, owner, () => true)
  for await (const { id } of everyItem((page) => sessions.list({ ...page, owner }))) await removeSession(services, id)
  for await (const { id } of everyItem((page) => backend.store.journal.list({ ...page, owner })))
    await removeThread(services, id)
  await backend.store.deleteData({ owner })
  await backend.store.journal.eraseUsage(owner)
  await users.remove(owner)
}
