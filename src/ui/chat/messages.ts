import type { Message } from '../../core/messages.js'
import type { Conversation } from '../conversation.js'
import { turnsOf } from '../history.js'
import type { ChatUIMessage } from '../types.js'
import { answerIdOf } from '../updates.js'
import { ChatWriter, type Chunk, fileChunk } from './writer.js'

type Part = { type: string; [field: string]: unknown }

export async function readChat(conversation: Conversation): Promise<ChatUIMessage[]> {
  const chat: ChatUIMessage[] = []
  for await (const { messageId, messages, updates } of turnsOf(conversation)) {
    for (const { id, role, content } of messages) chat.push({ id, role, parts: partsOf(content) })
    const writer = new ChatWriter(messageId, [])
    const chunks: Chunk[] = []
    for await (const update of updates) for (const chunk of writer.write(update)) chunks.push(chunk)
    chat.push({ id: answerIdOf(messageId), role: 'assistant', parts: partsFrom(chunks) })
  }
  return chat
}

function partsOf(content: Message['content']): Part[] {
  if (typeof content === 'string') return [{ type: 'text', text: content }]
  return content.map((part) => (part.type === 'text' ? { ...part } : { ...fileChunk(part), filename: part.name }))
}

/** What `useChat` makes of the chunks of a stored answer, in which nothing arrives in pieces. */
function partsFrom(chunks: readonly Chunk[]): Part[] {
  const parts: Part[] = []
  const calls = new Map<unknown, Part>()
  for (const { type, transient, ...fields } of chunks) {
    const { toolCallId, toolName, providerMetadata, delta, approvalId, ...rest } = fields
    const call = calls.get(toolCallId)
    if (type === 'start-step') parts.push({ type: 'step-start' })
    else if (type === 'text-start' || type === 'reasoning-start')
      parts.push({ type: type.replace('-start', ''), text: '', state: 'done', providerMetadata })
    else if (delta !== undefined) {
      const part = parts.findLast((one) => `${one.type}-delta` === type)
      if (part) part.text = `${part.text}${delta}`
    } else if (call && type === 'tool-approval-request')
      Object.assign(call, { state: 'approval-requested', approval: { id: approvalId } })
    else if (type.startsWith('tool-')) {
      const part = call ?? { type: `tool-${toolName}`, toolCallId, callProviderMetadata: providerMetadata }
      if (!call) parts.push(part)
      calls.set(toolCallId, Object.assign(part, rest, { state: type.replace('tool-', '') }))
    } else if (/^(file|source-|data-)/.test(type) && !transient) parts.push({ type, ...fields })
  }
  return parts
}
