/** A blank line, a comment, or a name alone, which Docker's files use to pass a variable on. */
const SETS_NOTHING = /[^\S\n]*(?:(?:#|;|\/\/).*|(?:export )?\w+[^\S\n]*)?$/my
const NAME = /[^\S\n]*(?:(?:export|set)[ \t]+)?([\w.-]+)[^\S\n]*=/y
/** A quote after a backslash closes the value only at the end of a line, as it does after a Windows folder. */
const QUOTED = /[^\S\n]*(?:"((?:\\"(?!$)|[^"])*)"|'([^']*)'|`([^`]*)`)[^\S\n]*(?:#.*)?$/my
const BARE = /(?![^\S\n]*["'`]).*/y

/**
 * The variables in a `.env` file. Node's own parser differs between versions, and some lose the variable after a line
 * that they cannot read. An error quotes nothing, because the file holds keys.
 */
export function parseEnvFile(text: string): Map<string, string> {
  const variables = new Map<string, string>()
  let at = 0

  function take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = at
    const match = pattern.exec(text)
    at += match?.[0].length ?? 0
    return match
  }

  function readValue(): string | undefined {
    const quoted = take(QUOTED)
    if (!quoted) return take(BARE)?.[0].split(/\s#/, 1)[0]?.trim()
    return quoted[1]?.replaceAll('\\n', '\n').replaceAll('\\"', '"') ?? quoted[2] ?? quoted[3]
  }

  const fault = (problem: string): Error => new Error(`line ${text.slice(0, at).split('\n').length} ${problem}`)

  for (; at < text.length; at++) {
    if (take(SETS_NOTHING)) continue
    const name = take(NAME)?.[1]
    if (!name) throw fault('must be NAME=value, or a comment that starts with #.')
    const value = readValue()
    if (value === undefined) throw fault('opens a quote, which must close at the end of the value.')
    variables.set(name, value)
  }
  return variables
}
