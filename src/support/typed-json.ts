import { LIMITS } from '../core/limits.js'
import { JsonEnd } from './json-end.js'

/** White space, a line comment, a word or a number, or any one character. */
const TOKEN = /\s+|\/\/.*|[\w.+-]+|./y
const LITERAL = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/

interface Token {
  readonly raw: string
  readonly at: number
}

/**
 * JSON as people type it, with comments and trailing commas. What `JSON.parse` would quietly change is refused. An
 * error gives the place and quotes no value, because such files hold keys.
 */
export function parseTypedJson(text: string): unknown {
  const tokens = tokensOf(text)
  if (tokens.length === 0) throw new SyntaxError('it is empty.')
  let read = 0

  function fault(problem: string, token = tokens[read]): SyntaxError {
    return token ? faultAt(text, token.at, problem) : faultAt(text, text.length, `It ends too soon. ${problem}`)
  }

  function take(mark: string): boolean {
    if (tokens[read]?.raw !== mark) return false
    read++
    return true
  }

  function eachUntil(closing: string, readItem: () => void): void {
    while (!take(closing)) {
      readItem()
      if (!take(',') && tokens[read]?.raw !== closing) throw fault(`Expected a comma or ${closing}.`)
    }
  }

  function readString(expected: string): string {
    const { raw = '' } = tokens[read] ?? {}
    if (!raw.startsWith('"')) throw fault(`Expected ${expected}.`)
    try {
      const value: string = JSON.parse(raw)
      read++
      return value
    } catch {
      throw fault('A string must close on its line. Write a backslash as \\\\, a line break as \\n and a tab as \\t.')
    }
  }

  function readValue(depth: number): unknown {
    const { raw = '' } = tokens[read] ?? {}
    if (LITERAL.test(raw)) {
      const value: unknown = JSON.parse(raw)
      if (isInexact(raw, value)) throw fault('This number is too large to keep exactly. Put it in quotes.')
      read++
      return value
    }
    if (raw !== '{' && raw !== '[') return readString('a value, such as a number or text in double quotes')
    if (depth === LIMITS.payloadNesting) throw fault(`It nests deeper than ${LIMITS.payloadNesting} levels.`)
    read++
    return raw === '[' ? readList(depth + 1) : readObject(depth + 1)
  }

  function readList(depth: number): unknown[] {
    const items: unknown[] = []
    eachUntil(']', () => items.push(readValue(depth)))
    return items
  }

  function readObject(depth: number): object {
    const fields = new Map<string, unknown>()
    eachUntil('}', () => {
      const key = readString('a key in double quotes')
      // A key named `//` is the usual way to write a comment in strict JSON.
      if (fields.has(key) && key !== '//') {
        throw fault(`The key ${JSON.stringify(key.slice(0, LIMITS.idLength))} is given twice.`, tokens[read - 1])
      }
      if (!take(':')) throw fault('Expected a colon.')
      fields.set(key, readValue(depth))
    })
    return Object.fromEntries(fields)
  }

  const value = readValue(0)
  if (read < tokens.length) throw fault('Expected nothing more.')
  return value
}

function tokensOf(text: string): Token[] {
  const tokens: Token[] = []
  for (let at = 0; at < text.length; ) {
    const end = endOfToken(text, at)
    const raw = text.slice(at, end)
    if (!/^(?:\s|\/[/*])/.test(raw)) tokens.push({ raw, at })
    at = end
  }
  return tokens
}

function endOfToken(text: string, at: number): number {
  if (text[at] === '"') return new JsonEnd().find(text, at) ?? text.length
  if (text.startsWith('/*', at)) {
    const closing = text.indexOf('*/', at + 2)
    if (closing < 0) throw faultAt(text, at, 'This comment never closes.')
    return closing + 2
  }
  TOKEN.lastIndex = at
  TOKEN.test(text)
  return TOKEN.lastIndex
}

function isInexact(raw: string, value: unknown): boolean {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return false
  return !Number.isFinite(value) || (/^-?\d+$/.test(raw) && String(value) !== raw)
}

function faultAt(text: string, at: number, problem: string): SyntaxError {
  const lines = text.slice(0, at).split('\n')
  const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`
  return new SyntaxError(`it is not valid JSON at ${place}. ${problem}`)
}
