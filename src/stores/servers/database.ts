import { messageOf, ToolyardError } from '../../core/errors.js'
import { redactLocation } from '../location.js'
import type { Database, OpenOptions, Work, WriteOptions } from '../sql/database.js'
import type { Dialect } from '../sql/dialect.js'
import { backOff, type Fault, storeError } from '../sql/faults.js'
import { migrate, schemaVersion } from '../sql/migrate.js'
import { MIGRATIONS } from '../sql/migrations.js'
import { execute, type Program, type Reply, runAwaiting, type Statement } from '../sql/program.js'
import { ignore, type Pool, type Server, type Session } from './server.js'
import type { Settings } from './settings.js'

/** A renewal that takes longer is of no use, and the next one needs the connection. */
const URGENT_MS = 5000
const CLOSE_MS = 2000
const SPARE_ATTEMPTS = 10

interface Lane {
  readonly pool: Pool
  readonly statementMs: number
  /** Its connection is not used again, which frees the locks that outlive a transaction. */
  readonly discardsConnection?: boolean
}

export async function serverDatabase(server: Server, settings: Settings, options: OpenOptions = {}): Promise<Database> {
  const location = redactLocation(settings.url.href)
  const common: Lane = { pool: server.pool(settings.poolSize), statementMs: settings.statementMs }
  const reserved: Lane = { pool: server.pool(1), statementMs: Math.min(settings.statementMs, URGENT_MS) }
  // An index on a large table takes as long as it takes.
  const migrating: Lane = { ...common, statementMs: Infinity, discardsConnection: true }
  const running = new Set<Promise<unknown>>()

  async function borrow({ pool }: Lane): Promise<Session> {
    const borrowing = pool.borrow()
    try {
      return await inTime(borrowing, settings.connectMs)
    } catch (error) {
      borrowing.then((late) => late.release(), ignore)
      throw storeError(server.faultOf(error) ?? handshakeFault(error), location, error)
    }
  }

  async function perform<Result>(work: Work<Result>, lane: Lane): Promise<Result> {
    for (let attempt = 1; ; attempt++) {
      const session = await borrow(lane)
      // Stays `refused` when the work itself throws.
      let fault = 'refused' as Fault
      let repeatable = false
      const send = (statement: Statement): Promise<Reply> =>
        inTime(session.send(statement), lane.statementMs).catch((error: unknown) => {
          fault = server.faultOf(error) ?? 'unreachable'
          const surelyUncommitted = statement.sql !== 'COMMIT' && !(error instanceof NoReplyError)
          repeatable = fault === 'contention' || (fault === 'unreachable' && surelyUncommitted)
          throw error
        })
      try {
        const result = await runAwaiting(work(server.dialect), send)
        if (lane.discardsConnection) session.destroy()
        else session.release()
        return result
      } catch (error) {
        session.destroy()
        // Every connection of the pool may have died unnoticed.
        if (!repeatable || attempt === settings.poolSize + SPARE_ATTEMPTS) throw storeError(fault, location, error)
        await backOff(attempt)
      }
    }
  }

  /** If a repeat writes nothing, the cause may be that the first try had committed. */
  async function performOnce<Result>(work: Work<Result | undefined>, lane: Lane): Promise<Result | undefined> {
    let tries = 0
    const result = await perform((dialect) => {
      tries++
      return work(dialect)
    }, lane)
    if (result === undefined && tries > 1) throw storeError('unreachable', location, 'a commit was not acknowledged')
    return result
  }

  async function write<Result>(
    work: Work<Result>,
    { autocommit, urgent, inOneStatement, wasCommitted }: WriteOptions<Result>,
  ): Promise<Result> {
    const lane = urgent ? reserved : common
    if (autocommit) return perform(work, lane)
    const done = inOneStatement && server.writesInWith ? await performOnce(inOneStatement, lane) : undefined
    if (done !== undefined) return done
    let committing: { result: Result } | undefined
    function* noted(dialect: Dialect): Program<Result> {
      committing = undefined
      committing = { result: yield* work(dialect) }
      return committing.result
    }
    try {
      return await perform(() => transaction(server, noted), lane)
    } catch (error) {
      if (!wasCommitted || !committing || !(error instanceof ToolyardError && error.retryable)) throw error
      const { result } = committing
      if (await perform(() => wasCommitted(result), lane)) return result
      throw error
    }
  }

  function track<Result>(result: Promise<Result>): Promise<Result> {
    running.add(result)
    return result.finally(() => running.delete(result))
  }

  function* upgrade(dialect: Dialect): Program<void> {
    yield* server.prepareMigration()
    yield* migrate(dialect, location)
  }

  async function close(): Promise<void> {
    await Promise.allSettled(running)
    // A dead or hanging connection cannot close cleanly, so the wait is limited.
    await Promise.allSettled([common, reserved].map(({ pool }) => inTime(pool.close(), CLOSE_MS)))
  }

  try {
    const version = await perform((dialect) => schemaVersion(dialect, location), common)
    if (options.upgrade !== false && version < MIGRATIONS.length) {
      await perform(() => transaction(server, upgrade), migrating)
    }
  } catch (error) {
    await close()
    throw error
  }

  return { read: (work) => track(perform(work, common)), write: (work, how) => track(write(work, how)), close }
}

function* transaction<Result>({ begin, dialect }: Server, work: Work<Result>): Program<Result> {
  yield* execute(begin)
  const result = yield* work(dialect)
  yield* execute('COMMIT')
  return result
}

/** A password or TLS failure is permanent. Many such errors have no code to recognise them by. */
function handshakeFault(error: unknown): Fault {
  const { syscall, code } = error as NodeJS.ErrnoException
  // A certificate's file.
  if (syscall === 'open') return 'refused'
  if (syscall || code === 'ECONNRESET') return 'unreachable'
  return /auth|password|SASL|SSL|certificate|secure connection/i.test(messageOf(error)) ? 'refused' : 'unreachable'
}

class NoReplyError extends Error {}

/** A network that drops packets gives no error of its own for many minutes. */
function inTime<Result>(reply: Promise<Result>, limitMs: number): Promise<Result> {
  if (limitMs === Infinity) return reply
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new NoReplyError(`no answer in ${limitMs / 1000} s`)), limitMs)
    reply.then(resolve, reject).finally(() => clearTimeout(timer))
  })
}
