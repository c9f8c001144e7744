import { z } from 'zod'
import { THREAD_STATUSES, type ThreadRow } from '../../core/store/journal.js'
import { readsAllThreads } from '../config.js'
import { route } from '../http/route.js'
import { Id, Instant, PageQuery, pageOf, Time } from '../http/schemas.js'
import type { Services } from '../services.js'
import { requireThreadReader } from '../thread-access.js'
import { titleFrom } from '../title.js'

const Status = z.enum(THREAD_STATUSES)

const Thread = z
  .object({
    id: z.string(),
    sessionCode: z.string().describe('Names it on the routes that only read, with its id as the branch'),
    agent: z.string(),
    owner: z.object({ id: z.string(), name: z.string().optional() }).optional(),
    title: z.string(),
    status: Status.describe("The latest run's"),
    statusAt: Time.describe('When the thread got this status'),
    createdAt: Time,
    updatedAt: Time,
  })
  .meta({ id: 'Thread' })

async function shown(services: Services, row: ThreadRow, sessionCode = row.id): Promise<z.infer<typeof Thread>> {
  const { id, agent, owner, status, statusAt, createdAt, updatedAt } = row
  const user = owner === undefined ? undefined : { id: owner, name: (await services.users.get(owner))?.name }
  return {
    id,
    sessionCode,
    agent,
    owner: user,
    title: await titleOf(services, sessionCode),
    status,
    statusAt,
    createdAt,
    updatedAt,
  }
}

async function titleOf({ sessions, backend }: Services, id: string): Promise<string> {
  const title = (await sessions.get(id))?.title
  if (title !== undefined) return title
  const [first] = await backend.store.journal.read(id, 0, 1)
  return first?.type === 'message.received' ? (first.call?.name ?? titleFrom(first.messages)) : ''
}

async function ownerId({ users }: Services, idOrName: string): Promise<string> {
  if (await users.get(idOrName)) return idOrName
  return (await users.list({ name: idOrName, limit: 1 })).items[0]?.id ?? idOrName
}

export const threadRoutes = [
  route({
    method: 'get',
    path: '/api/threads',
    summary: "Find your threads, or everyone's with the permission threads:read, newest first",
    access: 'user',
    query: PageQuery.extend({
      status: Status.optional(),
      failedTool: Id.optional().describe('A call to this tool ended as error, timeout or unknown'),
      owner: Id.optional().describe("An owner's id, or a user's name"),
      agent: Id.optional(),
      since: Instant.optional().describe('The earliest statusAt, in milliseconds or ISO 8601'),
      until: Instant.optional(),
    }),
    replies: [[200, pageOf(Thread)]],
    refusals: [403],
    async handle({ services, caller, query }) {
      const isOwn = query.owner === undefined || query.owner === caller.id || query.owner === caller.name
      if (!isOwn) requireThreadReader(caller)
      const owner = readsAllThreads(caller) ? query.owner && (await ownerId(services, query.owner)) : caller.id
      const page = await services.backend.store.journal.list({ ...query, owner })
      const roots = await services.backend.store.journal.branchRoots(page.items.map(({ id }) => id))
      const items = []
      for (const row of page.items) items.push(await shown(services, row, roots.get(row.id)))
      return { ...page, items }
    },
  }),
]
