// Takes secrets, and the values of chosen fields, out of a recording.
import { isRecord } from '../../core/json.js'
import type { Recording } from '../../core/recording.js'
import { credentialsIn, SECRET } from '../../support/secrets.js'

/** A shorter value is masked in its field, but would match too much else in running text. */
const SHORTEST_IN_TEXT = 3

/** Where the keys are the user's own. Elsewhere a key such as `name` belongs to the format. */
const DATA = new Set(['input', 'metadata', 'state'])
/** The fields of the format that hold running text. */
const TEXT = new Set('content text reasoning prompt problem instructions description systemPrompt url owner'.split(' '))
/** A provider's own copy of a reply, which it signs, so that nothing in it can be changed. */
const SIGNED = 'echo'

/** A value gets one placeholder throughout, so a model can still carry it from a result to a call. */
export function masked(
  recording: Recording,
  fields: readonly string[],
  secrets: readonly string[],
  quoted: unknown,
): Recording {
  const masker = new Masker(fields)
  const plain: Recording = JSON.parse(JSON.stringify(recording))
  const withFieldsMasked = fields.length > 0 ? masker.inFields(plain) : plain
  masker.learn(quoted)
  const replace = replacer(masker.placeholders, [...secrets, ...credentialsIn(process.env, 'settings')])
  const whole = mapContent(withFieldsMasked, {
    text: replace,
    data: (value) => mapText(value, replace),
    signed: (value) => (fields.length === 0 && mapsToItself(value, replace) ? value : undefined),
  }) as Recording
  return fields.length > 0 ? { ...whole, masked: Object.fromEntries(masker.counts) } : whole
}

class Masker {
  readonly placeholders = new Map<string, string>()
  readonly counts: Map<string, number>
  readonly #paths: readonly (readonly [field: string, path: readonly string[]])[]

  constructor(fields: readonly string[]) {
    this.counts = new Map(fields.map((field) => [field, 0]))
    this.#paths = fields.map((field) => [field, field.split('.').map(normalised)])
  }

  inFields(recording: Recording): unknown {
    return mapContent(recording, {
      text: (text) => this.#inText(text),
      data: (value) => this.#inData(value, []),
      signed: () => undefined,
    })
  }

  /** Gives placeholders to the values in data that the recording only quotes. */
  learn(data: unknown): void {
    this.#inData(data, [])
  }

  #inData(value: unknown, path: readonly string[], field?: string): unknown {
    if (Array.isArray(value)) return value.map((item) => this.#inData(item, path, field))
    if (isRecord(value)) {
      return mapFields(value, (inner, name) => {
        const deeper = [...path, normalised(name)]
        return this.#inData(inner, deeper, field ?? this.#fieldAt(deeper))
      })
    }
    if (field === undefined) return typeof value === 'string' ? this.#inText(value) : value
    return value === null || value === '' ? value : this.#placeholderOf(String(value), field)
  }

  /** A result is JSON as text, perhaps after a line of ours. */
  #inText(text: string): string {
    const inLine = (line: string): string => {
      const [start, end] = [line.search(/[[{]/), Math.max(line.lastIndexOf(']'), line.lastIndexOf('}')) + 1]
      const json = start < 0 ? undefined : this.#inJson(line.slice(start, end))
      return json === undefined ? line : line.slice(0, start) + json + line.slice(end)
    }
    return this.#inJson(text) ?? text.split('\n').map(inLine).join('\n')
  }

  #inJson(text: string): string | undefined {
    if (!/^\s*[[{]/.test(text)) return undefined
    try {
      const value: unknown = JSON.parse(text)
      const changed = JSON.stringify(this.#inData(value, []))
      return changed === JSON.stringify(value) ? text : changed
    } catch {
      return undefined
    }
  }

  #fieldAt(path: readonly string[]): string | undefined {
    return this.#paths.find(([, end]) => end.every((name, at) => name === path.at(at - end.length)))?.[0]
  }

  #placeholderOf(value: string, field: string): string {
    if (!this.placeholders.has(value)) {
      const count = (this.counts.get(field) ?? 0) + 1
      this.counts.set(field, count)
      this.placeholders.set(value, `[${field.replace(/[^\p{L}\p{N}._-]/gu, '_')}-${count}]`)
    }
    return this.placeholders.get(value) as string
  }
}

/** `first_name` is also `firstName`. */
function normalised(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '')
}

/**
 * One pass, in which the longest match wins and a placeholder is left alone. Values match whole words, in any case. They
 * are looked up by how they begin, as one pattern for thousands of values takes minutes.
 */
function replacer(placeholders: ReadonlyMap<string, string>, secrets: readonly string[]): (text: string) => string {
  const replacements = new Map<string, string>()
  const lengthsByStart = new Map<string, number[]>()
  const startAt = (text: string, at: number): string => text.slice(at, at + SHORTEST_IN_TEXT).toLowerCase()
  function add(value: string, replacement: string): void {
    for (const form of [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(Buffer.from(value).toString())]) {
      const lengths = lengthsByStart.get(startAt(form, 0)) ?? []
      if (!lengths.includes(form.length))
        lengthsByStart.set(
          startAt(form, 0),
          [...lengths, form.length].sort((a, b) => b - a),
        )
      replacements.set(form.toLowerCase(), replacement)
    }
  }
  for (const [value, placeholder] of placeholders) {
    add(placeholder, placeholder)
    if (value.length >= SHORTEST_IN_TEXT && value !== 'true' && value !== 'false') add(value, placeholder)
  }
  for (const secret of secrets) add(secret, SECRET)
  if (replacements.size === 0) return (text) => text

  return (text) => {
    let [done, copied] = ['', 0]
    for (let at = 0; at < text.length; at = Math.max(at + 1, copied)) {
      for (const length of lengthsByStart.get(startAt(text, at)) ?? []) {
        const replacement = replacements.get(text.slice(at, at + length).toLowerCase())
        if (!replacement || (replacement !== SECRET && (splitsWord(text, at) || splitsWord(text, at + length))))
          continue
        done += text.slice(copied, at) + replacement
        copied = at + length
        break
      }
    }
    return done + text.slice(copied)
  }
}

/** In JSON or a URL, a word may follow an escape such as `\n` or `%20`. */
function splitsWord(text: string, at: number): boolean {
  const isInWord = at > 0 && /^[a-z\d]{2}/i.test(text.slice(at - 1, at + 1))
  return isInWord && !/(\\[nrt]|%[\da-f]{2})$/i.test(text.slice(Math.max(at - 3, 0), at))
}

interface Changes {
  text(text: string): string
  data(value: unknown): unknown
  signed(value: unknown): unknown
}

/** Changes what users, tools and models wrote, and none of the recording's structure. */
function mapContent(value: unknown, changes: Changes, field = ''): unknown {
  if (field === SIGNED) return changes.signed(value)
  if (DATA.has(field)) return changes.data(value)
  if (field === 'inputSchema') return mapText(value, changes.text, (name) => name)
  if (typeof value === 'string') return TEXT.has(field) ? changes.text(value) : value
  if (Array.isArray(value)) return value.map((item) => mapContent(item, changes, field))
  return isRecord(value) ? mapFields(value, (inner, name) => mapContent(inner, changes, name)) : value
}

function mapText(value: unknown, change: (text: string) => string, rename = change): unknown {
  if (typeof value === 'string') return change(value)
  if (typeof value === 'number') return change(String(value)) === String(value) ? value : change(String(value))
  if (Array.isArray(value)) return value.map((item) => mapText(item, change, rename))
  if (!isRecord(value)) return value
  return Object.fromEntries(
    Object.entries(value).map(([name, inner]) => [rename(name), mapText(inner, change, rename)]),
  )
}

function mapsToItself(value: unknown, change: (text: string) => string): boolean {
  const text = JSON.stringify(value)
  return change(text) === text
}

function mapFields(value: Record<string, unknown>, change: (inner: unknown, name: string) => unknown): unknown {
  const fields = Object.entries(value).map(([name, inner]) => [name, change(inner, name)])
  return Object.fromEntries(fields.filter(([, inner]) => inner !== undefined))
}
