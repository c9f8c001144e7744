import type { Directory, User } from '../../core/store/directory.js'
import { Problem } from '../../http/problem.js'
import { mintId } from '../../support/ids.js'
import { everyItem } from '../../support/pages.js'
import { loginLink, revoke } from './credentials.js'
import { hashPassword } from './passwords.js'

export const normaliseName = (name: string): string => name.trim().normalize()

export async function userNamed({ users }: Directory, name: string): Promise<User | undefined> {
  return (await users.list({ name: normaliseName(name), limit: 1 })).items[0]
}

/** Gives nothing if the name is taken. */
export async function addUser(
  { users }: Directory,
  { name, admin = false, permissions = [], passwordHash }: Pick<User, 'name'> & Partial<User>,
): Promise<User | undefined> {
  const user = {
    id: mintId('user'),
    name: normaliseName(name),
    admin,
    permissions,
    passwordHash,
    createdAt: Date.now(),
  }
  return (await users.add(user)) ? user : undefined
}

/** Ends the user's links, and every login but the one named. Keys stay. */
export async function setPassword(
  directory: Directory,
  userId: string,
  password: string,
  keptLogin?: string,
): Promise<void> {
  await directory.users.update(userId, { passwordHash: await hashPassword(password) })
  await revoke(directory, userId, ({ id, kind }) => kind !== 'key' && id !== keptLogin)
}

/** Checks again after the update, so that two admins who demote each other at once cannot both succeed. */
export async function demote(directory: Directory, userId: string): Promise<void> {
  const hasAnother = async (): Promise<boolean> => (await adminsOf(directory)).some(({ id }) => id !== userId)
  if (await hasAnother()) {
    await directory.users.update(userId, { admin: false })
    if (await hasAnother()) return
    await directory.users.update(userId, { admin: true })
  }
  throw new Problem(409, 'last-admin', 'This is the last admin. Make another one first.')
}

/** A link for the oldest admin, who is made if there is none. Gives nothing once an admin has a password. */
export async function firstAdminLink(directory: Directory, url: string): Promise<string | undefined> {
  for (let attempt = 1; ; attempt++) {
    const admins = await adminsOf(directory)
    if (admins.some(({ passwordHash }) => passwordHash)) return undefined
    // An ordinary user who is called admin is never promoted for it.
    const name = attempt === 1 ? 'admin' : `admin-${attempt}`
    const admin = admins.at(-1) ?? (await addUser(directory, { name, admin: true }))
    if (admin) return loginLink(directory, admin.id, url)
  }
}

async function adminsOf({ users }: Directory): Promise<User[]> {
  const admins: User[] = []
  for await (const user of everyItem((page) => users.list(page))) if (user.admin) admins.push(user)
  return admins
}
