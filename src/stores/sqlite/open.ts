import { mkdirSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Database, OpenOptions } from '../sql/database.js'
import type { Dialect } from '../sql/dialect.js'
import { storeError } from '../sql/faults.js'
import { migrate, schemaVersion } from '../sql/migrate.js'
import { MIGRATIONS } from '../sql/migrations.js'
import { execute, type Program, select } from '../sql/program.js'
import { Connection } from './connection.js'
import { batchingDatabase } from './database.js'
import { type Driver, faultOf, loadDriver, resultCode, retryWhileBusy } from './driver.js'

/** "Tool" in ASCII. It marks the file's header as ours. */
const APPLICATION_ID = 0x546f6f6c
const SMALLEST_DATABASE = 512
const READONLY_ROLLBACK = 776
/** A commit logs each page that it touches, so small pages are cheaper. Smaller still would waste space. */
const PAGE_BYTES = 2048
const LOG_BYTES = 4 * 1024 * 1024
const SETTINGS = `PRAGMA page_size = ${PAGE_BYTES}; PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL;
  PRAGMA wal_autocheckpoint = ${LOG_BYTES / PAGE_BYTES}; PRAGMA journal_size_limit = ${2 * LOG_BYTES};
  PRAGMA secure_delete = ON`

export async function openSqlite(path: string, { upgrade = true }: OpenOptions = {}): Promise<Database> {
  const driver = loadDriver()
  const version = path === ':memory:' ? 0 : await retryWhileBusy(path, () => inspect(driver, path))
  if (upgrade && version > 0 && version < MIGRATIONS.length) {
    const { upgradeFile } = await import('./upgrade.js')
    await upgradeFile(path).catch((error: unknown) => Promise.reject(storeError(faultOf(error), path, error)))
  }
  const connection = await retryWhileBusy(path, () => connect(driver, path, upgrade))
  return batchingDatabase(connection, path)
}

/**
 * Returns the schema's version. It opens the file read-only, because closing a writable handle can checkpoint
 * another program's WAL into its database.
 */
function inspect(driver: Driver, path: string): number {
  mkdirSync(dirname(path), { recursive: true })
  const file = statSync(path, { throwIfNoEntry: false })
  if (file && !file.isFile()) throw storeError('invalid', path, 'it is not a file')
  if (!file?.size) return 0
  // SQLite would take a file of one byte for an empty one.
  if (file.size < SMALLEST_DATABASE) throw storeError('invalid', path, 'file is not a database')
  const connection = new Connection(new driver(path, { readOnly: true }))
  try {
    return connection.run((dialect) => checkedVersion(dialect, path))
  } catch (error) {
    // A process died while it created the file. Only a writer can recover that, and it checks again.
    if (resultCode(error) !== READONLY_ROLLBACK) throw error
    return 0
  } finally {
    connection.close()
  }
}

function connect(driver: Driver, path: string, upgrade: boolean): Connection {
  const handle = new driver(path)
  const connection = new Connection(handle)
  try {
    const version = connection.run((dialect) => checkedVersion(dialect, path))
    handle.exec(SETTINGS)
    if (upgrade && version < MIGRATIONS.length)
      connection.transact(false, () => connection.run((dialect) => adopt(dialect, path)))
    return connection
  } catch (error) {
    connection.close()
    throw error
  }
}

function* checkedVersion(dialect: Dialect, path: string): Program<number> {
  // One statement, since another process may be creating the file right now.
  const [file] = yield* select(
    'SELECT application_id, (SELECT COUNT(*) FROM sqlite_schema) AS objects FROM pragma_application_id',
  )
  if (file?.application_id === APPLICATION_ID) return yield* schemaVersion(dialect, path)
  if (file?.application_id === 0 && file.objects === 0) return 0
  throw storeError('invalid', path, 'it belongs to another program')
}

function* adopt(dialect: Dialect, path: string): Program<void> {
  yield* execute(`PRAGMA application_id = ${APPLICATION_ID}`)
  yield* migrate(dialect, path)
}
