import { randomUUID } from 'node:crypto'
import {
  createMcpHandler,
  isLegacyRequest,
  isSpecType,
  type McpHttpHandler,
  WebStandardStreamableHTTPServerTransport as Transport,
} from '@modelcontextprotocol/server'
import { LRUCache } from 'lru-cache'
import { notFound } from '../../../http/problem.js'
import type { Caller } from '../../config.js'
import type { Services } from '../../services.js'
import { authInfoOf, mcpServer } from './server.js'

const CONNECTIONS_PER_USER = 100
const CONNECTED_USERS = 1000

/**
 * Revision 2026-07-28 needs no state. Earlier ones elicit and cancel within a connection, so those are kept in
 * memory. A client whose connection was dropped for a newer one gets a 404, which tells it to connect again.
 */
export class Endpoint {
  readonly #services: Services
  readonly #modern: McpHttpHandler
  readonly #connections = new LRUCache<string, LRUCache<string, Transport>>({ max: CONNECTED_USERS })

  constructor(services: Services) {
    this.#services = services
    const onerror = (err: Error): void => services.log.debug({ err }, 'an MCP request was refused')
    this.#modern = createMcpHandler(() => mcpServer(services), { legacy: 'reject', onerror })
  }

  async serve(request: Request, caller: Caller, parsedBody?: unknown): Promise<Response> {
    const options = { parsedBody, authInfo: authInfoOf(caller) }
    if (!(await isLegacyRequest(request, parsedBody))) return this.#modern.fetch(request, options)
    const id = request.headers.get('mcp-session-id')
    const transport = id === null ? await this.#connect(caller) : this.#connectionsOf(caller).get(id)
    if (!transport) throw notFound('MCP session')
    const response = await transport.handleRequest(request, options)
    // A cancelled request gets no response, so nothing else would end its stream.
    const cancelled = isSpecType.CancelledNotification(parsedBody) ? parsedBody.params.requestId : undefined
    if (cancelled !== undefined) transport.closeSSEStream(cancelled)
    return response
  }

  async #connect(caller: Caller): Promise<Transport> {
    const transport: Transport = new Transport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void this.#connectionsOf(caller).set(id, transport),
      onsessionclosed: (id) => void this.#connectionsOf(caller).delete(id),
    })
    await mcpServer(this.#services).connect(transport)
    return transport
  }

  #connectionsOf({ id }: Caller): LRUCache<string, Transport> {
    const connections = this.#connections.get(id) ?? new LRUCache<string, Transport>({ max: CONNECTIONS_PER_USER })
    this.#connections.set(id, connections)
    return connections
  }
}
