import { z } from 'zod'
import { listBranches, recentFirst } from '../../agent/branches/read.js'
import { BranchTree } from '../../agent/branches/tree.js'
import type { Session } from '../../core/store/directory.js'
import { notFound } from '../../http/problem.js'
import { ownSession } from '../conversation.js'
import { route } from '../http/route.js'
import { Id, Time } from '../http/schemas.js'
import type { Services } from '../services.js'
import { readableSession } from '../thread-access.js'

const Branches = z
  .object({
    current: z.string(),
    items: z.array(z.object({ id: z.string(), parentId: z.string().optional(), createdAt: Time })),
    versions: z
      .array(
        z.object({
          messageId: z.string(),
          branches: z.array(z.string()).describe('For each version, oldest first, the branch that last showed it'),
          index: z.number().describe('Of the version on the current branch, from 0'),
        }),
      )
      .describe('The messages of the current branch that were edited or answered again'),
  })
  .meta({ id: 'Branches' })

async function shown({ backend }: Services, { id: rootId, createdAt }: Session): Promise<z.infer<typeof Branches>> {
  const branches = await listBranches(backend.store.journal, rootId)
  const [current] = recentFirst(rootId, branches)
  const later = branches.flatMap(({ id, origin, createdAt }) =>
    origin ? { id, parentId: origin.parentId, createdAt } : [],
  )
  return {
    current,
    items: [{ id: rootId, createdAt }, ...later],
    versions: new BranchTree(branches).versionsOn(current),
  }
}

export const branchRoutes = [
  route({
    method: 'get',
    path: '/api/sessions/{sessionCode}/branches',
    summary: "List a session's branches, oldest first",
    access: 'user',
    replies: [[200, Branches]],
    handle: async ({ services, caller, params }) =>
      shown(services, await readableSession(services, caller, params.sessionCode)),
  }),
  route({
    method: 'put',
    path: '/api/sessions/{sessionCode}/branches/current',
    summary: 'Switch a session to another of its branches',
    access: 'user',
    body: z.strictObject({ id: Id }),
    replies: [[200, Branches]],
    async handle({ services, caller, params, body }) {
      const session = await ownSession(services, caller, params.sessionCode)
      if (!(await services.switcher.select(session.id, body.id)) && body.id !== session.id) throw notFound('branch')
      return shown(services, session)
    },
  }),
]
