import { documentOf } from '../http/openapi.js'
import { type Route, route } from '../http/route.js'
import { AnyObject } from '../http/schemas.js'
import { agUiRoutes } from '../protocols/ag-ui.js'
import { chatRoutes } from '../protocols/chat.js'
import { mcpRoutes } from '../protocols/mcp/routes.js'
import type { Services } from '../services.js'
import { artifactRoutes } from './artifacts.js'
import { authRoutes } from './auth.js'
import { branchRoutes } from './branches.js'
import { callRoutes } from './calls.js'
import { catalogueRoutes } from './catalogue.js'
import { connectionRoutes } from './connections.js'
import { historyRoutes } from './history.js'
import { infoRoutes } from './info.js'
import { keyRoutes } from './keys.js'
import { memoryRoutes } from './memory.js'
import { messageRoutes } from './messages.js'
import { promptRoutes } from './prompts.js'
import { roleRoutes } from './roles.js'
import { sessionRoutes } from './sessions.js'
import { statsRoutes } from './stats.js'
import { taskRoutes } from './tasks.js'
import { threadRoutes } from './threads.js'
import { toolRoutes } from './tools.js'
import { userRoutes } from './users.js'
import { webhookRoutes } from './webhooks.js'

/** Anyone may ask for it, so each server makes it only once. */
const documents = new WeakMap<Services, object>()

const documentRoute = route({
  method: 'get',
  path: '/api/openapi.json',
  summary: 'This document',
  access: 'public',
  replies: [[200, AnyObject]],
  handle({ services }): object {
    const { basePath, allow } = services.settings
    const document = documents.get(services) ?? documentOf(ROUTES, services.publicUrl ?? basePath ?? '/', allow)
    documents.set(services, document)
    return document
  },
})

export const ROUTES: readonly Route[] = [
  documentRoute,
  ...infoRoutes,
  ...authRoutes,
  ...userRoutes,
  ...keyRoutes,
  ...connectionRoutes,
  ...roleRoutes,
  ...sessionRoutes,
  ...messageRoutes,
  ...branchRoutes,
  ...historyRoutes,
  ...threadRoutes,
  ...callRoutes,
  ...toolRoutes,
  ...catalogueRoutes,
  ...promptRoutes,
  ...taskRoutes,
  ...artifactRoutes,
  ...memoryRoutes,
  ...statsRoutes,
  ...webhookRoutes,
  ...agUiRoutes,
  ...chatRoutes,
  ...mcpRoutes,
]
