import { unescape as decode } from 'node:querystring'
import {
  type FetchLike,
  InsufficientScopeError,
  isJSONRPCRequest,
  ProtocolError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client'
import { type Dispatcher, fetch, type RequestInit } from 'undici'
import { type Authorizer, authorizationFailure } from '../oauth/authorizer.js'
import { dispatcherFor } from './dispatcher.js'
import { keepDigitsIn } from './numbers.js'
import type { HttpServer } from './options.js'

const CLOSE_TIMEOUT_MS = 1000
const STREAM_ENDED = { code: -32_000, message: 'the connection was lost', data: Symbol('stream ended') }
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/

/** Streamable HTTP. Its sockets do not keep the process alive; the timer of an open request does. */
export class HttpTransport extends StreamableHTTPClientTransport {
  readonly #dispatcher: Dispatcher

  constructor(server: HttpServer) {
    const { url, headers } = withBasicAuth(server)
    const dispatcher = dispatcherFor(url)
    super(url, {
      requestInit: { headers },
      fetch: withToken(server.authorizer, fetchOn(dispatcher)),
      reconnectionScheduler(reconnect, delayMs) {
        const timer = setTimeout(reconnect, delayMs).unref()
        return () => clearTimeout(timer)
      },
    })
    this.#dispatcher = dispatcher
  }

  /** Fails a request as soon as its stream ends. The SDK would wait until the request timed out. */
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message) || !/^(tools|tasks)\//.test(message.method)) return super.send(message, options)
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error: STREAM_ENDED })
    return super.send(message, { ...options, onRequestStreamEnd })
  }

  override async close(): Promise<void> {
    const timer = setTimeout(() => this.#dispatcher.destroy(), CLOSE_TIMEOUT_MS)
    await this.terminateSession().catch(() => {})
    clearTimeout(timer)
    await super.close()
    await this.#dispatcher.destroy()
  }

  /** Whether the server rejected the request, without running it, because the session has expired. */
  hasExpired(error: unknown): boolean {
    if (!this.sessionId || !(error instanceof SdkHttpError)) return false
    // The protocol says 404, but many servers say 400.
    return error.status === 404 || (error.status === 400 && /session|not initialized/i.test(error.message))
  }
}

/** The HTTP+SSE transport of revision 2024-11-05. One stream carries all answers, and the session ends with it. */
export class SseTransport extends SSEClientTransport {
  readonly #dispatcher: Dispatcher
  #unauthorized: unknown

  constructor(server: HttpServer) {
    const { url, headers } = withBasicAuth(server)
    const dispatcher = dispatcherFor(url)
    const send = withToken(server.authorizer, fetchOn(dispatcher))
    super(url, {
      requestInit: { headers },
      fetch: async (target, init) => {
        const response = await send(target, init).catch((error: unknown) => {
          this.#unauthorized = authorizationFailure(error)
          throw error
        })
        const { status } = response
        if (init?.method !== 'POST' || status < 400) return response
        // The SDK's own error has no status, which tells whether a call may have run.
        throw new SdkHttpError(SdkErrorCode.ClientHttpNotImplemented, await response.text(), { status })
      },
    })
    this.#dispatcher = dispatcher
    // The SDK would open another stream, whose session nobody has initialised. It sets that timer after this event.
    this.onerror = (error) => {
      if (error instanceof SseError) queueMicrotask(() => void this.close())
    }
  }

  /** The SDK keeps only the message of an error that stopped the stream from opening. */
  override start(): Promise<void> {
    return super.start().catch((error: unknown) => Promise.reject(this.#unauthorized ?? error))
  }

  override async close(): Promise<void> {
    await super.close()
    await this.#dispatcher.destroy()
  }

  hasExpired(error: unknown): boolean {
    return error instanceof SdkHttpError && error.status === 404
  }
}

/** Whether a server refused to start a session in the way that an HTTP+SSE server does. */
export function mayNeedSse(error: unknown): boolean {
  return error instanceof SdkHttpError && [400, 404, 405].includes(error.status)
}

/** Whether the server itself gave this error as its answer. */
export function isServerError(error: unknown): error is ProtocolError {
  return error instanceof ProtocolError && error.data !== STREAM_ENDED.data
}

/** Whether it is certain that the request was not acted on. */
export function wasRejected(error: unknown): boolean {
  if (error instanceof InsufficientScopeError) return true
  if (error instanceof SdkHttpError) return error.status < 500 && error.status !== 408
  return NEVER_CONNECTED.test((error as { cause?: { code?: string } } | undefined)?.cause?.code ?? '')
}

function fetchOn(dispatcher: Dispatcher): FetchLike {
  return async (target, init) =>
    keepDigitsIn((await fetch(target, { ...(init as RequestInit), dispatcher })) as Response)
}

function withToken(authorizer: Authorizer | undefined, plain: FetchLike): FetchLike {
  if (!authorizer) return plain
  return (target, init) =>
    authorizer.request({
      isRefusal: () => true,
      async send(token) {
        const headers = new Headers(init?.headers)
        if (token) headers.set('authorization', `Bearer ${token}`)
        const response = await plain(target, { ...init, headers })
        // A refusal may never be read, and would hold its socket.
        return [401, 403].includes(response.status) ? new Response(await response.text(), response) : response
      },
    })
}

/** `fetch` refuses an address that holds a password. */
function withBasicAuth(server: HttpServer): { url: URL; headers: Headers } {
  const url = new URL(server.url)
  const headers = new Headers(typeof server.headers === 'object' ? server.headers : {})
  if ((url.username || url.password) && !headers.has('authorization')) {
    headers.set('authorization', `Basic ${Buffer.from(decode(`${url.username}:${url.password}`)).toString('base64')}`)
  }
  return { url: Object.assign(url, { username: '', password: '' }), headers }
}
