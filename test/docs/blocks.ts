import ts from 'typescript'
import type { Block, Page } from './pages.js'
import { SHELL_LANGUAGES } from './shell.js'
import { SCRIPT_LANGUAGES } from './types.js'

const LANGUAGES = [...SCRIPT_LANGUAGES, ...SHELL_LANGUAGES, 'json', 'jsonc', 'mermaid', 'nginx', 'sql', 'text', 'yaml']

/** JSON must parse, and no block may go unchecked for want of a language, or by another spelling of one. */
export function blockProblems(page: Page): string[] {
  return page.blocks.flatMap((block) => {
    const problem = problemOf(block)
    return problem ? `${page.path}:${block.line}: ${problem}` : []
  })
}

function problemOf({ language, text }: Block): string | undefined {
  if (!LANGUAGES.includes(language)) return `mark this block as one of ${LANGUAGES.join(', ')}`
  if (language === 'jsonc') {
    const { error } = ts.parseConfigFileTextToJson('block.json', text)
    return error && ts.flattenDiagnosticMessageText(error.messageText, '\n')
  }
  try {
    if (language === 'json') JSON.parse(text)
  } catch (error) {
    return String(error)
  }
}
