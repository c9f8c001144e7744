import type { Dialect } from '../sql/dialect.js'
import type { Fault } from '../sql/faults.js'
import type { Program, Reply, Statement } from '../sql/program.js'

/** The server disconnects a process that stalls this long in a transaction, which releases its locks on threads. */
export const STALL_SECONDS = 10

/** A connection that is checked out from a pool. */
export interface Session {
  send(statement: Statement): Promise<Reply>
  release(): void
  /** Closes the connection, which rolls back and releases every lock. */
  destroy(): void
}

export interface Pool {
  borrow(): Promise<Session>
  close(): Promise<void>
}

/** All that differs from one database server to the next. */
export interface Server {
  readonly dialect: Dialect
  /** Starts a READ COMMITTED transaction. */
  readonly begin: string
  /** Whether a WITH clause may hold INSERT and UPDATE. */
  readonly writesInWith: boolean
  /** Waits until no other process migrates, and keeps them out until this transaction's session ends. */
  prepareMigration(): Program<void>
  /** It connects when it is first borrowed from. */
  pool(size: number): Pool
  /** Undefined for an error that did not come from the server. */
  faultOf(error: unknown): Fault | undefined
}

/** A listener for errors that the pool handles by dropping the connection. Without one, they would end the process. */
export function ignore(): void {}
