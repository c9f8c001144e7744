// Requests to model servers. No redirect is followed, no compression is asked for, and only connecting is timed.

import type { Agent, ClientRequest } from 'node:http'
import type { Readable } from 'node:stream'
import { type Proxies, proxyDispatcher, proxyFor } from '../support/proxies.js'
import type { ResponseHeaders } from './failures.js'

export interface HttpRequest {
  readonly url: URL
  readonly method: string
  readonly headers: Readonly<Record<string, string>>
  readonly body?: string | Uint8Array
}

export interface HttpResponse {
  readonly statusCode: number
  readonly headers: ResponseHeaders
  readonly body: Readable
}

export interface SentRequest {
  readonly response: Promise<HttpResponse>
  /** Closes the connection, unless the response has ended. */
  abort(): void
}

const CONNECT_TIMEOUT_MS = 30_000

/** Many servers close an idle connection after five seconds. Closing it first keeps a request from meeting that. */
const POOL = { keepAlive: true, timeout: 4000, maxFreeSockets: Infinity }

/** One pool for each protocol serves all models. Idle sockets do not keep the process alive, so nothing closes it. */
const agents: Record<string, Agent> = {}

export function send(request: HttpRequest, proxies: Proxies): SentRequest {
  const proxy = proxyFor(request.url, proxies)
  return proxy ? sendByProxy(request, proxy) : sendDirectly(request)
}

/** The signal aborts the request until its response has been read. */
export async function sendUntil(signal: AbortSignal, request: HttpRequest, proxies: Proxies): Promise<HttpResponse> {
  signal.throwIfAborted()
  const { response, abort } = send(request, proxies)
  const release = (): void => signal.removeEventListener('abort', abort)
  signal.addEventListener('abort', abort)
  response.then(({ body }) => body.once('close', release), release)
  return response
}

function sendDirectly({ url, method, headers, body }: HttpRequest): SentRequest {
  const { protocol, hostname, port, pathname, search } = url
  // An `import` would evaluate the module's lazy exports, and one of them loads all of Node's `fetch`.
  const http = process.getBuiltinModule(
    protocol === 'https:' ? 'node:https' : 'node:http',
  ) as typeof import('node:http')
  agents[protocol] ??= new http.Agent(POOL)
  const host = hostname.startsWith('[') ? hostname.slice(1, -1) : hostname
  const request = http.request({ agent: agents[protocol], host, port, path: pathname + search, method, headers })
  if (!request.reusedSocket) limitConnecting(request, url)
  const response = new Promise<HttpResponse>((resolve, reject) => {
    request.on('error', reject)
    request.on('response', (body) => resolve({ statusCode: body.statusCode as number, headers: body.headers, body }))
    // Without a listener, Node drops the connection and reports nothing.
    request.on('upgrade', (body, socket) => {
      socket.destroy()
      reject(new Error(`the server answered with HTTP ${body.statusCode}, to switch protocols`))
    })
  })
  request.end(body)
  // Given an error, `destroy` can throw it as an uncaught exception when the response is whole but not yet read.
  return { response, abort: () => request.destroy() }
}

function limitConnecting(request: ClientRequest, { protocol, host }: URL): void {
  const timer = setTimeout(() => {
    const message = `${host} did not accept a connection within ${CONNECT_TIMEOUT_MS} ms`
    request.destroy(Object.assign(new Error(message), { code: 'ETIMEDOUT' }))
  }, CONNECT_TIMEOUT_MS)
  const stop = (): void => clearTimeout(timer)
  request.on('socket', (socket) => socket.once(protocol === 'https:' ? 'secureConnect' : 'connect', stop))
  request.on('close', stop)
}

function sendByProxy({ url, ...request }: HttpRequest, proxy: string): SentRequest {
  const controller = new AbortController()
  const response = proxyDispatcher(proxy, CONNECT_TIMEOUT_MS).then((dispatcher) =>
    dispatcher.request({
      ...request,
      origin: url.origin,
      path: url.pathname + url.search,
      signal: controller.signal,
      // undici's own limits would cut a slow model at 300 s.
      headersTimeout: 0,
      bodyTimeout: 0,
    }),
  )
  return { response, abort: () => controller.abort() }
}
