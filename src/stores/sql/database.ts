import { ToolyardError } from '../../core/errors.js'
import type { Dialect } from './dialect.js'
import type { Program } from './program.js'

/** Work may be rolled back and begun again, so it must have no effect but its statements. */
export type Work<Result> = (dialect: Dialect) => Program<Result>

export interface WriteOptions<Result = unknown> {
  /** It is on disk before it resolves. */
  readonly sync: boolean
  /** Each statement is independent and idempotent, so a database server needs no BEGIN and COMMIT. */
  readonly autocommit?: boolean
  /** It never waits behind other work for a server's connection. */
  readonly urgent?: boolean
  /** The runtime has already batched this tick's writes, so SQLite does not wait another tick for more. */
  readonly alreadyBatched?: boolean
  /**
   * The same work as one statement with INSERTs in its WITH clause, which is tried first on a server that allows that.
   * It returns undefined if it wrote nothing, and must write nothing the second time that it is sent.
   */
  readonly inOneStatement?: Work<Result | undefined>
  /** Asked when a commit's acknowledgement is lost. If it finds what the work wrote, the write has succeeded. */
  wasCommitted?(result: Result): Program<boolean>
}

export const SYNCED = { sync: true } as const
export const UNSYNCED = { sync: false } as const

export interface OpenOptions {
  /** False leaves an older schema as it is. */
  readonly upgrade?: boolean
}

/** What every repository is written on. */
export interface Database {
  /** Takes no lock. Each statement sees what was committed when it began. */
  read<Result>(work: Work<Result>): Promise<Result>
  /** All or nothing. */
  write<Result>(work: Work<Result>, options: WriteOptions<NoInfer<Result>>): Promise<Result>
  /** Empties the database's own log of the rows that were deleted. A server's log is its operator's. */
  scrub?(): Promise<void>
  /** Waits for work that has begun. */
  close(): Promise<void>
}

/** Connects on first use, and again on the next use if that failed. */
export function lazyDatabase(connect: () => Promise<Database>): Database {
  let connecting: Promise<Database> | undefined
  let closing: Promise<void> | undefined

  function connected(): Promise<Database> {
    if (closing) return Promise.reject(new ToolyardError('store-unavailable', 'The store is closed'))
    connecting ??= connect().catch((error: unknown) => {
      connecting = undefined
      throw error
    })
    return connecting
  }

  return {
    read: (work) => connected().then((database) => database.read(work)),
    write: (work, options) => connected().then((database) => database.write(work, options)),
    scrub: () => connected().then((database) => database.scrub?.()),
    close() {
      closing ??= connecting?.then((database) => database.close(), nothingToClose) ?? Promise.resolve()
      return closing
    },
  }
}

function nothingToClose(): void {}
