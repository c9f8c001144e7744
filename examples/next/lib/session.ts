// The application's own login: a signed cookie. Put yours in its place.
import { createHmac, randomUUID, timingSafeEqual } from 'node:crypto'
import { cookies } from 'next/headers'
import { redirect } from 'next/navigation'
import { USERS, type User } from './shop'

// Without a secret of yours, a restart signs everyone out.
process.env.SESSION_SECRET ??= randomUUID()
const SECRET = process.env.SESSION_SECRET

const sign = (id: string) => `${id}.${createHmac('sha256', SECRET).update(id).digest('hex')}`

export async function signIn(user: User): Promise<void> {
  const jar = await cookies()
  jar.set('session', sign(user.id), { httpOnly: true, sameSite: 'lax' })
}

export async function currentUser(): Promise<User | undefined> {
  const cookie = (await cookies()).get('session')?.value ?? ''
  const user = USERS.find(({ id }) => cookie.startsWith(`${id}.`))
  const [given, expected] = [Buffer.from(cookie), Buffer.from(sign(user?.id ?? ''))]
  return given.length === expected.length && timingSafeEqual(given, expected) ? user : undefined
}

/** Sends anyone else to their own page. */
export async function requireRole(role: User['role']): Promise<User> {
  const user = (await currentUser()) ?? redirect('/login')
  return user.role === role ? user : redirect(homeOf(user))
}

export const homeOf = ({ role }: User) => (role === 'customer' ? '/' : '/supervisor')
