import { homedir } from 'node:os'
import { basename, dirname, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { messageOf, ToolyardError } from '../core/errors.js'
import { isRecord, nestsDeeperThan } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import type { Toolset } from '../core/toolset.js'
import { parseJsonc } from '../support/jsonc.js'
import { checkOptions, is } from '../support/options.js'
import { readText } from '../support/text-files.js'
import { expandVariables } from '../support/variables.js'
import { HTTP_RULES, type McpOptions, type McpServer, OPTION_RULES, STDIO_RULES } from './options.js'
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
  return Object.entries(servers).flatMap(([name, entry]) =>
    withOrigin(`${origin}, server "${name}"`, () =>
      toolsetsOf(entry, { ...options, name }, path ? folderOf(path) : base),
    ),
  )
}

function toolsetsOf(entry: unknown, shared: McpOptions, folder: string): Toolset[] {
  if (!isRecord(entry)) throw new Error('it must be an object with a command or a url.')
  const given = knownFields(entry)
  if (given.disabled === true || given.enabled === false) return []
  const written = pick(given, SERVER_RULES)
  if (nestsDeeperThan(written, LIMITS.nesting)) throw new Error(`it nests deeper than ${LIMITS.nesting} levels.`)
  const server = expandVariables(written, folder) as Fields
  checkOptions({ ...given, ...server }, ENTRY_RULES, { open: true })
  if (/^(sse|ws|websocket)$/i.test(`${given.type}`)) {
    throw new Error(`the ${given.type} transport is not supported. Use the server's Streamable HTTP address.`)
  }
  if (typeof server.cwd === 'string') server.cwd = resolve(folder, server.cwd)
  const options: McpOptions = { ...shared, ...pick(given, OPTION_RULES) }
  return [mcpToolset(server as unknown as McpServer, options)]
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
