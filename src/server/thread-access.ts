import type { Session } from '../core/store/directory.js'
import { forbidden, notFound } from '../http/problem.js'
import { type Caller, READ_THREADS, readsAllThreads } from './config.js'
import type { Services } from './services.js'

/** For what even a session's owner may not see, such as the instructions that the model was sent. */
export function requireThreadReader(caller: Caller): void {
  if (!readsAllThreads(caller)) throw forbidden(`This needs the permission "${READ_THREADS}".`)
}

/**
 * For routes that change nothing; the others use `ownSession`. A holder of `threads:read` may also name a thread that
 * has no session, such as one that a program made. Its `owner` is empty if it has none.
 */
export async function readableSession({ sessions, backend }: Services, caller: Caller, id: string): Promise<Session> {
  const session = await sessions.get(id)
  if (session?.owner === caller.id) return session
  if (!readsAllThreads(caller)) throw notFound('session')
  if (session) return session
  const thread = await backend.store.journal.thread(id)
  if (!thread) throw notFound('session')
  return { id, owner: thread.owner ?? '', agent: thread.agent, createdAt: thread.createdAt }
}

/** Whether the caller may change what `readableSession` gave. A thread without a session is only ever read. */
export async function ownsSession({ sessions }: Services, caller: Caller, { id, owner }: Session): Promise<boolean> {
  return owner === caller.id && (!readsAllThreads(caller) || (await sessions.get(id)) !== undefined)
}
