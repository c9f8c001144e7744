import { currentBranch } from '../../../agent/branches/read.js'
import type { Session } from '../../../core/store/directory.js'
import type { Caller } from '../../config.js'
import { ownSession } from '../../conversation.js'
import { route } from '../../http/route.js'
import type { Frame } from '../../http/sse.js'
import { streamTo } from '../../runs.js'
import type { Services } from '../../services.js'
import { sessionIdOf, sessionOf, Target } from '../threads.js'
import { type Turn, type TurnRequest, takeTurn } from '../turn.js'
import { answerIdOf } from '../updates.js'
import { ChatRequest, continuedIn, turnRequestOf } from './request.js'
import { isResumable } from './resume.js'
import { ChatWriter } from './writer.js'

type Continued = ReturnType<typeof continuedIn>

async function* framesOf({ messageId, updates }: Turn, continued: Continued): AsyncGenerator<Frame> {
  const writer = new ChatWriter(continued?.parts ?? [])
  yield { data: { type: 'start', messageId: continued?.id ?? answerIdOf(messageId) } }
  for await (const update of updates) {
    const chunks = [...writer.write(update)]
    for (const data of chunks) yield { data }
    if (chunks.at(-1)?.type === 'error') break
  }
  yield { data: '[DONE]' }
}

function answer(
  services: Services,
  caller: Caller,
  session: Session,
  asked: TurnRequest,
  continued?: Continued,
): Promise<Response> {
  const prepare = async () => {
    const turn = await takeTurn(services, caller, session, asked)
    return () => framesOf(turn, continued)
  }
  return streamTo(services, caller, prepare, { 'x-vercel-ai-ui-message-stream': 'v1', 'x-session-code': session.id })
}

export const chatRoutes = [
  route({
    method: 'post',
    path: '/api/chat',
    summary: "Talk to a role or an agent with the AI SDK's useChat",
    access: 'user',
    query: Target,
    body: ChatRequest,
    replies: [[200, 'text/event-stream']],
    refusals: [404, 409, 410],
    async handle({ services, caller, query, body }) {
      const session = await sessionOf(services, caller, { ...query, id: body.id })
      return answer(services, caller, session, turnRequestOf(body), continuedIn(body))
    },
  }),
  route({
    method: 'get',
    path: '/api/chat/{chatId}/stream',
    summary: "Get a chat's answer under way again, from its start",
    access: 'user',
    query: Target,
    replies: [
      [204, null],
      [200, 'text/event-stream'],
    ],
    async handle({ services, caller, query, params }) {
      const id = sessionIdOf(services, caller, { ...query, id: params.chatId })
      const { journal } = services.backend.store
      if (!(await isResumable(journal, await currentBranch(journal, id)))) return undefined
      return answer(services, caller, await ownSession(services, caller, id), {})
    },
  }),
]
