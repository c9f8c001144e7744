import type { DatabaseSync } from 'node:sqlite'
import { pathToFileURL } from 'node:url'
import { installedPackages } from '../../support/package.js'
import { backOff, type Fault, storeError } from '../sql/faults.js'

export type Driver = typeof DatabaseSync

const ADDON = '@photostructure/sqlite'
const PURPOSE = 'SQLite on a Node before 22.13'
const BUSY_LIMIT_MS = 5000

/** By SQLite's result codes: an extended one if it is here, else its low byte. */
const FAULTS: Readonly<Record<number, Fault>> = {
  5: 'contention', // BUSY
  6: 'contention', // LOCKED
  10: 'unreachable', // IOERR
  11: 'invalid', // CORRUPT
  13: 'full', // FULL
  15: 'contention', // PROTOCOL
  26: 'invalid', // NOTADB
  778: 'full', // IOERR_WRITE, which is how a quota or a limit on file size shows
  4874: 'full', // IOERR_SHMSIZE
}

export function loadDriver(): Driver {
  return builtInDriver() ?? installedPackages(PURPOSE)(ADDON).DatabaseSync
}

/** What another thread imports to get the same driver. */
export function driverModule(): string {
  return builtInDriver() ? 'node:sqlite' : pathToFileURL(installedPackages(PURPOSE).resolve(ADDON)).href
}

function builtInDriver(): Driver | undefined {
  // Some Node versions warn that this module is experimental, which users cannot act on. Loading is synchronous, so no
  // other warning is lost.
  const { emitWarning } = process
  process.emitWarning = () => {}
  try {
    return process.getBuiltinModule('node:sqlite')?.DatabaseSync
  } finally {
    process.emitWarning = emitWarning
  }
}

export function resultCode(error: unknown): number {
  return (error as { errcode?: number }).errcode ?? 0
}

export function faultOf(error: unknown): Fault {
  if (['ENOSPC', 'EDQUOT'].includes((error as NodeJS.ErrnoException).code ?? '')) return 'full'
  return FAULTS[resultCode(error)] ?? FAULTS[resultCode(error) & 0xff] ?? 'refused'
}

/** Tries again while another process has the file. SQLite's own waiting would block the event loop. */
export async function retryWhileBusy<Result>(path: string, action: () => Result): Promise<Result> {
  let giveUpAt: number | undefined
  for (let attempt = 1; ; attempt++) {
    try {
      return action()
    } catch (error) {
      const fault = faultOf(error)
      giveUpAt ??= performance.now() + BUSY_LIMIT_MS
      if (fault !== 'contention' || performance.now() > giveUpAt) throw storeError(fault, path, error)
      await backOff(attempt)
    }
  }
}
