import { readFileSync } from 'node:fs'
import type { SslOptions } from 'mysql2'
import { messageOf, ToolyardError } from '../../core/errors.js'

export interface Settings {
  /** What is left for the driver. */
  readonly url: URL
  readonly poolSize: number
  readonly statementMs: number
  readonly connectMs: number
}

/** PostgreSQL's names for the modes are accepted too. Ignoring them would leave the connection unencrypted. */
const TLS_MODES: Readonly<Record<string, SslOptions | false>> = {
  disable: false,
  disabled: false,
  require: { rejectUnauthorized: false },
  required: { rejectUnauthorized: false },
  verifyca: {},
  verifyfull: { verifyIdentity: true },
  verifyidentity: { verifyIdentity: true },
}

export function settingsOf(location: string): Settings {
  const url = new URL(location)
  function count(name: string, fallback: number, most: number): number {
    const text = take(url, name) ?? String(fallback)
    if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= most) return Number(text)
    throw refusal(`${name} must be a whole number from 1 to ${most}`)
  }
  return {
    poolSize: count('pool_size', 10, 1000),
    statementMs: count('reply_timeout', 60, 86_400) * 1000,
    connectMs: count('connect_timeout', 10, 86_400) * 1000,
    url,
  }
}

/** Takes the TLS parameters of MySQL's own clients out of the URL, as mysql2 does not know them. */
export function takeMysqlTls(url: URL): SslOptions | undefined {
  const [ca, cert, key] = [take(url, 'ssl-ca', 'sslrootcert'), take(url, 'ssl-cert'), take(url, 'ssl-key')].map(readPem)
  const switchedOn = /^(true|1)$/i.test(url.searchParams.get('ssl') ?? '') && take(url, 'ssl')
  const mode = take(url, 'ssl-mode') ?? (switchedOn || ca || cert ? 'verify_identity' : undefined)
  if (mode === undefined) return undefined
  if (!Object.hasOwn(TLS_MODES, plain(mode))) {
    throw refusal('ssl-mode must be DISABLED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY')
  }
  const checks = TLS_MODES[plain(mode)]
  return checks ? { ...checks, ca, cert, key, ...(ca && { rejectUnauthorized: true }) } : undefined
}

function readPem(path: string | undefined): string | undefined {
  try {
    return path && readFileSync(path, 'utf8')
  } catch (error) {
    throw refusal(`a file for TLS cannot be read: ${messageOf(error)}`)
  }
}

const plain = (name: string): string => name.toLowerCase().replace(/[-_]/g, '')

/** Removes a parameter and returns its value. `poolSize` and `pool-size` are `pool_size`. */
function take(url: URL, ...names: string[]): string | undefined {
  const found = [...url.searchParams].filter(([key]) => names.some((name) => plain(name) === plain(key)))
  for (const [key] of found) url.searchParams.delete(key)
  return found.at(-1)?.[1]
}

function refusal(reason: string): ToolyardError {
  return new ToolyardError('invalid-option', `In the store's URL, ${reason}`)
}
