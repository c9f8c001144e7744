import { z } from 'zod'
import type { Credential } from '../../core/store/directory.js'
import { forbidden, notFound } from '../../http/problem.js'
import { issue } from '../auth/credentials.js'
import type { Caller } from '../config.js'
import { route } from '../http/route.js'
import { Id, PageQuery, pageOf, Time } from '../http/schemas.js'

const Key = z
  .object({ id: z.string(), label: z.string().optional(), userId: z.string(), createdAt: Time })
  .meta({ id: 'Key' })

const shown = ({ id, label, userId, createdAt }: Credential): z.infer<typeof Key> => ({ id, label, userId, createdAt })

function whose(caller: Caller, userId = caller.id): string {
  if (userId !== caller.id && !caller.admin) throw forbidden("Only an admin may manage another user's keys.")
  return userId
}

export const keyRoutes = [
  route({
    method: 'get',
    path: '/api/keys',
    summary: "List your API keys, or as an admin another user's",
    access: 'user',
    query: PageQuery.extend({ userId: Id.optional() }),
    replies: [[200, pageOf(Key)]],
    refusals: [403],
    async handle({ services, caller, query }) {
      const page = await services.credentials.list({ ...query, userId: whose(caller, query.userId), kind: 'key' })
      return { ...page, items: page.items.map(shown) }
    },
  }),
  route({
    method: 'post',
    path: '/api/keys',
    summary: 'Make an API key. It is shown this once',
    access: 'user',
    body: z.strictObject({ label: z.string().trim().max(200).optional(), userId: Id.optional() }),
    replies: [[201, Key.extend({ key: z.string() })]],
    refusals: [404],
    async handle({ services, caller, body }) {
      const userId = whose(caller, body.userId)
      if (!(await services.users.get(userId))) {
        throw userId === caller.id
          ? forbidden('Your account is kept by the app that this server is part of.')
          : notFound('user')
      }
      const { credential, secret } = await issue(services, userId, 'key', body.label || undefined)
      return { ...shown(credential), key: secret }
    },
  }),
  route({
    method: 'delete',
    path: '/api/keys/{id}',
    summary: 'Revoke an API key',
    access: 'user',
    replies: [[204, null]],
    async handle({ services, caller, params }) {
      const key = await services.credentials.get(params.id)
      if (key?.kind !== 'key' || (key.userId !== caller.id && !caller.admin)) throw notFound('key')
      await services.credentials.remove(key.id)
    },
  }),
]
