import { demote } from './auth/accounts.js'
import { revoke } from './auth/credentials.js'
import type { Services } from './services.js'

/** The id may be one that only the `authenticate` hook knows. */
export async function removeUser(services: Services, owner: string): Promise<void> {
  const { users, backend } = services
  if ((await users.get(owner))?.admin) await demote(services, owner)
  await revoke(services, owner, () => true)
  await backend.main.agent.deleteOwner(owner)
  // The account goes last, so that a removal that failed can be repeated.
  if (await users.remove(owner)) await backend.store.scrub()
}
