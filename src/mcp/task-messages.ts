import type { CallToolResult, JSONRPCMessage } from '@modelcontextprotocol/client'
import { isRecord } from '../core/json.js'

export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks'
const STARTED = 'toolyard/task'

/** A task as either revision describes it. */
export interface Task {
  readonly taskId: string
  readonly status?: string
  readonly statusMessage?: string
  readonly pollInterval?: number
  readonly pollIntervalMs?: number
  readonly inputRequests?: Readonly<Record<string, unknown>>
  readonly result?: unknown
  readonly error?: { readonly message?: string; readonly data?: unknown }
}

/** Turns the answer that starts a task into an empty tool result, since the SDK's `callTool` takes no other kind. */
export function wrapStartedTask(message: JSONRPCMessage): void {
  if (!('result' in message)) return
  const { result } = message
  const task = result.resultType === 'task' ? result : !result.content && result.task
  if (!isRecord(task) || typeof task.taskId !== 'string') return
  message.result = { resultType: 'complete', content: [], _meta: { [STARTED]: task } }
}

export function startedTask(result: CallToolResult): Task | undefined {
  return result._meta?.[STARTED] as Task | undefined
}
