import { type Command, InvalidArgumentError } from 'commander'
import { DEFAULT_STORE } from '../defaults.js'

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

/** For a flag that may be repeated. */
export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value]
}
