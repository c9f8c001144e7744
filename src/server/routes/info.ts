import { z } from 'zod'
import { ownManifest } from '../../support/package.js'
import { isAllowed, SURFACES } from '../allow.js'
import { DEFAULT_LIMITS } from '../config.js'
import { route } from '../http/route.js'

const Info = z
  .object({
    version: z.string(),
    model: z.string().optional().describe('Absent if a function chooses it for each run'),
    demoModel: z.boolean(),
    agents: z.array(z.object({ name: z.string(), description: z.string().optional() })),
    models: z.array(z.string()).describe('Those that a role may name and you may use'),
    strategies: z.array(z.string()),
    allow: z.record(z.enum(SURFACES), z.boolean()).describe('Which surfaces are on'),
    limits: z.record(z.enum(Object.keys(DEFAULT_LIMITS)), z.number()),
  })
  .meta({ id: 'Info' })

export const infoRoutes = [
  route({
    method: 'get',
    path: '/healthz',
    summary: 'Whether the server can reach its store and takes work',
    access: 'public',
    replies: [[200, z.object({ status: z.literal('ok') })]],
    async handle({ services }) {
      services.closing.throwIfAborted()
      await services.backend.store.journal.thread('healthz')
      return { status: 'ok' }
    },
  }),
  route({
    method: 'get',
    path: '/api/info',
    summary: 'What this server offers you',
    access: 'user',
    replies: [[200, Info]],
    handle({
      services: {
        backend,
        limits,
        settings: { allow },
      },
      caller,
    }): z.infer<typeof Info> {
      const { models } = backend.main.runtime.deps.definition
      const model = 'choose' in models ? undefined : models[0].id
      const agents = isAllowed(allow, 'agentChoice') ? [...backend.agents.values()] : [backend.main]
      const surfaces = SURFACES.map((surface) => [surface, isAllowed(allow, surface)])
      return {
        version: ownManifest().version,
        model,
        demoModel: model?.startsWith('demo:') ?? false,
        agents: agents.map(({ agent, options }) => ({ name: agent.name, description: options.description })),
        models: [...backend.models]
          .filter(([, { permission }]) => !permission || caller.permissions.includes(permission))
          .map(([name]) => name),
        strategies: [...backend.strategies.keys()],
        allow: Object.fromEntries(surfaces),
        limits: { ...limits },
      }
    },
  }),
]
