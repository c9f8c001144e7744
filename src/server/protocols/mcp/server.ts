import {
  type AuthInfo,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from '@modelcontextprotocol/server'
import type { JsonObject } from '../../../core/json.js'
import { LIMITS } from '../../../core/limits.js'
import { problemOf } from '../../../http/problem.js'
import { clip } from '../../../schema/issues.js'
import { ownManifest } from '../../../support/package.js'
import type { Caller } from '../../config.js'
import type { Services } from '../../services.js'
import { callTool } from './call.js'
import { toolsFor } from './listing.js'

const { version } = ownManifest()

/** The caller travels with each request, so a connection never outlives a change of permissions. */
export const authInfoOf = (caller: Caller): AuthInfo => ({
  token: '',
  clientId: caller.id,
  scopes: [],
  extra: { caller },
})
const callerOf = ({ http }: ServerContext): Caller => http?.authInfo?.extra?.caller as Caller

export function mcpServer(services: Services): Server {
  const server = new Server({ name: 'toolyard', version }, { capabilities: { tools: {}, logging: {} } })

  /** As on every route, details of store errors and bugs go to the log and not to the client. */
  function refuse(err: unknown): never {
    const { status, code, message, extras } = problemOf(err)
    if (status >= 500) services.log.error({ err }, 'an MCP request failed')
    const kind = status === 422 ? ProtocolErrorCode.InvalidParams : ProtocolErrorCode.InternalError
    throw new ProtocolError(kind, message, { code, errors: extras.errors })
  }

  server.setRequestHandler('tools/list', async (_, context) => ({
    tools: await toolsFor(services, callerOf(context)).catch(refuse),
  }))
  server.setRequestHandler('tools/call', async ({ params: { name, arguments: input = {} } }, context) => {
    const caller = callerOf(context)
    const tools = await toolsFor(services, caller).catch(refuse)
    if (!tools.some((tool) => tool.name === name))
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `There is no tool named "${clip(name, LIMITS.idLength)}".`,
      )
    const capabilities = server.getClientCapabilities()
    return callTool({ services, caller, name, input: input as JsonObject, context, capabilities }).catch(refuse)
  })
  return server
}
