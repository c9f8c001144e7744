import { messageOf } from '../core/errors.js'
import { commandLine, shellWord } from './command-line.js'
import type { Flags } from './flags.js'
import { oneLine, terminal } from './terminal.js'

const BAR_WIDTH = 20
export const CLEAR_LINE = '\r\u001b[2K'

export function progressBar(share: number): string {
  return `[${'#'.repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '-')}] ${Math.round(share * 100)}%`
}

export function printJson(value: unknown): void {
  terminal.line(JSON.stringify(value, null, 2))
}

/** Prints the value as JSON if that was asked for, and otherwise calls `show`. */
export function answer({ json }: Flags, value: unknown, show: string | (() => void)): void {
  if (json) printJson(value)
  else if (typeof show === 'string') terminal.line(show)
  else show()
}

export function printFacts(facts: Readonly<Record<string, unknown>>): void {
  for (const [name, value] of Object.entries(facts)) {
    if (value === undefined) continue
    terminal.line(`${name.padEnd(14)}${oneLine(typeof value === 'string' ? value : JSON.stringify(value))}`)
  }
}

export function printMore(cursor: string | undefined): void {
  if (cursor) terminal.line(`More: ${commandLine({ valued: ['--cursor'] })} --cursor ${shellWord(cursor)}`, 'dim')
}

export function warn(error: unknown): void {
  process.stderr.write(`warning: ${oneLine(typeof error === 'string' ? error : messageOf(error))}\n`)
}

/** The first row is the heading. */
export function printTable(table: readonly (readonly string[])[]): void {
  const rows = table.map((row) => row.map((cell) => oneLine(cell)))
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0),
  )
  for (const [index, row] of rows.entries()) {
    const cells = row.map((cell, column) => cell.padEnd(widths[column] ?? 0))
    terminal.line(cells.join('  ').trimEnd(), index === 0 ? 'bold' : undefined)
  }
}

/** Swedish is the locale that writes 2030-01-31 14:05. */
export function localTime(at: number): string {
  return new Date(at).toLocaleString('sv', { dateStyle: 'short', timeStyle: 'short' })
}
