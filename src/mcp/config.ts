import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { messageOf, ToolyardError } from '../core/errors.js'
import { isRecord, nestsDeeperThan } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import type { Toolset } from '../core/toolset.js'
import { OAUTH_RULES } from '../oauth/options.js'
import { parseJsonc } from '../support/jsonc.js'
import { checkOptions, is } from '../support/options.js'
import { readText } from '../support/text-files.js'
import { expandVariables } from '../support/variables.js'
import {
  HTTP_RULES,
  type McpOptions,
  type McpServer,
  OPTION_RULES,
  rootOf,
  STDIO_RULES,
  type StdioServer,
} from './options.js'
import { mcpToolset } from './toolset.js'

type Fields = Record<string, unknown>

const SERVER_RULES = { ...STDIO_RULES, ...HTTP_RULES }
const ENTRY_RULES = {
  ...SERVER_RULES,
  ...OPTION_RULES,
  type: is.text,
  disabled: is.flag,
  enabled: is.flag,
}
/** The names that other MCP clients use for these fields. */
const ALIASES = new Map(Object.entries({ serverurl: 'url', httpurl: 'url', transport: 'type' }))

/** A toolset for each server in an `mcpServers` file, or in an object of that shape. `options` are for all of them. */
export function mcpToolsets(source: string | URL | object, options: McpOptions = {}): Toolset[] {
  return toolsetsIn(source, options, '.')
}

/** Relative paths are found from `base`, except those inside a file. */
export function toolsetsIn(source: string | URL | object, options: McpOptions, base: string): Toolset[] {
  checkOptions(options, OPTION_RULES)
  const path = typeof source === 'string' || source instanceof URL ? pathOf(source, base) : undefined
  const origin = path ?? 'The MCP configuration'
  const servers = withOrigin(origin, () => serversIn(path ? readJson(path) : source))
  const folder = path ? folderOf(path) : base
  return Object.entries(servers).flatMap(([name, entry]) => {
    try {
      return withOrigin(`${origin}, server "${name}"`, () => toolsetsOf(entry, { ...options, name }, folder))
    } catch (error) {
      const { optional = options.optional } = isRecord(entry) ? knownFields(entry) : {}
      if (optional !== true) throw error
      return unusable(name, error)
    }
  })
}

/** Stands for an optional entry that cannot be used, so that each run says why its tools are missing. */
function unusable(name: string, error: unknown): Toolset {
  return {
    name,
    tools(context) {
      context.warn(`${messageOf(error)} Its tools are left out.`)
      return {}
    },
  }
}

function toolsetsOf(entry: unknown, shared: McpOptions, folder: string): Toolset[] {
  if (!isRecord(entry)) throw new Error('it must be an object with a command or a url.')
  const given = knownFields(entry)
  if (given.disabled === true || given.enabled === false) return []
  const written = pick(given, SERVER_RULES)
  if (nestsDeeperThan(written, LIMITS.nesting)) throw new Error(`it nests deeper than ${LIMITS.nesting} levels.`)
  const server = expandVariables(written, folder) as Fields
  checkOptions({ ...given, ...server }, ENTRY_RULES, { open: true })
  if (/^(ws|websocket)$/i.test(`${given.type}`)) {
    throw new Error(`the ${given.type} transport is not supported. Use the server's Streamable HTTP address.`)
  }
  if (typeof server.cwd === 'string') server.cwd = resolve(folder, server.cwd)
  else if (server.command !== undefined && needsFolder(server as unknown as StdioServer, folder))
    server.cwd = resolve(folder)
  if (server.url !== undefined) server.type = /^sse$/i.test(`${given.type}`) ? 'sse' : undefined
  else delete server.type
  const own: McpOptions = pick(given, OPTION_RULES)
  const roots = own.roots?.map((root) => rootOf(expandVariables(root, folder) as string | URL, folder))
  const toolset = mcpToolset(server as unknown as McpServer, { ...shared, ...own, ...(roots && { roots }) })
  return [{ ...toolset, qualifier: toolset.name }]
}

/** Whether the entry has a relative path that exists only from `folder`, and none that needs the current directory. */
function needsFolder({ command, args = [], env = {} }: StdioServer, folder: string): boolean {
  const paths = [command, ...args.map((arg) => arg.replace(/^-[\w-]+=/, '')), ...Object.values(env)]
  const existsOnlyIn = (here: string, there: string): boolean =>
    paths.some((path = '') => existsSync(resolve(here, path)) && !existsSync(resolve(there, path)))
  return existsOnlyIn(folder, '.') && !existsOnlyIn('.', folder)
}

function readJson(path: string): unknown {
  try {
    return parseJsonc(readText(path))
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ENOENT' ? new Error('there is no such file.') : error
  }
}

function serversIn(config: unknown): Fields {
  for (const [key, value] of Object.entries(isRecord(config) ? config : {})) {
    if (/^(mcp)?servers$/.test(normalised(key)) && isRecord(value)) return value
  }
  if (isRecord(config) && config.mcp) return serversIn(config.mcp)
  throw new Error('it must hold an object such as { "mcpServers": { "files": { "command": "…" } } }.')
}

/** Normalises the keys' spelling. Other clients give `timeout` and a list of `tools` other meanings than ours. */
function knownFields(entry: Fields): Fields {
  const ours = (key: string): string =>
    Object.keys(ENTRY_RULES).find((known) => normalised(known) === normalised(key)) ??
    ALIASES.get(normalised(key)) ??
    key
  const { timeout: _, ...fields } = Object.fromEntries(
    Object.entries(entry).flatMap(([key, value]) => (value === null ? [] : [[ours(key), value]])),
  )
  // Other clients have OAuth settings of their own, such as a port for the callback.
  if (isRecord(fields.oauth)) fields.oauth = fields.oauth.enabled !== false && pick(fields.oauth, OAUTH_RULES)
  if (!Array.isArray(fields.tools)) return fields
  return { filter: fields.tools.includes('*') ? undefined : fields.tools, ...fields, tools: undefined }
}

function withOrigin<Value>(origin: string, read: () => Value): Value {
  try {
    return read()
  } catch (error) {
    throw new ToolyardError('invalid-option', `${origin}: ${messageOf(error)}`)
  }
}

function pick(fields: Fields, rules: object): Fields {
  return Object.fromEntries(
    Object.entries(fields).filter(([key, value]) => Object.hasOwn(rules, key) && value !== undefined),
  )
}

function pathOf(source: string | URL, base: string): string {
  return source instanceof URL ? fileURLToPath(source) : resolve(base, source.replace(/^~(?=[/\\])/, homedir))
}

/** Editors keep the file in a folder of their own, inside the project. */
function folderOf(path: string): string {
  const folder = dirname(path)
  return /^\.(vscode|cursor)$/.test(basename(folder)) ? dirname(folder) : folder
}

function normalised(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, '')
}
