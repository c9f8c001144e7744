import { type Command, InvalidArgumentError, Option } from 'commander'
import { THREAD_STATUSES } from '../../core/store/journal.js'
import { DEFAULT_STORE } from '../defaults.js'

const UNITS_MS: Readonly<Record<string, number>> = { h: 3_600_000, d: 86_400_000, w: 604_800_000 }

type Action = (...args: never[]) => Promise<void> | void

export function onStore(command: Command): Command {
  return command
    .option('--config <file>', 'the config file (default: ./toolyard.config.{ts,mts,js,mjs,json})')
    .option(
      '--store <url>',
      `a SQLite file, or a postgres:// or mysql:// URL (default: the config's, or ${DEFAULT_STORE})`,
    )
}

export function withJson(command: Command): Command {
  return command.option('--json', 'print JSON')
}

export function paged(command: Command): Command {
  return command
    .option('--limit <count>', 'how many to a page', wholeNumber(1, 500), 20)
    .option('--cursor <cursor>', 'where the last page ended')
}

export function filtered(command: Command): Command {
  return command.option('--owner <id>', "only this owner's").option('--agent <name>', "only this agent's")
}

/** The flags that choose threads. */
export function threadFilters(command: Command): Command {
  return filtered(command)
    .addOption(new Option('--status <status>', 'only those whose latest run has this status').choices(THREAD_STATUSES))
    .option('--failed-tool <name>', 'only those in which a call to this tool failed')
    .option(
      '--since <time>',
      'only those that got their status since then: an age such as 12h, or an ISO 8601 time',
      time,
    )
    .option('--until <time>', 'only those that got their status before then', time)
}

/**
 * Makes the actions of a module that is loaded only when one of them is run, so that no command pays for another's
 * imports. An action gets its command's arguments, and then all the options.
 */
export function runner<Module extends Record<keyof Module, Action>>(load: () => Promise<Module>) {
  return (name: keyof Module) =>
    async function (this: Command): Promise<void> {
      await (await load())[name](...([...this.processedArgs, this.optsWithGlobals()] as never[]))
    }
}

export function wholeNumber(least: number, most = 999_999_999): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text)
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`)
  }
}

export function age(text: string): number {
  const [, count, unit = ''] = /^(\d+(?:\.\d+)?) *([hdw])$/.exec(text.trim().toLowerCase()) ?? []
  const unitMs = UNITS_MS[unit]
  if (unitMs) return Number(count) * unitMs
  throw new InvalidArgumentError('Give hours, days or weeks, such as 12h, 30d or 8w.')
}

function time(text: string): number {
  if (/[hdw]$/i.test(text.trim())) return Math.round(Date.now() - age(text))
  // JavaScript reads a date alone as UTC, but people mean their own midnight.
  const at = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : Number.NaN
  if (!Number.isNaN(at)) return at
  throw new InvalidArgumentError('Give an age such as 12h or 7d, or a time such as 2026-05-01 or 2026-05-01T09:30.')
}

/** For a flag that may be repeated. */
export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value]
}
