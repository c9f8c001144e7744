import type { Frame } from '../../http/sse.js'
import type { Conversation } from '../conversation.js'
import { type Turn, takeTurn } from '../turn.js'
import { answerIdOf } from '../updates.js'
import { type ChatRequest, continuedIn, turnRequestOf } from './request.js'
import { ChatWriter } from './writer.js'

export const CHAT_HEADERS = { 'x-vercel-ai-ui-message-stream': 'v1' }

/** Without a request, it sends the last answer again from its start. */
export async function chatStream(conversation: Conversation, request?: ChatRequest): Promise<AsyncIterable<Frame>> {
  const turn = await takeTurn(conversation, request ? turnRequestOf(request) : {})
  return framesOf(turn, request && continuedIn(request))
}

type Continued = ReturnType<typeof continuedIn>

async function* framesOf({ messageId, updates }: Turn, continued: Continued): AsyncGenerator<Frame> {
  const writer = new ChatWriter(messageId, continued?.parts ?? [])
  yield { data: { type: 'start', messageId: continued?.id ?? answerIdOf(messageId) } }
  for await (const update of updates) {
    const chunks = [...writer.write(update)]
    for (const data of chunks) yield { data }
    if (chunks.at(-1)?.type === 'error') break
  }
  yield { data: '[DONE]' }
}
