import { createClient } from 'toolyard/client'
import { computed, shallowRef } from 'vue'

export interface User {
  readonly id: string
  readonly name: string
  readonly admin: boolean
  readonly permissions: readonly string[]
  readonly hasPassword: boolean
  readonly createdAt?: number
}

interface ServerInfo {
  readonly version: string
  /** Absent if it is chosen for each run. */
  readonly model?: string
  readonly demoModel: boolean
  readonly agents: readonly { readonly name: string; readonly description?: string }[]
  readonly models: readonly string[]
  readonly strategies: readonly string[]
  readonly allow: { readonly userRoles: boolean; readonly clientTools: boolean }
  readonly limits: Readonly<Record<string, number>>
}

export const me = shallowRef<User>()
export const readsThreads = computed(() => me.value?.permissions.includes('threads:read') ?? false)
/** Whether the last login ended without its user logging out. */
export const lapsed = shallowRef(false)
export const info = shallowRef<ServerInfo>()

/** The options for a client of the server that served this page. A lapsed login leads back to the login page. */
export const connection = {
  baseURL: location.pathname.replace(/\/(index\.html)?$/, ''),
  async fetch(url: string, init: RequestInit): Promise<Response> {
    const response = await fetch(url, init)
    if (response.status === 401 && me.value) [me.value, lapsed.value] = [undefined, true]
    return response
  },
}

export const client = createClient(connection)
