import { readAgUiMessages } from '../../ui/ag-ui/messages.js'
import { readAgUiRequest } from '../../ui/ag-ui/request.js'
import { agUiStream } from '../../ui/ag-ui/stream.js'
import { route } from '../http/route.js'
import { answerIn, openConversation, Target, threadRoutes } from './threads.js'

export const agUiRoutes = [
  route({
    method: 'post',
    path: '/api/ag-ui',
    summary: 'Run a role or an agent over AG-UI. The body is a RunAgentInput',
    access: 'user',
    query: Target,
    body: 'application/json',
    replies: [[200, 'text/event-stream']],
    refusals: [404, 409, 410],
    async handle({ services, caller, query, request, admit }) {
      const body = await readAgUiRequest({ request, admit }, services.limits.bodyBytes)
      const chat = await openConversation(services, caller, { ...query, id: body.input.threadId })
      return answerIn(services, caller, chat, () => agUiStream(chat, body))
    },
  }),
  ...threadRoutes('/api/ag-ui', readAgUiMessages),
]
