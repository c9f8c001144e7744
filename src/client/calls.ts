import type { Receipt } from '../core/accept.js'
import type { Page, PageQuery } from '../core/journal.js'
import type { PendingCall } from '../core/result.js'
import { ApiError, api, type Connection, randomId, request } from './http.js'
import type { Call, ClientTool, FileContent } from './types.js'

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

/** Resolves to whether this client answered the call. It is false if it has no such tool, or another client has the call. */
export type RunCall = (sessionCode: string, call: PendingCall) => Promise<boolean>

export function toolRunner(calls: Calls, tools: Readonly<Record<string, ClientTool>>): RunCall {
  const running = new Map<string, Promise<boolean>>()
  /** Results that the server has not taken yet, so that a tool never runs twice for want of a connection. */
  const unsent = new Map<string, Parameters<Calls['resolve']>>()

  async function execute(
    tool: ClientTool,
    sessionCode: string,
    { id, input }: PendingCall,
  ): Promise<Parameters<Calls['resolve']>> {
    const files: FileContent[] = []
    try {
      const output = await tool.execute(input, { toolCallId: id, sessionCode, attach: (file) => void files.push(file) })
      return [id, JSON.parse(JSON.stringify(output) ?? 'null'), files.length > 0 ? { files } : {}]
    } catch (error) {
      return [id, (error as Error | undefined)?.message || String(error), { isError: true }]
    }
  }

  async function run(tool: ClientTool, sessionCode: string, call: PendingCall): Promise<boolean> {
    const { status } = await calls.claim(call.id)
    if (status !== 'accepted' && status !== 'duplicate') return false
    const result = unsent.get(call.id) ?? (await execute(tool, sessionCode, call))
    unsent.set(call.id, result)
    const problem = await calls.resolve(...result).then(
      ({ issues }) => issues?.map(({ path, message }) => `${path} ${message}`.trim()).join('; '),
      (error: unknown) => (error instanceof ApiError && error.status === 413 ? error.message : Promise.reject(error)),
    )
    // The model is told, or else the call would wait for a result that will never fit.
    if (problem !== undefined)
      await calls.resolve(call.id, `The client's result was refused: ${problem}`, { isError: true })
    unsent.delete(call.id)
    return true
  }

  return async (sessionCode, call) => {
    const tool = call.waitingFor === 'result' && Object.hasOwn(tools, call.name) ? tools[call.name] : undefined
    if (!tool) return false
    const work = running.get(call.id) ?? run(tool, sessionCode, call).finally(() => running.delete(call.id))
    running.set(call.id, work)
    return work
  }
}
