import { blocksIn, type Page } from './pages.js'

export const SHELL_LANGUAGES = ['sh', 'bash']

export interface Command {
  readonly line: number
  readonly words: readonly string[]
}

/** A quoted stretch stays in its word, and so does the `|` of `show|remove`. */
const WORD = /\$\(|[();]|(?:'[^']*'|"[^"]*"|\$(?!\()|[^\s'"();$])+/g
const SEPARATORS = ['&&', '||', '|', '&', ';', '$(', '(', ')', '{', '}']

/** The commands of a page's shell blocks, and each piece of inline code read as one. */
export function commandsOf(page: Page): Command[] {
  const lines = blocksIn(page, ...SHELL_LANGUAGES).flatMap(({ line, text }) =>
    [...text.matchAll(/(?:.*\\\n)*.+/g)].map((match) => ({
      line: line + text.slice(0, match.index).split('\n').length - 1,
      text: match[0].replaceAll('\\\n', ' '),
    })),
  )
  return [...lines, ...page.spans].flatMap(({ line, text }) => split(text).map((words) => ({ line, words })))
}

function split(text: string): string[][] {
  const commands: string[][] = [[]]
  for (const word of text.match(WORD) ?? []) {
    if (word.startsWith('#')) break
    const current = commands.at(-1) ?? []
    if (SEPARATORS.includes(word)) commands.push([])
    else if (current.length > 0 || !/^\w+=/.test(word)) current.push(word.replace(/^(['"])(.*)\1$/, '$2'))
  }
  return commands.filter((words) => words.length > 0)
}
