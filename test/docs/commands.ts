import { execFile } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { type Page, ROOT } from './pages.js'
import { commandsOf } from './shell.js'

const { bin, scripts } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))
const PROGRAM = new RegExp(`^(npx )?toolyard |^node ${bin.toolyard} `)

/** Commands, flags, npm scripts and files of this project that a page names and that do not exist. */
export async function commandProblems(page: Page): Promise<string[]> {
  const problems: string[] = []
  for (const { line, words } of commandsOf(page)) {
    for (const problem of await problemsOf(words)) problems.push(`${page.path}:${line}: ${problem}`)
  }
  return problems
}

async function problemsOf(words: readonly string[]): Promise<string[]> {
  const problems = words
    .filter((word) => /^(examples|bench|test|\.ci)\/[\w./-]+\.\w+$/.test(word) && !existsSync(join(ROOT, word)))
    .map((path) => `there is no ${path}`)
  const [program, verb, script] = words
  if (program === 'npm' && verb === 'run' && script && !Object.hasOwn(scripts, script)) {
    problems.push(`package.json has no script "${script}"`)
  }
  if (PROGRAM.test(words.join(' ')))
    problems.push(...(await usageProblems([], words.slice(program === 'toolyard' ? 1 : 2))))
  return problems
}

/** Also reads a synopsis, such as `tools show|remove CODE [--json]`. */
async function usageProblems(path: string[], words: string[], inherited: string[] = []): Promise<string[]> {
  const help = await helpOf(path)
  const flags = [...inherited, ...help.flags]
  const [next = '', ...rest] = words.map((word) => word.replace(/[[\]]/g, ''))
  const command = ['toolyard', ...path].join(' ')
  if (help.commands.length > 0 && /^[a-z]/.test(next)) {
    const problems = next.split('|').map((name) => {
      if (help.commands.includes(name)) return usageProblems([...path, name], rest, flags)
      return [`${command} has no command "${name}"`]
    })
    return (await Promise.all(problems)).flat()
  }
  return [next, ...rest]
    .flatMap((word) => word.split('|'))
    .flatMap((word) => word.match(/^--?[a-z][\w-]*/) ?? [])
    .filter((flag) => !flags.includes(flag))
    .map((flag) => `${command} has no flag ${flag}`)
}

const helps = new Map<string, Promise<{ stdout: string }>>()

async function helpOf(path: readonly string[]) {
  const key = path.join(' ')
  if (!helps.has(key))
    helps.set(key, promisify(execFile)(process.execPath, [join(ROOT, bin.toolyard), ...path, '--help']))
  const { stdout } = await helps.get(key)!
  const [options = '', commands = ''] = stdout.split('\nCommands:\n')
  return {
    flags: [...options.matchAll(/^ {2}(?:(-\w), )?(--[\w-]+)/gm)].flatMap((match) => match.slice(1)),
    commands: commands.match(/(?<=^ {2})[\w-]+/gm) ?? ([] as string[]),
  }
}
