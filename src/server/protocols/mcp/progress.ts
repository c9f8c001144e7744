import type { ServerContext } from '@modelcontextprotocol/server'
import type { AgentEvent } from '../../../core/events/index.js'
import { asText, isRecord, type Json } from '../../../core/json.js'

/** Sends what the tool emits: as progress if the client asked for that, and else as log messages. */
export async function report(events: AsyncIterable<AgentEvent>, { mcpReq }: ServerContext): Promise<void> {
  const progressToken = mcpReq._meta?.progressToken
  let last: number | undefined
  for await (const event of events) {
    const data =
      event.type === 'call.progress' ? event.data : event.type === 'call.suspended' ? event.progress : undefined
    if (data === undefined || mcpReq.signal.aborted) continue
    if (progressToken === undefined) {
      await mcpReq.log('info', data)
      continue
    }
    const step = progressOf(data, last)
    last = step.progress
    await mcpReq.notify({ method: 'notifications/progress', params: { progressToken, ...step } })
  }
}

/** MCP requires progress to increase, so an update without a higher number gets the last number plus one. */
function progressOf(data: Json, last: number | undefined): { progress: number; total?: number; message?: string } {
  const { progress, total, message }: Record<string, unknown> = isRecord(data) ? data : { progress: data }
  const said = typeof message === 'string' ? message : undefined
  if (typeof progress !== 'number' || progress <= (last ?? -Infinity))
    return { progress: (last ?? 0) + 1, message: said ?? asText(data) }
  return { progress, total: typeof total === 'number' ? total : undefined, message: said }
}
