import { isEnvReference } from '../core/config.js'
import { ToolyardError } from '../core/errors.js'
import type { Draft } from '../core/events/index.js'
import { isRecord, type Json, type JsonObject } from '../core/json.js'

/** A shorter value is too likely to stand in other text by chance. */
const SHORTEST_HIDDEN = 8
export const SECRET = '[secret]'
/** The names of fields that hold a credential, and of those that may. */
const CREDENTIAL =
  /(secret|passw(or)?d|authorization|credential|cookie|(api|secret|private)[_-]?key|(access|refresh|auth)[_-]?token)s?$/i
const PERHAPS_CREDENTIAL = /(key|token|auth|authentication|header|connection_?string)s?$/i
const STRUCTURE = new Set([
  'type',
  'runId',
  'callId',
  'childRunId',
  'messageId',
  'parent',
  'parentId',
  'outcome',
  'actions',
])

/** In a tool's configuration, stands for an environment variable. The tool gets its value, and the store its name. */
export function fromEnv(name: string): string {
  return { $env: name } as unknown as string
}

/** A copy of the configuration with each reference filled in, and the values that filled them. */
export function fillSecrets(config: JsonObject): { readonly config: JsonObject; readonly secrets: readonly string[] } {
  const secrets: string[] = []
  const fill = (value: Json): Json => {
    if (!isEnvReference(value)) return mapInside(value, fill)
    const secret = process.env[value.$env]
    if (typeof secret !== 'string')
      throw new ToolyardError('invalid-option', `The environment variable ${value.$env} is not set.`)
    if (secret.length >= SHORTEST_HIDDEN) secrets.push(secret)
    return secret
  }
  return { config: mapInside(config, fill) as JsonObject, secrets }
}

/** Replaces the secrets in a value. A tool may quote its API key, especially in an error. */
export function hideSecrets<Value>(value: Value, secrets: readonly string[]): Value {
  if (secrets.length === 0) return value
  // The longest first, as one secret may contain another.
  const sorted = secrets.toSorted((a, b) => b.length - a.length)
  const inText = (text: string): string => sorted.reduce((rest, secret) => rest.replaceAll(secret, SECRET), text)
  const hide = (inner: Json): Json => (typeof inner === 'string' ? inText(inner) : mapInside(inner, hide, inText))
  return hide(value as Json) as Value
}

/** Skips the event's structural fields, because a secret may equal a value such as an event type. */
export function hideSecretsInEvent(event: Draft, secrets: readonly string[]): Draft {
  if (secrets.length === 0) return event
  const written = Object.entries(event).filter(([field]) => !STRUCTURE.has(field))
  return { ...event, ...Object.fromEntries(written.map(([field, value]) => [field, hideSecrets(value, secrets)])) }
}

/** Hides all text under a field that is named like a credential, and any other text that `isSafe` does not pass. */
export function withoutCredentials<Value>(value: Value, isSafe = (text: string) => !/:\/\/.*[@?]/.test(text)): Value {
  const hide = (inner: unknown, isSecret: boolean): unknown => {
    if (typeof inner === 'string') return isSecret || !isSafe(inner) ? SECRET : inner
    if (Array.isArray(inner)) return inner.map((item) => hide(item, isSecret))
    if (!isRecord(inner)) return inner
    return Object.fromEntries(
      Object.entries(inner).map(([name, field]) => [
        name,
        hide(field, isSecret || CREDENTIAL.test(name) || PERHAPS_CREDENTIAL.test(name)),
      ]),
    )
  }
  return hide(value, false) as Value
}

/**
 * The texts under fields that are named like credentials, if they are long enough to be told from other text. In
 * settings, unlike in a tool's data, any `key` or `token` that has a digit counts too.
 */
export function credentialsIn(value: unknown, kind: 'settings' | 'data', names: readonly string[] = []): string[] {
  if (typeof value === 'string') {
    const text = value.replace(/^(Bearer|Basic) +/i, '')
    const isNamed = (pattern: RegExp): boolean => names.some((name) => pattern.test(name))
    const isSecret = isNamed(CREDENTIAL) || (kind === 'settings' && isNamed(PERHAPS_CREDENTIAL) && /\d/.test(text))
    return isSecret && text.length >= SHORTEST_HIDDEN ? [text] : []
  }
  if (typeof value !== 'object' || value === null || isEnvReference(value as Json)) return []
  return Object.entries(value).flatMap(([name, inner]) => credentialsIn(inner, kind, [...names, name]))
}

function mapInside(value: Json, change: (inner: Json) => Json, rename = (key: string): string => key): Json {
  if (Array.isArray(value)) return value.map(change)
  return isRecord(value)
    ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [rename(key), change(inner as Json)]))
    : value
}
