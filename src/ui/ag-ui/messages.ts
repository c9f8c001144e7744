import type { Message } from '@ag-ui/core'
import { textOf } from '../../core/messages.js'
import type { Conversation } from '../conversation.js'
import { type PastTurn, turnsOf } from '../history.js'
import { AgUiWriter, partOf } from './writer.js'

export async function readAgUiMessages(conversation: Conversation): Promise<Message[]> {
  const writer = new AgUiWriter({ threadId: conversation.id, runId: '', messages: [] })
  for await (const { messages, updates } of turnsOf(conversation)) {
    for (const message of messages) writer.messages.push(messageOf(message))
    // Only the writer's copy of the messages is wanted, and not its events.
    for await (const update of updates) Array.from(writer.write(update))
  }
  return writer.messages
}

function messageOf({ id, role, content }: PastTurn['messages'][number]): Message {
  if (role === 'assistant' || typeof content === 'string') return { id, role, content: textOf(content) }
  return { id, role, content: content.map((part) => (part.type === 'text' ? part : partOf(part))) }
}
