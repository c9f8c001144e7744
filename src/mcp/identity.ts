import { existsSync } from 'node:fs'
import { unescape as decode } from 'node:querystring'
import { redact } from '../support/redact.js'
import { type HttpServer, isStdio, type McpServer, type StdioServer } from './options.js'

/** How errors and the journal name a server, without its secrets. */
export interface Identity {
  readonly name: string
  /** The subject of an error message, such as `The MCP server "files"`. */
  readonly subject: string
  /** Takes whatever may be a secret out of text that came from the server or the network. */
  redact(text: string): string
}

/** A script or a package, which says more than `node` or `npx` does. */
const PROGRAM = /^(?:[^\s=?@]+\.(?:[cm]?[jt]s|py|jar)|@[\w.-]+\/[\w.@-]+|(?:[a-z]+-)*mcp(?:-[a-z]+)*)$/
const FLAG = /^--?[a-z][a-z-]*$/
/** Shorter values are flags and log levels, not secrets. */
const SHORTEST_SECRET = 4

export function identityOf(server: McpServer, given?: string): Identity {
  const place = isStdio(server) ? commandOf(server) : new URL(server.url).origin
  const secrets = (isStdio(server) ? stdioSecrets(server) : httpSecrets(server))
    .flatMap((value) => [value, ...value.split(/[\s=,;]+/)])
    .filter((value) => value.length >= SHORTEST_SECRET && !FLAG.test(value))
  return {
    name: given ?? place,
    subject: given ? `The MCP server "${given}" (${place})` : `The MCP server "${place}"`,
    redact: (text) => redact(text, secrets),
  }
}

function commandOf({ command, args = [] }: StdioServer): string {
  return [wordsOf(command)[0], args.find((arg) => PROGRAM.test(arg))].filter(Boolean).join(' ')
}

/** Users sometimes put a whole command line, with its API keys, in `command`. */
function wordsOf(command: string): string[] {
  return existsSync(command) ? [command] : command.trim().split(/\s+/)
}

function stdioSecrets({ command, args = [], env = {} }: StdioServer): string[] {
  const program = args.find((arg) => PROGRAM.test(arg))
  const values = [...wordsOf(command).slice(1), ...args.filter((arg) => arg !== program), ...Object.values(env)]
  return values.flatMap((value = '') => [value, ...(URL.canParse(value) ? urlSecrets(new URL(value)) : [])])
}

function httpSecrets({ url, headers = {} }: HttpServer): string[] {
  return [...urlSecrets(new URL(url)), ...Object.values(headers)]
}

function urlSecrets({ username, password, pathname, searchParams }: URL): string[] {
  return [username, password, decode(password), ...pathname.split('/'), ...searchParams.values()]
}
