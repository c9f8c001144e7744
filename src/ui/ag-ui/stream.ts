import { EventType, type Message, PROTOCOL_VERSION, type RunAgentInput } from '@ag-ui/core'
import type { Frame } from '../../http/sse.js'
import { lacksFile } from '../body.js'
import type { Conversation } from '../conversation.js'
import { type Turn, takeTurn } from '../turn.js'
import { readAgUiMessages } from './messages.js'
import type { AgUiRequest } from './request.js'
import { AgUiWriter } from './writer.js'

export async function agUiStream(
  conversation: Conversation,
  { input, asked }: AgUiRequest,
): Promise<AsyncIterable<Frame>> {
  return framesOf(conversation, input, await takeTurn(conversation, asked))
}

async function* framesOf(conversation: Conversation, input: RunAgentInput, { updates }: Turn): AsyncGenerator<Frame> {
  const { threadId, runId } = input
  const writer = new AgUiWriter(input)
  yield { data: { type: EventType.RUN_STARTED, threadId, runId, protocolVersion: PROTOCOL_VERSION } }
  for await (const update of updates) {
    for (const event of writer.write(update)) {
      const isSnapshot = event.type === EventType.MESSAGES_SNAPSHOT
      yield { data: isSnapshot ? { ...event, messages: await withFiles(conversation, event.messages) } : event }
    }
  }
}

/** A snapshot replaces the client's messages, so the files that were dropped from its request come from the store. */
async function withFiles(conversation: Conversation, messages: readonly Message[]): Promise<readonly Message[]> {
  if (!lacksFile(messages)) return messages
  const keyOf = (message: Message): string => (message.role === 'tool' ? `${message.toolCallId}-result` : message.id)
  const stored = new Map((await readAgUiMessages(conversation)).map((message) => [keyOf(message), message]))
  return messages.map((message) =>
    lacksFile(message) ? ({ ...message, content: stored.get(keyOf(message))?.content ?? '' } as Message) : message,
  )
}
