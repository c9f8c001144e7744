import { once } from 'node:events'
import { migrate } from '../sql/migrate.js'
import { execute, type Program, type Reply, runAwaiting, type Statement } from '../sql/program.js'
import { sqlite } from './dialect.js'
import { driverModule } from './driver.js'

/** How long a process waits for another's migration. */
const LOCK_WAIT_MS = 3_600_000

/** It is text, so that it needs no file of its own in a bundle. An error is sent as data, which keeps its code. */
const WORKER = `
  const { parentPort, workerData } = process.getBuiltinModule('node:worker_threads')
  process.emitWarning = () => {}
  import(workerData.driver).then(({ DatabaseSync }) => {
    const handle = new DatabaseSync(workerData.path)
    parentPort.on('message', (statement) => {
      if (!statement) return handle.close(), parentPort.close()
      try {
        const prepared = handle.prepare(statement.sql)
        const { values, returns } = statement
        parentPort.postMessage({ reply: returns === 'rows' ? prepared.all(...values) : prepared.run(...values).changes })
      } catch ({ message, errcode }) {
        parentPort.postMessage({ error: { message, errcode } })
      }
    })
  })`

/** Migrates a file that has data. Its statements run on another thread, as an index can take seconds to build. */
export async function upgradeFile(path: string): Promise<void> {
  // A bundler would take the argument of an imported `Worker` for the name of a file.
  const threads = process.getBuiltinModule('node:worker_threads')
  const worker = new threads.Worker(WORKER, { eval: true, execArgv: [], workerData: { path, driver: driverModule() } })
  const exited = new Promise((resolve) => worker.once('exit', resolve))

  async function send(statement: Statement): Promise<Reply> {
    worker.postMessage(statement)
    const [{ reply, error }] = await once(worker, 'message')
    if (error) throw Object.assign(new Error(error.message), error)
    return reply
  }

  try {
    await runAwaiting(inOneTransaction(path), send)
  } finally {
    // Closing rolls back what a failure left unfinished.
    worker.postMessage(undefined)
    await exited
  }
}

function* inOneTransaction(path: string): Program<void> {
  yield* execute(`PRAGMA busy_timeout = ${LOCK_WAIT_MS}`)
  yield* execute('BEGIN IMMEDIATE')
  yield* migrate(sqlite, path)
  yield* execute('COMMIT')
}
