import { z } from 'zod'
import { isAtRest, pendingCall } from '../../core/result.js'
import { latestRoot, openCalls } from '../../core/state.js'
import type { Session } from '../../core/store/directory.js'
import { withContent } from '../../support/content.js'
import { openSession, ownSession, stateOf, stop } from '../conversation.js'
import { route } from '../http/route.js'
import { Id, PageQuery, PendingCall, pageOf, Receipt, Time } from '../http/schemas.js'
import { removeSession } from '../removal.js'
import { readableSession } from '../thread-access.js'

const Title = z.string().trim().min(1).max(200)

const SessionSchema = z
  .object({
    sessionCode: z.string(),
    agent: z.string(),
    roleId: z.string().optional(),
    title: z.string().optional(),
    createdAt: Time,
    endedAt: Time.optional(),
  })
  .meta({ id: 'Session' })

const SessionDetail = SessionSchema.extend({
  seq: z.number().describe("The last event's"),
  status: z.enum(['idle', 'running', 'waiting', 'ended']),
  pending: z.array(PendingCall),
}).meta({ id: 'SessionDetail' })

function shown({ id, owner: _, ...session }: Session): z.infer<typeof SessionSchema> {
  return { sessionCode: id, ...session }
}

export const sessionRoutes = [
  route({
    method: 'post',
    path: '/api/sessions',
    summary: 'Start a session with a role or an agent',
    access: 'user',
    body: z.strictObject({ roleId: Id.optional(), agent: Id.optional(), title: Title.optional() }),
    replies: [[201, SessionSchema]],
    refusals: [404],
    handle: async ({ services, caller, body }) => shown(await openSession(services, caller, body)),
  }),
  route({
    method: 'get',
    path: '/api/sessions',
    summary: 'List your sessions, newest first',
    access: 'user',
    query: PageQuery,
    replies: [[200, pageOf(SessionSchema)]],
    async handle({ services, caller, query }) {
      const page = await services.sessions.list({ ...query, owner: caller.id })
      return { ...page, items: page.items.map(shown) }
    },
  }),
  route({
    method: 'get',
    path: '/api/sessions/{sessionCode}',
    summary: 'Get a session, with what waits in it',
    access: 'user',
    replies: [[200, SessionDetail]],
    async handle({ services, caller, params }) {
      const session = await readableSession(services, caller, params.sessionCode)
      const state = await stateOf(services, session.id)
      const run = latestRoot(state)
      const progress = !run || run.ending ? 'idle' : isAtRest(state, run, Date.now()) ? 'waiting' : 'running'
      const status = session.endedAt === undefined ? progress : 'ended'
      return {
        ...shown(session),
        seq: state.seq,
        status,
        pending: await withContent(services.backend.store.journal, (fill) =>
          openCalls(state).flatMap((call) => pendingCall(call, fill) ?? []),
        ),
      }
    },
  }),
  route({
    method: 'patch',
    path: '/api/sessions/{sessionCode}',
    summary: 'Rename a session',
    access: 'user',
    body: z.strictObject({ title: Title }),
    replies: [[200, SessionSchema]],
    async handle({ services, caller, params, body }) {
      const session = await ownSession(services, caller, params.sessionCode)
      return shown((await services.sessions.update(session.id, body)) ?? session)
    },
  }),
  route({
    method: 'post',
    path: '/api/sessions/{sessionCode}/cancel',
    summary: "Stop a session's run",
    access: 'user',
    replies: [[200, Receipt]],
    async handle({ services, caller, params }) {
      const session = await ownSession(services, caller, params.sessionCode)
      return { status: (await stop(services, session, caller.name)) ? 'accepted' : 'duplicate' }
    },
  }),
  route({
    method: 'put',
    path: '/api/sessions/{sessionCode}/end',
    summary: 'End a session: its run stops, and it takes no more messages',
    access: 'user',
    replies: [[200, SessionSchema]],
    async handle({ services, caller, params }) {
      const session = await ownSession(services, caller, params.sessionCode)
      const ended = await services.sessions.update(session.id, { endedAt: session.endedAt ?? Date.now() })
      await stop(services, session, caller.name)
      return shown(ended ?? session)
    },
  }),
  route({
    method: 'delete',
    path: '/api/sessions/{sessionCode}',
    summary: 'Delete a session with its messages and calls',
    access: 'user',
    replies: [[204, null]],
    handle: async ({ services, caller, params }) =>
      removeSession(services, (await ownSession(services, caller, params.sessionCode)).id),
  }),
]
