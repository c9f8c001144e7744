import { ApiError, createClient } from 'toolyard/client'
import { client, connection, info, lapsed, me, type User } from './api'

/** Its requests outlive the page: a link works once, so a reload must not lose the cookie that it was spent on. */
const lasting = createClient({ ...connection, fetch: (url, init) => fetch(url, { ...init, keepalive: true }) })

async function enter(user: Promise<User>): Promise<void> {
  const known = await user
  info.value = await client.request('GET', '/api/info')
  me.value = known
  lapsed.value = false
}

export async function logOut(): Promise<void> {
  await client.request('POST', '/api/auth/logout')
  me.value = undefined
  lapsed.value = false
}

/** False if the server says no. What is worth another try is thrown. */
async function tryToEnter(user: Promise<User>): Promise<boolean> {
  try {
    await enter(user)
    return true
  } catch (error) {
    if (error instanceof ApiError && error.status >= 400 && error.status < 500 && error.status !== 429) return false
    throw error
  }
}

export const resumeLogin = (): Promise<boolean> => tryToEnter(client.request('GET', '/api/me'))

export const logInByLink = (token: string): Promise<boolean> =>
  tryToEnter(lasting.request('POST', '/api/auth/link', { body: { token } }))

export const logInByPassword = (body: { name: string; password: string }): Promise<void> =>
  enter(client.request('POST', '/api/auth/login', { body }))
