import { realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { ToolyardError } from '../core/errors.js'

const DEFAULT_PORTS = { postgres: '5432', mysql: '3306' } as const

/**
 * Validates and normalises a location. The result is undefined for memory, an absolute path, or a URL. A URL keeps its
 * password, so show it only through `redactLocation`.
 */
export function parseLocation(location: string | undefined): string | undefined {
  if (location === undefined) return undefined
  if (typeof location !== 'string') throw refusal('it is not a string')
  const text = location.trim()
  // One letter is a Windows drive.
  const scheme = /^([a-z][a-z\d+.-]+):/i.exec(text)?.[1]?.toLowerCase()
  switch (scheme) {
    case undefined:
      return fileAt(text)
    case 'sqlite':
      return fileAt(text.replace(/^sqlite:(\/\/)?/i, ''))
    case 'file':
      return fileAt(pathOfFileUrl(text))
    case 'postgres':
    case 'postgresql':
      return serverAt('postgres', text)
    case 'mysql':
      return serverAt('mysql', text)
    default:
      throw refusal(`the scheme "${scheme}:" is unknown`)
  }
}

/** Takes a result of `parseLocation`. */
export function kindOf(parsed: string): 'sqlite' | 'postgres' | 'mysql' {
  if (parsed.startsWith('postgres://')) return 'postgres'
  return parsed.startsWith('mysql://') ? 'mysql' : 'sqlite'
}

/** A location without its user, password and parameters. */
export function redactLocation(parsed: string): string {
  if (kindOf(parsed) === 'sqlite') return parsed
  const { protocol, host, pathname } = new URL(parsed)
  return `${protocol}//${host}${pathname}`
}

function fileAt(path: string): string | undefined {
  if (path.toLowerCase() === ':memory:') return undefined
  if (path === '') throw refusal('it is empty')
  if (path.includes('\0')) throw refusal('it contains NUL')
  if (/:\/\/|\b(password|pwd)\s*=/i.test(path)) throw refusal('it looks like a connection string of another form')
  if (/[/\\]$/.test(path)) throw refusal('it names a folder')
  return followLinks(resolve(/^~[/\\]/.test(path) ? join(homedir(), path.slice(2)) : path))
}

function pathOfFileUrl(text: string): string {
  const rest = text.slice('file:'.length)
  if (rest.includes('?')) throw refusal('a file: URL takes no parameters')
  try {
    // A URL parser would move `file:runs.db` to the root.
    return rest.startsWith('/') ? fileURLToPath(text) : decodeURIComponent(rest)
  } catch {
    throw refusal('the file: URL is malformed')
  }
}

/** The end of the path may not exist yet. */
function followLinks(path: string): string {
  try {
    return realpathSync.native(path)
  } catch {
    const parent = dirname(path)
    return parent === path ? path : join(followLinks(parent), basename(path))
  }
}

function serverAt(kind: keyof typeof DEFAULT_PORTS, text: string): string {
  const address = `${kind}${text.slice(text.indexOf(':'))}`
  const url = address.startsWith(`${kind}://`) && URL.canParse(address) ? new URL(address) : undefined
  // A bare / ? or # in a password pushes the rest of it into parts that are shown in messages.
  const spilled = url && (url.hash || [url.pathname, ...url.searchParams.keys()].some((part) => part.includes('@')))
  if (!url || spilled || /%(?![\da-f]{2})/i.test(address)) {
    throw refusal('the URL is malformed (percent-encode any / ? # or % in its password)')
  }
  if (kind === 'mysql' && url.pathname.length < 2) throw refusal('the URL names no database')
  // An encoded host is the path of a socket, where case matters.
  if (!url.hostname.includes('%')) url.hostname = url.hostname.toLowerCase()
  url.port ||= DEFAULT_PORTS[kind]
  url.pathname = url.pathname.replace(/\/+$/, '')
  url.searchParams.sort()
  return url.href
}

function refusal(reason: string): ToolyardError {
  const expected = 'a SQLite file path, a postgres:// URL or a mysql:// URL'
  return new ToolyardError('invalid-option', `store must be ${expected}, but ${reason}`)
}
