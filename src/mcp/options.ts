import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { Awaitable, ToolsetContext } from '../core/context.js'
import { ToolyardError } from '../core/errors.js'
import { isRecord } from '../core/json.js'
import type { Tool } from '../core/tool.js'
import type { Authorizer } from '../oauth/authorizer.js'
import { type CallerHeaders, checkOAuth, HEADERS, OAUTH, type OAuthOptions } from '../oauth/options.js'
import { LONGEST_TIMER_MS } from '../support/clock.js'
import { checkOptions, is, type Rule, type Rules } from '../support/options.js'

export interface StdioServer {
  readonly command: string
  readonly args?: readonly string[]
  /** Added to the few variables that every program needs, such as `PATH`. Nothing else is inherited. */
  readonly env?: Readonly<Record<string, string | undefined>>
  readonly cwd?: string
}

export interface HttpServer {
  readonly url: string | URL
  /** `sse` is the old HTTP+SSE transport. Left out, it is tried when the server refuses Streamable HTTP. */
  readonly type?: 'sse'
  readonly headers?: CallerHeaders
  /** Left out, users sign in if the agent has the `oauth` option and no `Authorization` header is given. */
  readonly oauth?: boolean | OAuthOptions
  /** @internal Gives the requests of one session their token. */
  readonly authorizer?: Authorizer
}

export type McpServer = StdioServer | HttpServer

/** A tool as its server describes it. */
export interface McpToolInfo {
  readonly name: string
  readonly description?: string
  readonly annotations?: { readonly readOnlyHint?: boolean; readonly idempotentHint?: boolean }
}

export interface McpOptions {
  /** Names the server in errors, warnings and questions. */
  readonly name?: string
  /** Which tools to offer, by the server's own names. */
  readonly filter?: readonly string[] | ((tool: McpToolInfo, context: ToolsetContext) => Awaitable<boolean>)
  /** Tools that are never offered, whatever the filter says. */
  readonly disabledTools?: readonly string[]
  /** Added to the start of each tool's name, with no separator. */
  readonly prefix?: string
  /** While the server cannot be reached, runs go on without it. */
  readonly optional?: boolean
  /** How long to wait before connecting again to an optional server that failed. */
  readonly retryAfterMs?: number
  /** Take each tool's `effect` from the server's hints. */
  readonly trustAnnotations?: boolean
  /** Settings for single tools, by the server's own names. */
  readonly tools?: Readonly<Record<string, Partial<Omit<Tool, 'execute' | 'resume' | 'inputSchema' | 'outputSchema'>>>>
  /** False tells the server that nobody is there to answer questions. */
  readonly elicitation?: boolean
  /** The folders that the server is told to work in, as paths or `file:` URLs. */
  readonly roots?: readonly (string | URL)[]
  /** The time limit for connecting. Listing the tools has the same limit. */
  readonly connectTimeoutMs?: number
  /** How long a call may go without a result or progress. */
  readonly idleTimeoutMs?: number
  /** How long a call may take, whatever its progress. */
  readonly timeoutMs?: number
}

const DEFAULTS = {
  prefix: '',
  elicitation: true,
  retryAfterMs: 30_000,
  connectTimeoutMs: 45_000,
  idleTimeoutMs: 120_000,
  timeoutMs: 30 * 60_000,
}

export type Settings = McpOptions & Readonly<typeof DEFAULTS>

const delay: Rule = {
  expected: `a number of milliseconds from 1 to ${LONGEST_TIMER_MS}`,
  test: (value) => typeof value === 'number' && value >= 1 && value <= LONGEST_TIMER_MS,
}
const recordOf = (expected: string, test: Rule['test']): Rule => ({
  expected: `an object whose values are ${expected}`,
  test: (value) => isRecord(value) && Object.values(value).every(test),
})

export const STDIO_RULES: Rules<StdioServer> = {
  command: {
    expected: 'the name or path of a program',
    test: (value) => typeof value === 'string' && /\S/.test(value),
  },
  args: is.listOf(is.text),
  env: recordOf('strings', (value) => value === undefined || is.text.test(value)),
  cwd: is.text,
}

export const HTTP_RULES: Rules<Omit<HttpServer, 'authorizer'>> = {
  url: {
    expected: 'an http(s) address',
    test: (value) => /^\s*https?:\/\//i.test(`${value}`) && URL.canParse(`${value}`),
  },
  type: is.oneOf('sse'),
  headers: HEADERS,
  oauth: OAUTH,
}

export const OPTION_RULES: Rules<McpOptions> = {
  name: is.id,
  filter: is.either(is.listOf(is.text), is.function),
  disabledTools: is.listOf(is.text),
  prefix: is.text,
  optional: is.flag,
  retryAfterMs: delay,
  trustAnnotations: is.flag,
  tools: recordOf('objects', isRecord),
  elicitation: is.flag,
  roots: is.listOf({
    expected: 'a path or a file: URL',
    test: (value) => (is.text.test(value) || value instanceof URL) && /^(file:\/\/|(?!\w+:\/\/).)/i.test(`${value}`),
  }),
  connectTimeoutMs: delay,
  idleTimeoutMs: delay,
  timeoutMs: is.duration,
}

export function isStdio(server: McpServer): server is StdioServer {
  return (server as Partial<StdioServer>).command !== undefined
}

export function rootOf(root: string | URL, folder = '.'): URL {
  return /^file:/i.test(`${root}`) ? new URL(root) : pathToFileURL(resolve(folder, `${root}`))
}

export function checkServer(server: McpServer): void {
  if (!isRecord(server) || (server.command === undefined) === (server.url === undefined)) {
    throw new ToolyardError('invalid-option', 'An MCP server needs either a command or a url.')
  }
  checkOptions(server, isStdio(server) ? STDIO_RULES : HTTP_RULES)
  if (!isStdio(server)) checkOAuth(server.oauth)
}

export function settingsOf(options: McpOptions): Settings {
  checkOptions(options, OPTION_RULES)
  return { ...DEFAULTS, ...Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) }
}
