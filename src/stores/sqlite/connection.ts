import type { DatabaseSync, StatementSync } from 'node:sqlite'
import type { Work } from '../sql/database.js'
import { type Reply, type Row, runNow, type Statement } from '../sql/program.js'
import { sqlite } from './dialect.js'

/** One handle on a file, with its prepared statements. It throws the driver's own errors. */
export class Connection {
  readonly #handle: DatabaseSync
  readonly #statements = new Map<string, StatementSync>()
  #syncing: boolean | undefined

  constructor(handle: DatabaseSync) {
    this.#handle = handle
  }

  run<Result>(work: Work<Result>): Result {
    return runNow(work(sqlite), this.#send)
  }

  /** Holds the write lock from the start, as a transaction that began by reading could not wait for it. */
  transact<Result>(sync: boolean, body: () => Result): Result {
    if (sync !== this.#syncing) this.#handle.exec(`PRAGMA synchronous = ${sync ? 'FULL' : 'NORMAL'}`)
    this.#syncing = sync
    this.#prepared('BEGIN IMMEDIATE').run()
    try {
      const result = body()
      this.#prepared('COMMIT').run()
      return result
    } catch (error) {
      this.#rollBack()
      throw error
    }
  }

  /** Moves the log into the main file, and empties it. Returns `busy` if another connection is using it. */
  checkpoint(): 'done' | 'busy' | 'failed' {
    try {
      return this.#handle.prepare('PRAGMA wal_checkpoint(TRUNCATE)').all()[0]?.busy ? 'busy' : 'done'
    } catch {
      // On a full disk the commits stay in the log, where the next to open the file finds them.
      return 'failed'
    }
  }

  close(): void {
    this.#handle.close()
  }

  readonly #send = ({ sql, values, returns }: Statement): Reply => {
    const statement = this.#prepared(sql)
    return returns === 'rows' ? (statement.all(...values) as Row[]) : Number(statement.run(...values).changes)
  }

  #prepared(sql: string): StatementSync {
    let statement = this.#statements.get(sql)
    if (!statement) {
      statement = this.#handle.prepare(sql)
      this.#statements.set(sql, statement)
    }
    return statement
  }

  #rollBack(): void {
    // One driver throws a failed statement's error again when it is next used.
    this.#statements.clear()
    try {
      this.#handle.exec('ROLLBACK')
    } catch {
      // After some errors, a full disk among them, SQLite has rolled back by itself.
    }
  }
}
