import type { Receipt } from '../core/accept.js'
import type { Page, PageQuery } from '../core/journal.js'
import { ApiError, api, type Connection, randomId, request } from './http.js'
import type { Call, FileContent } from './types.js'

const REFUSALS: Readonly<Record<number, Receipt['status']>> = {
  404: 'unknown-call',
  409: 'conflict',
  410: 'expired',
  422: 'invalid',
}

export interface Calls {
  /** All that waits for this user, in any session. */
  inbox(query?: PageQuery): Promise<Page<Call>>
  get(id: string): Promise<Call>
  /** Only one client gets `accepted`, and that one gets `duplicate` if it asks again. */
  claim(id: string): Promise<Receipt>
  resolve(
    id: string,
    output: unknown,
    options?: { readonly isError?: boolean; readonly files?: readonly FileContent[] },
  ): Promise<Receipt>
  approve(id: string, options?: { readonly input?: unknown }): Promise<Receipt>
  deny(id: string, options?: { readonly reason?: string }): Promise<Receipt>
}

export function callsOf(connection: Connection): Calls {
  const claimant = randomId()

  async function answer(id: string, verb: string, body: object = {}): Promise<Receipt> {
    try {
      return await request(connection, 'POST', api`calls/${id}/${verb}`, { body, repeatable: true, patient: true })
    } catch (error) {
      const status = error instanceof ApiError && REFUSALS[error.status]
      if (!status) throw error
      return status === 'invalid' ? { status, issues: error.issues } : { status }
    }
  }

  return {
    inbox: (query) => request(connection, 'GET', api`calls`, { query: { ...query, pending: true } }),
    get: (id) => request(connection, 'GET', api`calls/${id}`),
    claim: (id) => answer(id, 'claim', { claimant }),
    resolve: (id, output, options) => answer(id, 'result', { output: output ?? null, ...options }),
    approve: (id, options) => answer(id, 'approve', options),
    deny: (id, options) => answer(id, 'deny', options),
  }
}
