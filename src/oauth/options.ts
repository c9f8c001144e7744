import type { Awaitable, RunContext } from '../core/context.js'
import { ToolyardError } from '../core/errors.js'
import { isRecord } from '../core/json.js'
import { checkOptions, is, type Rule, type Rules } from '../support/options.js'

/** How to get tokens for one server. What is left out is discovered. */
export interface OAuthOptions {
  /** With `client_credentials`, the application has one token for every caller, and nobody signs in. */
  readonly grant?: 'authorization_code' | 'client_credentials'
  /** Left out, a client is registered. */
  readonly clientId?: string
  readonly clientSecret?: string
  /** For `client_credentials`, in place of a secret: a PKCS #8 key that signs the client's assertions. */
  readonly privateKey?: { readonly pem: string; readonly algorithm: string }
  /** Your client's metadata document, for authorisation servers that take its address as a client id. */
  readonly clientMetadataUrl?: string
  /** Asked for in every sign-in, beside the scopes that the call needs. */
  readonly scopes?: readonly string[]
  /** The authorisation server, in place of the one that the resource names. */
  readonly issuer?: string
  /** The endpoints of an authorisation server that publishes no metadata. */
  readonly authorizationUrl?: string
  readonly tokenUrl?: string
}

/** The same for everyone, or chosen for each caller. */
export type CallerHeaders =
  Readonly<Record<string, string>> | ((context: RunContext) => Awaitable<Readonly<Record<string, string>>>)

export const ADDRESS: Rule = {
  expected: 'an http(s) address',
  test: (value) => typeof value === 'string' && /^https?:\/\//i.test(value) && URL.canParse(value),
}

const FIXED_HEADERS: Rule = {
  expected: 'an object whose values are strings of one line',
  test: (value) =>
    isRecord(value) && Object.values(value).every((text) => typeof text === 'string' && !/[\r\n]/.test(text.trim())),
}

export const HEADERS = is.either(FIXED_HEADERS, is.function)
export const OAUTH = is.either(is.flag, is.record)

export const OAUTH_RULES: Rules<OAuthOptions> = {
  grant: is.oneOf('authorization_code', 'client_credentials'),
  clientId: is.text,
  clientSecret: is.text,
  privateKey: is.fields({ pem: is.text, algorithm: is.id }),
  clientMetadataUrl: ADDRESS,
  scopes: is.listOf(is.id),
  issuer: ADDRESS,
  authorizationUrl: ADDRESS,
  tokenUrl: ADDRESS,
}

export function checkOAuth(options: boolean | OAuthOptions | undefined): void {
  if (typeof options !== 'object') return
  checkOptions(options, OAUTH_RULES, { prefix: 'oauth.' })
  const { grant, clientId, clientSecret, privateKey, authorizationUrl, tokenUrl } = options
  const isApplication = grant === 'client_credentials'
  const problem =
    (isApplication && !(clientSecret || privateKey) && 'oauth.grant needs a clientSecret or a privateKey.') ||
    (privateKey && !isApplication && "oauth.privateKey needs the grant 'client_credentials'.") ||
    ((clientSecret || privateKey) && !clientId && 'oauth.clientId is missing.') ||
    (authorizationUrl && !tokenUrl && 'oauth.tokenUrl is missing.')
  if (problem) throw new ToolyardError('invalid-option', problem)
}

export async function headersFor(
  headers: CallerHeaders | undefined,
  { threadId, runId, owner, permissions, metadata, state }: RunContext,
): Promise<Readonly<Record<string, string>>> {
  if (typeof headers !== 'function') return headers ?? {}
  const chosen = await headers({ threadId, runId, owner, permissions, metadata, state })
  if (FIXED_HEADERS.test(chosen)) return chosen
  throw new ToolyardError('invalid-option', `The headers function must return ${FIXED_HEADERS.expected}.`)
}
