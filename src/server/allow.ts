// The `allow` setting: which of the server's surfaces are switched on.

import { ToolyardError } from '../core/errors.js'
import { forbidden } from '../http/problem.js'
import { checkOptions, is, type Rules } from '../support/options.js'

/** Each is on unless it is false. */
export interface Allow {
  /** Running a tool without a model, over REST, over MCP or from the console. */
  readonly directRuns?: boolean | { readonly only: readonly string[] } | { readonly except: readonly string[] }
  /** Off, only an admin makes, changes and deletes roles. */
  readonly userRoles?: boolean
  /** Off, every session is with the main agent. */
  readonly agentChoice?: boolean
  /** Tools that a client declares with its message. The config's own tools without `execute` are not affected. */
  readonly clientTools?: boolean
  /** The MCP endpoint. Its calls are direct runs, so it is also off when they are. */
  readonly mcp?: boolean
  readonly console?: boolean
}

export type Surface = keyof Allow

/** The key in a schema's `meta` that names the surface which a field needs. The OpenAPI document goes by it. */
export const SURFACE_KEY = 'x-surface'

const RULES: Rules<Allow> = {
  directRuns: is.either(is.flag, {
    expected: 'an object with a list of tools as only or except',
    test: is.record.test,
  }),
  userRoles: is.flag,
  agentChoice: is.flag,
  clientTools: is.flag,
  mcp: is.flag,
  console: is.flag,
}

export const SURFACES = Object.keys(RULES) as Surface[]

export function checkAllow(allow: Allow = {}): void {
  checkOptions(allow, RULES, { prefix: 'allow.' })
  const { directRuns, mcp } = allow
  if (mcp && directRuns === false) {
    throw new ToolyardError(
      'invalid-option',
      "allow.mcp cannot be true while allow.directRuns is false, because MCP's calls are direct runs.",
    )
  }
  if (typeof directRuns !== 'object') return
  checkOptions(directRuns, { only: is.listOf(is.id), except: is.listOf(is.id) }, { prefix: 'allow.directRuns.' })
  const lists = Object.values(directRuns)
  if (lists.length !== 1 || lists[0] === undefined)
    throw new ToolyardError('invalid-option', 'allow.directRuns must have either only or except.')
}

export function isAllowed(allow: Allow | undefined, surface: Surface): boolean {
  return allow?.[surface] !== false && (surface !== 'mcp' || allow?.directRuns !== false)
}

export function requireAllowed(allow: Allow | undefined, surface: Surface): void {
  if (!isAllowed(allow, surface)) throw forbidden(`This is switched off by the server's allow.${surface}.`)
}

export function allowsDirectRun({ directRuns = true }: Allow = {}, tool: string): boolean {
  if (typeof directRuns === 'boolean') return directRuns
  return 'only' in directRuns ? directRuns.only.includes(tool) : !directRuns.except.includes(tool)
}
