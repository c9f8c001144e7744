import { isRecord, type Json } from '../../core/json.js'
import type { AssistantMessage } from '../../core/messages.js'
import type { WireCall } from '../chat/protocol.js'

/** An item of a reply's `echo`, which is sent back in later requests. The message holds its text and arguments. */
export type EchoItem =
  | { type: 'reasoning'; id?: string; summary: Json; encrypted_content?: string }
  | { type: 'message'; id?: string; phase?: string; length: number }
  | { type: 'function_call'; id?: string }

/** A reply as input items. With `echoes`, they are the items that the model wrote, in its order. */
export function replyItems(message: AssistantMessage, calls: readonly WireCall[], echoes: boolean): object[] {
  const { content } = message
  const items = echoes ? itemsOf(message, calls.length) : undefined
  if (!items) return [...(content ? [{ role: 'assistant', content }] : []), ...calls.map((call) => callItem(call))]
  // Nothing is stored at the provider, so it would refuse an id whose reasoning does not come with it.
  const linked = items.every((item) => item.type !== 'reasoning' || item.encrypted_content)
  let [textAt, callAt] = [0, 0]
  return items.flatMap((item): object[] => {
    if (item.type === 'reasoning') return linked ? [item] : []
    const id = linked ? item.id : undefined
    if (item.type === 'function_call') return [callItem(calls[callAt++] as WireCall, id)]
    const text = content.slice(textAt, textAt + item.length)
    textAt += item.length
    const { type, phase } = item
    if (!id) return [{ role: 'assistant', content: text, phase }]
    const parts = [{ type: 'output_text', text, annotations: [] }]
    return [{ type, id, role: 'assistant', status: 'completed', content: parts, phase }]
  })
}

function callItem(call: WireCall, id?: string): object {
  return { type: 'function_call', id, call_id: call.id, name: call.name, arguments: call.arguments }
}

/** Whether the reply came from the Responses API. */
export function hasItems({ echo }: AssistantMessage): boolean {
  return isRecord(echo) && Array.isArray(echo.items)
}

/** The echo, if it still describes the message. A strategy or a hook may have changed the text or the calls. */
function itemsOf({ echo, content }: AssistantMessage, callCount: number): EchoItem[] | undefined {
  if (!isRecord(echo) || !Array.isArray(echo.items)) return undefined
  const items = echo.items as EchoItem[]
  const length = items.reduce((sum, item) => sum + (item.type === 'message' ? item.length : 0), 0)
  const calls = items.filter(({ type }) => type === 'function_call')
  if (length !== content.length || calls.length !== callCount) return undefined
  // The API refuses a reasoning item that no message or call follows.
  return items.slice(0, items.findLastIndex(({ type }) => type !== 'reasoning') + 1)
}
