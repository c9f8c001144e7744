import type { Awaitable, ToolsetContext } from '../core/context.js'
import { isRecord } from '../core/json.js'
import type { Tool } from '../core/tool.js'
import { type CallerHeaders, HEADERS, OAUTH, type OAuthOptions } from '../oauth/options.js'
import { is, type Rule, type Rules } from '../support/options.js'

/** An operation as a `filter` sees it. */
export interface OpenapiOperation {
  /** Its `operationId`, or a name made of its method and path. */
  readonly name: string
  /** In upper case. */
  readonly method: string
  readonly path: string
  readonly description?: string
  readonly tags: readonly string[]
  readonly deprecated: boolean
}

export interface OpenapiOptions {
  /** Names the API in errors and warnings. */
  readonly name?: string
  /** Where requests go, in place of every server that the document names. */
  readonly baseURL?: string | URL
  /** Values for the variables in the server's address, in place of their defaults. */
  readonly serverVariables?: Readonly<Record<string, string>>
  /** Sent with every request, and never shown to the model. */
  readonly headers?: CallerHeaders
  /** Gets tokens by OAuth. The endpoints and each operation's scopes are read from the document. */
  readonly oauth?: boolean | OAuthOptions
  /** Query parameters that are sent with every request, and never shown to the model. */
  readonly query?: Readonly<Record<string, string>>
  /** The header that gets a write's idempotency key, for an API whose document does not declare it. */
  readonly idempotencyHeader?: string
  /** Which operations to offer, by their own names. */
  readonly filter?: readonly string[] | ((operation: OpenapiOperation, context: ToolsetContext) => Awaitable<boolean>)
  /** Operations that are never offered, whatever the filter says. */
  readonly disabledTools?: readonly string[]
  /** Added to the start of each tool's name, with no separator. */
  readonly prefix?: string
  /** Settings for single tools, by the operations' own names. */
  readonly tools?: Readonly<Record<string, Partial<Omit<Tool, 'execute' | 'resume' | 'inputSchema' | 'outputSchema'>>>>
  /** The folders and URLs under which a `$ref` may be followed. By default none is followed out of the document. */
  readonly allowReferences?: readonly (string | URL)[]
  /** While the document cannot be loaded, runs go on without it. */
  readonly optional?: boolean
  /** How long a call may take. */
  readonly timeoutMs?: number
}

const recordOf = (expected: string, test: Rule['test']): Rule => ({
  expected: `an object whose values are ${expected}`,
  test: (value) => isRecord(value) && Object.values(value).every(test),
})

export const LOCATION = is.either(is.text, { expected: 'a URL', test: (value) => value instanceof URL })

export const OPTION_RULES: Rules<OpenapiOptions> = {
  name: is.id,
  baseURL: { expected: 'an http(s) address', test: (value) => isHttp(URL.parse(`${value}`)) },
  serverVariables: recordOf('strings', is.text.test),
  headers: HEADERS,
  oauth: OAUTH,
  query: recordOf('strings', is.text.test),
  idempotencyHeader: is.id,
  filter: is.either(is.listOf(is.text), is.function),
  disabledTools: is.listOf(is.text),
  prefix: is.text,
  tools: recordOf('objects', isRecord),
  allowReferences: is.listOf(LOCATION),
  optional: is.flag,
  timeoutMs: is.duration,
}

export function isHttp(url: URL | null | undefined): url is URL {
  return url?.protocol === 'http:' || url?.protocol === 'https:'
}
