import { readChatJson } from '../../ui/body.js'
import { readChat } from '../../ui/chat/messages.js'
import { ChatRequest } from '../../ui/chat/request.js'
import { CHAT_HEADERS, chatStream } from '../../ui/chat/stream.js'
import { readLastAnswer } from '../../ui/resume.js'
import { route } from '../http/route.js'
import { answerIn, conversationOf, openConversation, Target, threadRoutes } from './threads.js'

export const chatRoutes = [
  route({
    method: 'post',
    path: '/api/chat',
    summary: "Talk to a role or an agent with the AI SDK's useChat",
    access: 'user',
    query: Target,
    body: ChatRequest.meta({ id: 'ChatRequest' }),
    readBody: readChatJson,
    replies: [[200, 'text/event-stream']],
    refusals: [404, 409, 410],
    async handle({ services, caller, query, body }) {
      const chat = await openConversation(services, caller, { ...query, id: body.id })
      return answerIn(services, caller, chat, () => chatStream(chat, body), CHAT_HEADERS)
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
      const chat = conversationOf(services, caller, { ...query, id: params.chatId })
      if (!(await readLastAnswer(chat)).isResumable) return undefined
      return answerIn(services, caller, chat, () => chatStream(chat), CHAT_HEADERS)
    },
  }),
  ...threadRoutes('/api/chat', readChat),
]
