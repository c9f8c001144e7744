import type { Issue } from '../core/errors.js'
import { backoffMs } from '../core/retry.js'
import { jsonFormOf } from '../support/to-json.js'

const RETRIES = 5
const FIRST_PAUSE_MS = 250
const LONGEST_PAUSE_MS = 10_000

export interface Connection {
  /** Where the server is. In a page that it serves, this can be left out. */
  readonly baseURL?: string | undefined
  /** Left out, the browser sends its login cookie. */
  readonly apiKey?: string | undefined
  readonly headers?: Readonly<Record<string, string>> | (() => Record<string, string> | Promise<Record<string, string>>)
  readonly fetch?: (url: string, init: RequestInit) => Promise<Response>
}

export interface RequestOptions {
  readonly query?: object
  /** Sent as JSON, unless it is a `Blob` or bytes. */
  readonly body?: unknown
  readonly headers?: Readonly<Record<string, string>>
  readonly signal?: AbortSignal
  /** It is safe to send again if the connection fails. A GET is by default. */
  readonly repeatable?: boolean
  /** @internal It is also sent again after a 429. */
  readonly retryOnRateLimit?: boolean
}

/** What the server refused, or status 0 if it could not be reached. */
export class ApiError extends Error {
  override readonly name = 'ApiError'

  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    /** What is wrong, field by field. */
    readonly issues: readonly Issue[] = [],
    readonly retryAfterMs?: number,
    options?: ErrorOptions,
  ) {
    super(message, options)
  }
}

export function isOutage(error: unknown): error is ApiError {
  return error instanceof ApiError && (error.status === 0 || error.status > 501)
}

/** A wrong `baseURL` often leads to some page that answers 200. */
export function invalidReply({ status }: Response): ApiError {
  return new ApiError(status, 'invalid-reply', 'The reply is not from a Toolyard server. Check baseURL.')
}

/** One try. It resolves only to a response that succeeded. */
export async function send(
  connection: Connection,
  method: string,
  path: string,
  options: RequestOptions,
): Promise<Response> {
  const { baseURL = '', apiKey, headers, fetch: fetcher = fetch } = connection
  const { body, signal } = options
  const pairs = Object.entries(options.query ?? {}).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, `${value}`] as [string, string]],
  )
  const url = `${baseURL.replace(/\/+$/, '')}${path}${pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : ''}`
  if (!connection.fetch && !('location' in globalThis) && !/^https?:\/\//i.test(url))
    throw new TypeError('Outside a page, baseURL must begin with http:// or https://.')
  // A URL resolves such a segment away, however it is escaped, so the request would go to another route.
  if (/\/\.\.?(\/|$)/.test(path)) throw new TypeError(`An id cannot be "." or "..", as it is in ${path}.`)
  const isBytes = body instanceof Blob || body instanceof ArrayBuffer || ArrayBuffer.isView(body)
  const isJson = body !== undefined && !isBytes
  const init = {
    method,
    signal,
    body: isJson ? JSON.stringify(jsonFormOf(body, 'The body')) : (body as Blob | undefined),
    headers: {
      ...(isJson && { 'content-type': 'application/json' }),
      ...(apiKey && { authorization: `Bearer ${apiKey}` }),
      ...(typeof headers === 'function' ? await headers() : headers),
      ...options.headers,
    },
  }
  // This throws for an invalid header value. The same error from `fetch` would look like an outage.
  new Headers(init.headers)
  const response = await orUnreachable(fetcher(url, init), signal)
  if (response.ok) return response
  const problem = (await response.json().catch(() => undefined)) as
    | { code?: string; detail?: string; errors?: Issue[] }
    | undefined
  const { status } = response
  const retryAfterMs = 1000 * Number(response.headers.get('retry-after')) || undefined
  throw new ApiError(
    status,
    problem?.code ?? 'http',
    problem?.detail ?? `The server answered ${status}.`,
    problem?.errors,
    retryAfterMs,
  )
}

export async function request<Reply>(
  connection: Connection,
  method: string,
  path: string,
  options: RequestOptions = {},
): Promise<Reply> {
  const { signal, retryOnRateLimit, repeatable = method === 'GET' } = options
  for (let failures = 0; ; failures++) {
    try {
      return (await jsonOf(await send(connection, method, path, options), signal)) as Reply
    } catch (error) {
      if (!(error instanceof ApiError) || failures === RETRIES) throw error
      if (!(error.status === 429 ? retryOnRateLimit : repeatable && isOutage(error))) throw error
      await pause(failures, error.retryAfterMs, signal)
    }
  }
}

async function jsonOf(response: Response, signal: AbortSignal | undefined): Promise<unknown> {
  const text = await orUnreachable(response.text(), signal)
  try {
    return text ? JSON.parse(text) : undefined
  } catch {
    throw invalidReply(response)
  }
}

export async function orUnreachable<Value>(work: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  try {
    return await work
  } catch (cause) {
    signal?.throwIfAborted()
    throw new ApiError(0, 'unreachable', 'The server cannot be reached.', [], undefined, { cause })
  }
}

/** Waits for the server's `Retry-After`, or else with exponential backoff and jitter. An abort ends the wait early. */
export function pause(failures: number, askedMs: number | undefined, signal: AbortSignal | undefined): Promise<void> {
  const ms = askedMs ?? backoffMs(failures, Math.random(), FIRST_PAUSE_MS, LONGEST_PAUSE_MS)
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer)
      signal?.removeEventListener('abort', end)
      resolve()
    }
    const timer = setTimeout(end, signal?.aborted ? 0 : ms)
    signal?.addEventListener('abort', end)
  })
}

/** `randomUUID` is missing from pages that are not served over https. */
export function randomId(): string {
  return [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join('')
}

/** Builds a path in which each value is one segment, whatever it holds. */
export function api(parts: TemplateStringsArray, ...values: readonly string[]): string {
  return `/api/${String.raw(parts, ...values.map(encodeURIComponent))}`
}
