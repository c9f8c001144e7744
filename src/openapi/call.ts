// Runs one call of an operation, and says what came of it.

import { parse as parseDisposition } from 'content-disposition'
import { isStoreFault, messageOf, ToolyardError } from '../core/errors.js'
import type { Effect } from '../core/events/call.js'
import { parseJson } from '../core/exact-json.js'
import type { JsonObject } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { type ToolContext, ToolResult } from '../core/tool.js'
import { type Authorizer, authorizationFailure } from '../oauth/authorizer.js'
import { headersFor } from '../oauth/options.js'
import { mediaTypeOf, textIn } from '../support/media-types.js'
import { credentialsIn, hideSecrets } from '../support/secrets.js'
import { decodeText } from '../support/text-files.js'
import { shortened } from './document.js'
import { type HttpReply, type HttpRequest, NotSent, send } from './http.js'
import { JSON_TYPE, type Operation } from './operations.js'
import type { OpenapiOptions } from './options.js'
import { requestOf } from './request.js'
import type { Security } from './security.js'
import { percentEncode } from './styles.js'

const REPLY_BYTES = 16 * 1024 * 1024
const WORTH_A_RETRY = [408, 429, 502, 503, 504]

export interface Endpoint {
  readonly operation: Operation
  readonly options: OpenapiOptions
  readonly effect: Effect
  readonly security?: Security
}

export function callOperation(endpoint: Endpoint, input: JsonObject, context: ToolContext): Promise<unknown> {
  const authorizer = endpoint.security?.authorizerOf(context)
  const run = () => attempt(endpoint, input, context, authorizer)
  return authorizer?.call(context, run) ?? run()
}

/** A failure that may pass is thrown, so that the runtime retries the call, unless it is a write that may have run. */
async function attempt(
  endpoint: Endpoint,
  input: JsonObject,
  context: ToolContext,
  authorizer?: Authorizer,
): Promise<unknown> {
  const { operation, options, effect, security } = endpoint
  let request: HttpRequest
  let secrets: string[]
  try {
    request = await requestOf(operation, input, context)
    secrets = addCredentials(request, await headersFor(options.headers, context), options.query)
  } catch (error) {
    if (isStoreFault(error)) throw error
    return new ToolResult({ error: `The request was not sent: ${messageOf(error)}.` })
  }

  function sendWith(token?: string): Promise<HttpReply> {
    if (token) request.headers.set('authorization', `Bearer ${token}`)
    if (token) secrets.push(token)
    return send(request, REPLY_BYTES, context.abortSignal)
  }
  const isRefusal = ({ url, isSeeOther }: HttpReply): boolean => url.origin === request.url.origin && !isSeeOther

  let reply: HttpReply
  try {
    reply = await (authorizer?.request({ send: sendWith, isRefusal, scopes: security?.scopes }) ?? sendWith())
  } catch (fault) {
    if (authorizationFailure(fault)) throw fault
    context.abortSignal.throwIfAborted()
    const error = hideSecrets(`The request to ${request.url.origin} failed: ${messageOf(fault)}.`, secrets)
    const isTooLarge = fault instanceof ToolyardError
    if (fault instanceof NotSent || (effect !== 'write' && !isTooLarge)) throw new Error(error)
    return new ToolResult({ error, mayHaveRun: true })
  }

  const { status } = reply
  if (status >= 200 && status < 300) return outputOf(reply, request.method, secrets)
  const error = shortened(hideSecrets(describe(reply), secrets), LIMITS.errorSize)
  if (effect !== 'write' && WORTH_A_RETRY.includes(status)) throw new Error(error)
  // Many servers answer a write that they have carried out with 302.
  const mayHaveRun = status >= 500 || [302, 303, 408].includes(status) || reply.isSeeOther
  return new ToolResult({ error, mayHaveRun: mayHaveRun && effect === 'write' })
}

/** The one place where a request gets its credentials. Returns the texts to hide, should a reply repeat them. */
function addCredentials(
  { url, headers }: HttpRequest,
  own: Readonly<Record<string, string>>,
  query: OpenapiOptions['query'],
): string[] {
  for (const [name, value] of Object.entries(own)) {
    const cookies = name.toLowerCase() === 'cookie' && headers.get('cookie')
    headers.set(name, cookies ? `${value.trim()}; ${cookies}` : value)
  }
  for (const [name, value] of Object.entries(query ?? {})) {
    const key = `${percentEncode(name)}=`
    const others = url.search.slice(1).split('&')
    url.search = [...others.filter((pair) => pair && !pair.startsWith(key)), key + percentEncode(value)].join('&')
  }
  return credentialsIn([own, query], 'settings')
}

function outputOf(reply: HttpReply, method: string, secrets: readonly string[]): unknown {
  const { status, headers, body } = reply
  if (method === 'HEAD') {
    const shown = [...headers].filter(([name]) => name !== 'set-cookie')
    return hideSecrets({ status, headers: Object.fromEntries(shown) }, secrets)
  }
  const location = headers.get('location')
  if (body.length === 0) return hideSecrets({ status, ...(location && { location }) }, secrets)
  const label = headers.get('content-type') ?? ''
  if (!label || JSON_TYPE.test(label)) {
    try {
      return hideSecrets(parseJson(decodeText(body, label)), secrets)
    } catch {
      // What only claims to be JSON is read like any other body.
    }
  }
  const name = fileNameOf(reply)
  const type = mediaTypeOf(body, label, name)
  const text = textIn(body, type)
  // The runtime stores a file with the call, and cuts a long text.
  return new File([text === undefined ? (body as Uint8Array<ArrayBuffer>) : hideSecrets(text, secrets)], name, {
    type: text === undefined ? type : 'text/plain',
  })
}

function fileNameOf({ headers, url }: HttpReply): string {
  const { filename } = parseDisposition(headers.get('content-disposition') ?? 'inline').parameters
  return (filename ?? url.pathname).split(/[/\\]/).at(-1) || 'download'
}

function describe({ status, headers, body }: HttpReply): string {
  const notes = ['retry-after', 'location'].flatMap((name) =>
    headers.has(name) ? `${name}: ${headers.get(name)}` : [],
  )
  const text = textIn(body, mediaTypeOf(body, headers.get('content-type') ?? ''))
  return [`The API answered with HTTP ${status}.`, ...notes, text].filter(Boolean).join('\n')
}
