import { z } from 'zod'
import type { Agent } from '../../agent/types.js'
import { notFound, Problem } from '../../http/problem.js'
import { route } from '../http/route.js'
import { PageQuery, pageOf, Time } from '../http/schemas.js'
import type { Services } from '../services.js'

const Connection = z
  .object({ id: z.string(), server: z.string(), scopes: z.array(z.string()), createdAt: Time })
  .meta({ id: 'Connection' })

const SIGNED_IN = { en: 'You are signed in. You can close this page.', zh: '登录成功，可以关闭此页面。' }
const DECLINED = { en: 'You declined the sign-in. You can close this page.', zh: '你已拒绝登录，可以关闭此页面。' }

/** The agents share their store, so any that has the key will do. */
function agentOf({ backend }: Services): Agent {
  return ([backend.main, ...backend.agents.values()].find(({ options }) => options.oauth) ?? backend.main).agent
}

export const connectionRoutes = [
  route({
    method: 'get',
    path: '/api/oauth/callback',
    summary: 'Complete a sign-in that the caller began. Authorisation servers redirect here',
    access: 'user',
    query: z.object({
      state: z.string(),
      code: z.string().optional(),
      iss: z.string().optional(),
      error: z.string().optional(),
    }),
    replies: [[200, 'text/plain']],
    refusals: [404, 422],
    async handle({ services, caller, query, request, context }) {
      const { agents, store } = services.backend
      const receipt = await agentOf(services).completeSignIn(request.url, { owner: caller.id, by: caller.id })
      if (receipt.threadId === undefined) throw notFound('sign-in')
      if (receipt.status === 'invalid') throw new Problem(422, 'invalid', receipt.issues?.[0]?.message ?? '')
      const thread = await store.journal.thread(receipt.threadId)
      if (thread) void agents.get(thread.agent)?.runtime.advance(thread.id)
      const language = context.req.header('accept-language')?.startsWith('zh') ? 'zh' : 'en'
      return context.text((query.code ? SIGNED_IN : DECLINED)[language])
    },
  }),
  route({
    method: 'get',
    path: '/api/connections',
    summary: 'List the servers that the caller has signed in to',
    access: 'user',
    query: PageQuery,
    replies: [[200, pageOf(Connection)]],
    handle: ({ services, caller, query }) => agentOf(services).connections.list({ ...query, owner: caller.id }),
  }),
  route({
    method: 'delete',
    path: '/api/connections/{id}',
    summary: "Revoke one of the caller's connections",
    access: 'user',
    replies: [[204, null]],
    async handle({ services, caller, params }) {
      if (!(await agentOf(services).connections.revoke(params.id, { owner: caller.id }))) throw notFound('connection')
    },
  }),
]
