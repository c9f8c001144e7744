import type { PendingCall } from '../core/result.js'
import { type Calls, resultOf } from './calls.js'
import { ApiError } from './http.js'
import type { ClientTool, FileContent, SessionDetail } from './types.js'

/** Pending calls are fetched again this often, because another client's claim can expire and a result can be lost. */
const REFRESH_MS = 20_000

export type ClientTools = Readonly<Record<string, ClientTool>>

/** Resolves to whether this client answered the call. It is false if it has no such tool, or another client has the call. */
export type RunCall = (sessionCode: string, call: PendingCall) => Promise<boolean>

export function toolRunner(calls: Calls, tools: ClientTools): RunCall {
  const running = new Map<string, Promise<boolean>>()
  /** Results that the server has not accepted yet. They are kept so that a lost connection never runs a tool twice. */
  const unsent = new Map<string, Parameters<Calls['resolve']>>()

  async function execute(
    tool: ClientTool,
    sessionCode: string,
    { id, input }: PendingCall,
  ): Promise<Parameters<Calls['resolve']>> {
    const files: FileContent[] = []
    try {
      const output = await tool.execute(input, { toolCallId: id, sessionCode, attach: (file) => void files.push(file) })
      const { output: json, ...options } = await resultOf(output, files)
      return [id, json, options]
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

/** Runs the session's pending calls. It asks the server for them, because replayed events include answered calls. */
export function watchPendingCalls(
  code: string,
  tools: ClientTools,
  runCall: RunCall,
  get: (code: string) => Promise<SessionDetail>,
): { refresh(): void; stop(): void } {
  let state: 'idle' | 'fetching' | 'again' | 'stopped' = Object.keys(tools).length > 0 ? 'idle' : 'stopped'
  let timer: ReturnType<typeof setTimeout> | undefined
  async function refresh(): Promise<void> {
    if (state === 'fetching') state = 'again'
    if (state !== 'idle') return
    state = 'fetching'
    clearTimeout(timer)
    const pending = await get(code).then(
      (session) => session.pending,
      () => undefined,
    )
    const after = state as string
    if (after === 'stopped') return
    for (const call of pending ?? []) runCall(code, call).catch(() => {})
    state = 'idle'
    if (after === 'again') void refresh()
    else if (!pending || pending.some(({ name }) => Object.hasOwn(tools, name))) timer = setTimeout(refresh, REFRESH_MS)
  }
  return {
    refresh: () => void refresh(),
    stop() {
      state = 'stopped'
      clearTimeout(timer)
    },
  }
}
