const ESCAPE = String.raw`\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[a-zA-Z]|[pP]\{[\w=]+\}|k<\w+>|[^])`
const TOKEN = new RegExp(String.raw`${ESCAPE}|\[(?:\\[^]|[^\]\\])*\]|\{\d+(?:,\d*)?\}|[{}\]]`, 'gu')
const CLASS_TOKEN = new RegExp(String.raw`-?\\[dDsSwW]-?|${ESCAPE}`, 'gu')

/**
 * Patterns are compiled with the `u` flag, which rejects common forms such as `\_` and `[\w-.]`. This returns an
 * equivalent pattern that it accepts.
 */
export function unicodePattern(pattern: string, at: string): string {
  if (compiles(pattern)) return pattern
  const strict = pattern.replace(TOKEN, (token) => {
    if (token.startsWith('[')) return token.replace(CLASS_TOKEN, strictInClass)
    return token.length === 1 ? `\\${token}` : strictEscape(token)
  })
  if (compiles(strict)) return strict
  throw new Error(`${at} must be a JavaScript regular expression, not ${JSON.stringify(pattern)}`)
}

function strictInClass(token: string): string {
  return /\\[dsw]/i.test(token) ? token.replaceAll('-', '\\-') : strictEscape(token)
}

function strictEscape(token: string): string {
  // Other languages' anchors.
  if (token === '\\A') return '^'
  if (token === '\\Z' || token === '\\z') return '$'
  if (!/^\\[^bBdDsSwWfnrtv\d]$/u.test(token)) return token
  return `\\u{${token.codePointAt(1)?.toString(16)}}`
}

/** For a pattern that comes from a JavaScript regular expression, whose flags are lost. */
export function matches(pattern: string, text: string): boolean {
  return new RegExp(pattern, compiles(pattern) ? 'u' : '').test(text)
}

function compiles(pattern: string): boolean {
  try {
    new RegExp(pattern, 'u')
    return true
  } catch {
    return false
  }
}

const CLASSES: Record<string, string> = { d: '0-9', w: 'A-Za-z0-9_' }
const PORTABLE_TOKEN = /\\[\s\S]|\[(?:\\[\s\S]|[^\]\\])*\]|\(\?:?|\{\d+(?:,\d*)?\}\??|[*+?][?+]?|[\s\S]/gu
/** llama.cpp writes a repetition out rule by rule, and refuses a grammar in which there are too many. */
export const MOST_REPEATS = 1000

/**
 * A pattern of the same meaning that every provider reads, if there is one. OpenAI refuses lookarounds and `\p`.
 * llama.cpp turns a pattern into a grammar: it needs both anchors, and knows neither `\d` nor most other escapes.
 */
export function portablePattern(pattern: string): string | undefined {
  const [first, ...tokens] = pattern.match(PORTABLE_TOKEN) ?? []
  if (first !== '^' || tokens.pop() !== '$' || tokens.length === 0 || !compiles(pattern)) return undefined
  let depth = 0
  let repeats = 1
  let portable = ''
  for (const token of tokens) {
    if (token.startsWith('(')) depth++
    if (token === ')') depth--
    const count = token.startsWith('{') ? Math.max(...(token.match(/\d+/g) ?? []).map(Number)) : 1
    // A repeated group multiplies the repetitions inside it.
    repeats = portable.endsWith(')') ? repeats * Math.max(count, 1) : Math.max(repeats, count)
    const written = portableToken(token)
    // In `^a|b$`, each anchor holds for one side only.
    if (written === undefined || repeats > MOST_REPEATS || (token === '|' && depth === 0)) return undefined
    portable += written
  }
  return `^${portable}$`
}

function portableToken(token: string): string | undefined {
  if (token === '(?:') return '('
  if (/^(?:\(\?|[$^]|[*+?{].*[?+]|\[\^?\])$/.test(token) || /[^ -~]/.test(token)) return undefined
  if (token.startsWith('[')) {
    const written = token.replace(/\\-(?=\]$)|\\[\s\S]/g, (escaped) => {
      const letter = escaped.slice(1)
      return CLASSES[letter] ?? (/[$()*+./?{|}]/.test(letter) ? letter : escaped)
    })
    const plain = written.replace(/(?<!\\)\\-\]$/, '-]')
    return /^(?:[^\\]|\\[\\[\]nrt])*$/.test(plain) ? plain : undefined
  }
  if (!token.startsWith('\\')) return token
  const letter = token.slice(1)
  if (CLASSES[letter]) return `[${CLASSES[letter]}]`
  if (letter === '/') return letter
  return /[$()*+.?[\]^{|}]/.test(letter) ? token : undefined
}
