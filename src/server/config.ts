import type { Logger } from 'pino'
import type { Agent, AgentOptions } from '../agent/types.js'
import type { Awaitable, GivenMetadata } from '../core/context.js'
import type { Role } from '../core/store/directory.js'
import type { Strategy } from '../core/strategy.js'
import { BODY_BYTES } from '../http/body.js'
import type { ModelsOption } from '../models/choice.js'
import { checkOptions, is, type Rules } from '../support/options.js'
import { type Allow, checkAllow } from './allow.js'

/** Who is making a request. */
export interface Principal {
  /** Owns their sessions, artifacts and memory, so it must never pass to someone else. */
  readonly id: string
  /** Journalled as `by`. */
  readonly name?: string
  readonly admin?: boolean
  readonly permissions?: readonly string[]
  /** Given to each of their runs. A client cannot set or override these keys. */
  readonly metadata?: GivenMetadata
}

/** An authenticated principal, with its defaults filled in. */
export type Caller = Required<Principal>

export const READ_THREADS = 'threads:read'

/** Being an admin is not enough. */
export const readsAllThreads = ({ permissions }: Caller): boolean => permissions.includes(READ_THREADS)

export interface ServerLimits {
  readonly bodyBytes: number
  readonly uploadBytes: number
  readonly requestsPerMinute: number
  readonly callbacksPerMinute: number
  readonly loginsPerMinute: number
  readonly streamsPerUser: number
  readonly runsPerUser: number
}

export const DEFAULT_LIMITS: ServerLimits = {
  bodyBytes: BODY_BYTES,
  uploadBytes: 32 * 1024 * 1024,
  requestsPerMinute: 6000,
  callbacksPerMinute: 300,
  loginsPerMinute: 10,
  streamsPerUser: 100,
  runsPerUser: 100,
}

export interface ServerSettings {
  /** More agents, by name. They take the server's store and guards, and its model if they name none. */
  readonly agents?: Readonly<Record<string, Partial<AgentOptions> | Agent<unknown>>>
  /** The models that a role may name. One with a `permission` serves only its holders. */
  readonly models?: Readonly<Record<string, { readonly model: ModelsOption; readonly permission?: string }>>
  /** The strategies that a role may name, beside `react`. */
  readonly strategies?: Readonly<Record<string, Strategy>>
  /** Roles in the config are updated from it at every start, until an admin changes or deletes them. */
  readonly roles?: readonly Omit<Role, 'createdBy' | 'createdAt' | 'updatedAt'>[]
  /** For an app with users of its own. Returning nothing passes the request on to API keys and logins. */
  authenticate?(request: Request): Awaitable<Principal | undefined>
  /** Switches off the surfaces that are not wanted. All are on by default. */
  readonly allow?: Allow
  /** The origins whose pages may call the API. */
  readonly cors?: readonly string[]
  /** The prefix under which it is mounted, such as `/ai`, where the framework does not take that off. */
  readonly basePath?: string
  /** How many proxies in front of the server append to `X-Forwarded-For`. Default: none, and it is not read. */
  readonly trustProxy?: number
  readonly limits?: Partial<ServerLimits>
  readonly logger?: Logger
}

/** The options of the agent that serves roles, with the server's own. */
export interface ServerConfig extends AgentOptions, ServerSettings {}

export const SERVER_RULES: Rules<ServerSettings> = {
  agents: is.record,
  models: is.record,
  strategies: is.record,
  roles: is.listOf(is.fields({ id: is.id, name: is.text, systemPrompt: is.text })),
  authenticate: is.function,
  allow: is.record,
  cors: is.listOf({ expected: "an origin such as 'https://app.example'", test: isOrigin }),
  basePath: {
    expected: "a path such as '/ai', with no slash at its end",
    test: (value) => typeof value === 'string' && /^(\/[\w.~-]+)+$/.test(value),
  },
  trustProxy: is.count,
  limits: is.record,
  logger: is.shaped('a pino logger', 'info', 'error', 'child'),
}

/** Checks the server's own settings. What is left is for `createAgent` to check. */
export function splitConfig(config: ServerConfig): {
  readonly settings: ServerSettings
  readonly options: AgentOptions
} {
  checkOptions(config, {}, { open: true })
  const part = (ours: boolean): object =>
    Object.fromEntries(Object.entries(config).filter(([name]) => Object.hasOwn(SERVER_RULES, name) === ours))
  const settings: ServerSettings = part(true)
  checkOptions(settings, SERVER_RULES)
  checkAllow(settings.allow)
  checkOptions(
    settings.limits ?? {},
    Object.fromEntries(Object.keys(DEFAULT_LIMITS).map((name) => [name, is.positive])),
    { prefix: 'limits.' },
  )
  for (const [name, entry] of Object.entries(settings.models ?? {})) {
    checkOptions(entry, { model: is.anything, permission: is.id }, { prefix: `models.${name}.` })
  }
  for (const [name, strategy] of Object.entries(settings.strategies ?? {})) {
    checkOptions({ [name]: strategy }, { [name]: is.shaped('a strategy', 'next') }, { prefix: 'strategies.' })
  }
  return { settings, options: part(false) as AgentOptions }
}

function isOrigin(value: unknown): boolean {
  return typeof value === 'string' && URL.canParse(value) && new URL(value).origin === value
}
