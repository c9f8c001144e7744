import { homedir } from 'node:os'
import { resolve, sep } from 'node:path'
import { isRecord } from '../core/json.js'

const REFERENCE = /\$\{(?:env:)?([^{}]{1,200}?)(?::-([^{}]*))?\}/g

/** Expands `${NAME}` references. Numbers and booleans become strings, as arguments and headers must be. */
export function expandVariables(value: unknown, folder: string): unknown {
  if (Array.isArray(value)) return value.map((item) => expandVariables(item, folder))
  if (value instanceof URL) return value
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, expandVariables(item, folder)]))
  if (value === null || value === undefined) return undefined
  return String(value).replace(REFERENCE, (_, name: string, fallback?: string) => {
    const places = new Map(
      Object.entries({ workspaceFolder: resolve(folder), userHome: homedir(), pathSeparator: sep }),
    )
    const found = places.get(name) ?? (Object.hasOwn(process.env, name) ? process.env[name] : undefined)
    if (found === undefined && fallback === undefined) {
      throw new Error(`it refers to \${${name}}, but no environment variable of that name is set.`)
    }
    return found || (fallback ?? '')
  })
}
