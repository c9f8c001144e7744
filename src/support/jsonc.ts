import { isInexact, TOO_LARGE } from '../core/exact-json.js'
import { LIMITS } from '../core/limits.js'
import { jsonc } from './libraries.cjs'

const VALUE = 'Expected a value, such as a number or text in double quotes.'
const STRING = 'A string must close on its line. Write a backslash as \\\\, a line break as \\n and a tab as \\t.'
/** By the parser's name for each fault. */
const PROBLEMS: Readonly<Record<string, string>> = {
  PropertyNameExpected: 'Expected a key in double quotes.',
  ColonExpected: 'Expected a colon.',
  CloseBraceExpected: 'Expected a comma or }.',
  CloseBracketExpected: 'Expected a comma or ].',
  EndOfFileExpected: 'Expected nothing more.',
  UnexpectedEndOfComment: 'This comment never closes.',
  UnexpectedEndOfString: STRING,
  InvalidUnicode: STRING,
  InvalidEscapeCharacter: STRING,
  InvalidCharacter: STRING,
  InvalidSymbol: 'Expected a value or a key. Text and keys go in double quotes.',
}

/**
 * Parses JSON with comments and trailing commas. It rejects duplicate keys and numbers that would be rounded. An error
 * gives the line and column but no value, because such files hold API keys.
 */
export function parseJsonc(source: string): unknown {
  const { visit, printParseErrorCode } = jsonc()
  const text = withPlainSpaces(source)
  const root: unknown[] = []
  /** The lists and objects that are still open. The parser's own `parse` would take a key `__proto__` for a prototype. */
  const open: { readonly items: unknown[]; readonly keys: string[]; readonly seen: Set<string> }[] = []

  function fail(at: number, problem: string): never {
    const lines = text.slice(0, at).split('\n')
    const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`
    throw new SyntaxError(`it is not valid JSON at ${place}. ${at < text.length ? '' : 'It ends too soon. '}${problem}`)
  }

  function add(value: unknown): void {
    const items = open.at(-1)?.items ?? root
    items.push(value)
  }

  function begin(at: number): void {
    if (open.length === LIMITS.payloadNesting) fail(at, `It nests deeper than ${LIMITS.payloadNesting} levels.`)
    open.push({ items: [], keys: [], seen: new Set() })
  }

  visit(
    text,
    {
      onArrayBegin: begin,
      onObjectBegin: begin,
      onArrayEnd: () => add(open.pop()?.items),
      onObjectEnd() {
        const { keys = [], items = [] } = open.pop() ?? {}
        add(Object.fromEntries(keys.map((key, index) => [key, items[index]])))
      },
      onObjectProperty(key, at) {
        const object = open.at(-1)
        // A key named `//` is the usual way to write a comment in strict JSON.
        if (object?.seen.has(key) && key !== '//') {
          fail(at, `The key ${JSON.stringify(key.slice(0, LIMITS.idLength))} is given twice.`)
        }
        object?.seen.add(key)
        object?.keys.push(key)
      },
      onLiteralValue(value, at, length) {
        if (typeof value === 'number' && isInexact(text.slice(at, at + length))) fail(at, TOO_LARGE)
        add(value)
      },
      onError(code, at) {
        const name = printParseErrorCode(code)
        const unclosed = open.at(-1)?.keys.length ? 'CloseBraceExpected' : 'CloseBracketExpected'
        fail(at, PROBLEMS[name === 'CommaExpected' ? unclosed : name] ?? VALUE)
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  )
  if (root.length === 0) throw new SyntaxError('it is empty.')
  return root[0]
}

/** JSON that is pasted from a page or typed in Chinese may be indented with spaces that the parser does not know. */
function withPlainSpaces(text: string): string {
  if (!/[^\S \t\r\n]/.test(text)) return text
  const scanner = jsonc().createScanner(text)
  let plain = ''
  while (scanner.getPosition() < text.length) {
    scanner.scan()
    const token = text.slice(scanner.getTokenOffset(), scanner.getPosition())
    plain += token.startsWith('"') ? token : token.replace(/[^\S\n]/g, ' ')
  }
  return plain
}
