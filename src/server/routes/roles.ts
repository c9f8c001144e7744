import { z } from 'zod'
import { declaredTools } from '../../agent/catalogue.js'
import type { Role } from '../../core/store/directory.js'
import { forbidden, invalidField, notFound } from '../../http/problem.js'
import { mintId } from '../../support/ids.js'
import { isAllowed } from '../allow.js'
import type { Caller } from '../config.js'
import { route } from '../http/route.js'
import { PageQuery, pageOf, Time } from '../http/schemas.js'
import { callableBy } from '../offer.js'
import { type Fields, fieldsOf, RoleFields, unknownChoice } from '../roles.js'
import type { Services } from '../services.js'

const RoleSchema = z
  .object({
    id: z.string(),
    ...RoleFields.shape,
    createdBy: z.string().describe("Its maker's id, or toolyard:config"),
    createdAt: Time,
    updatedAt: Time,
    editable: z.boolean().describe('Whether you may change or delete it'),
  })
  .meta({ id: 'Role' })

/** A role that was read can be sent back as it is. What only the server sets is passed over. */
const RoleInput = z.strictObject({ ...RoleSchema.partial().shape, ...RoleFields.shape }).meta({ id: 'RoleInput' })

function mayEdit({ settings }: Services, caller: Caller, role: Role): boolean {
  return caller.admin || (role.createdBy === caller.id && isAllowed(settings.allow, 'userRoles'))
}

const shown = (services: Services, caller: Caller, role: Role) => ({
  ...role,
  editable: mayEdit(services, caller, role),
})

async function roleOf({ roles }: Services, id: string): Promise<Role> {
  const role = await roles.get(id)
  if (!role) throw notFound('role')
  return role
}

async function editableRole(services: Services, caller: Caller, id: string): Promise<Role> {
  const role = await roleOf(services, id)
  if (!mayEdit(services, caller, role)) throw forbidden('Only its maker or an admin may change a role.')
  return role
}

async function checkNames(services: Services, caller: Caller, fields: Fields, before?: Role): Promise<void> {
  const issue = unknownChoice(services.settings, fields)
  if (issue) throw invalidField(issue.path, issue.message)
  const { tools = [] } = fields
  const declared = await declaredTools(services.backend.main.agent)
  const known = new Set([...(before?.tools ?? []), ...declared.map(({ name }) => name)])
  if (tools.every((name) => known.has(name))) return
  const callable = await callableBy(services, caller)
  const index = tools.findIndex((name) => !known.has(name) && !callable.has(name))
  if (index >= 0) throw invalidField(`tools[${index}]`, `there is no tool "${tools[index]}"`)
}

export const roleRoutes = [
  route({
    method: 'get',
    path: '/api/roles',
    summary: 'List the roles, newest first',
    access: 'user',
    query: PageQuery,
    replies: [[200, pageOf(RoleSchema)]],
    async handle({ services, caller, query }) {
      const page = await services.roles.list(query)
      return { ...page, items: page.items.map((role) => shown(services, caller, role)) }
    },
  }),
  route({
    method: 'post',
    path: '/api/roles',
    summary: 'Make a role, which every user may read and use',
    access: 'user',
    adminUnless: 'userRoles',
    body: RoleInput,
    replies: [[201, RoleSchema]],
    async handle({ services, caller, body }) {
      await checkNames(services, caller, body)
      const now = Date.now()
      const role = { id: mintId('role'), ...fieldsOf(body), createdBy: caller.id, createdAt: now, updatedAt: now }
      await services.roles.add(role)
      return shown(services, caller, role)
    },
  }),
  route({
    method: 'get',
    path: '/api/roles/{id}',
    summary: 'Get a role',
    access: 'user',
    replies: [[200, RoleSchema]],
    handle: async ({ services, caller, params }) => shown(services, caller, await roleOf(services, params.id)),
  }),
  route({
    method: 'put',
    path: '/api/roles/{id}',
    summary: "Replace a role. It applies from each session's next message",
    access: 'user',
    adminUnless: 'userRoles',
    body: RoleInput,
    replies: [[200, RoleSchema]],
    async handle({ services, caller, params, body }) {
      const before = await editableRole(services, caller, params.id)
      await checkNames(services, caller, body, before)
      // `updatedAt` must change even if the clock has not, because that marks a config role as edited.
      const updatedAt = Math.max(Date.now(), before.updatedAt + 1)
      const role = await services.roles.update(params.id, { ...fieldsOf(body), updatedAt })
      if (!role) throw notFound('role')
      return shown(services, caller, role)
    },
  }),
  route({
    method: 'delete',
    path: '/api/roles/{id}',
    summary: 'Delete a role. Its sessions can still be read, but take no more messages',
    access: 'user',
    adminUnless: 'userRoles',
    replies: [[204, null]],
    async handle({ services, caller, params }) {
      await services.roles.remove((await editableRole(services, caller, params.id)).id)
    },
  }),
]
