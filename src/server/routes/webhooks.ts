import { z } from 'zod'
import { WEBHOOK_TYPES } from '../../core/webhooks.js'
import { notFound } from '../../http/problem.js'
import { route } from '../http/route.js'
import { Id, PageQuery, pageOf, Time } from '../http/schemas.js'

const Delivery = z
  .object({
    id: z.string().describe('Its webhook-id'),
    agent: z.string(),
    hook: z.string(),
    type: z.enum(WEBHOOK_TYPES),
    timestamp: z.string(),
    threadId: z.string(),
    attempts: z.number().int(),
    dueAt: Time.optional().describe('The next try. Absent once it has been given up'),
    error: z.string().optional(),
  })
  .meta({ id: 'Delivery' })

export const webhookRoutes = [
  route({
    method: 'get',
    path: '/api/webhooks/failed',
    summary: 'List the deliveries whose last try failed, newest first',
    access: 'admin',
    query: PageQuery.extend({ agent: Id.optional(), hook: Id.optional() }),
    replies: [[200, pageOf(Delivery)]],
    async handle({ services, query }) {
      const page = await services.backend.store.outbox.failed(query)
      // The bodies are left out, as being an admin gives no right to read other people's conversations.
      const items = page.items.map(({ id, agent, hook, attempts, dueAt, error, event: { type, timestamp, data } }) => {
        return { id, agent, hook, type, timestamp, threadId: data.threadId, attempts, dueAt, error }
      })
      return { ...page, items }
    },
  }),
  route({
    method: 'post',
    path: '/api/webhooks/failed/{id}/resend',
    summary: 'Send a failed delivery again, with the same id and another day of retries',
    access: 'admin',
    replies: [[202, z.object({ id: z.string() })]],
    async handle({ services, params: { id } }) {
      if (!(await services.backend.main.agent.webhooks.resend(id))) throw notFound('delivery')
      return { id }
    },
  }),
]
