import type { Socket } from 'node:net'
import type { PoolConnection, ResultSetHeader } from 'mysql2/promise'
import { loadOptional } from '../../support/optional-package.js'
import type { Database, OpenOptions } from '../sql/database.js'
import { createTable, type Dialect } from '../sql/dialect.js'
import type { Fault } from '../sql/faults.js'
import { type Row, select } from '../sql/program.js'
import { serverDatabase } from './database.js'
import { ignore, type Pool, type Server, type Session, STALL_SECONDS } from './server.js'
import { settingsOf, takeMysqlTls } from './settings.js'

/** By the server's error number. */
const FAULTS: Readonly<Record<number, Fault>> = {
  1021: 'full', // disk
  1040: 'unreachable', // too many connections
  1053: 'unreachable', // shutting down
  1062: 'contention', // two writers inserted one key
  1114: 'full', // table
  1203: 'unreachable', // too many connections for this user
  1205: 'contention', // lock timeout
  1213: 'contention', // deadlock
  1290: 'unreachable', // read-only, as during a failover
  1317: 'unreachable', // interrupted
  1461: 'unreachable', // too many prepared statements
  4031: 'unreachable', // silent for too long
}

/** MySQL has no limit for a stalled transaction alone, so this one also ends connections that are merely idle. */
const SESSION_SETTINGS = `SET SESSION transaction_isolation = 'READ-COMMITTED', time_zone = '+00:00', autocommit = 1,
  sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', wait_timeout = ${STALL_SECONDS}`

/** The server allows 16,382 in all, by default. */
const PREPARED_PER_CONNECTION = 100
/** What the protocol adds to each value, at most. */
const VALUE_BYTES = 12

class PacketTooLargeError extends Error {}

export const mysql: Dialect = {
  types: {
    serial: 'BIGINT AUTO_INCREMENT',
    integer: 'BIGINT',
    real: 'DOUBLE',
    time: 'DOUBLE',
    id: 'VARCHAR(191)',
    text: 'LONGTEXT',
    json: 'LONGTEXT',
  },
  now: '(UNIX_TIMESTAMP(NOW(3)) * 1000)',
  forUpdate: 'FOR UPDATE',
  findTable: 'SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?',
  findColumn:
    'SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = ? AND column_name = ?',
  findIndex:
    'SELECT 1 FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name = ? AND index_name = ?',
  beginAfterDdl: 'BEGIN',
  hasSparseIndexes: false,
  dropIndex: (table, index) => `DROP INDEX ${index} ON ${table}`,
  onConflict: (_key, columns) =>
    `AS fresh ON DUPLICATE KEY UPDATE ${columns.map((column) => `${column} = fresh.${column}`).join(', ')}`,
  create(table) {
    // In one statement, a table comes whole or not at all.
    const indexes = table.indexes.map(
      ({ name, on, unique }) => `${unique ? 'UNIQUE ' : ''}KEY ${name} (${on.join(', ')})`,
    )
    // The older utf8mb4_bin ignores trailing spaces.
    return [`${createTable(table, mysql.types, indexes)} ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_0900_bin`]
  },
}

export async function openMysql(location: string, options?: OpenOptions): Promise<Database> {
  const settings = settingsOf(location)
  const ssl = takeMysqlTls(settings.url)
  const { createPool } = await loadOptional('mysql2/promise', { purpose: 'A MySQL store', install: 'mysql2' })

  function pool(connectionLimit: number): Pool {
    const connections = createPool({
      uri: settings.url.href,
      ssl,
      charset: 'utf8mb4',
      connectionLimit,
      connectTimeout: settings.connectMs,
      maxPreparedStatements: PREPARED_PER_CONNECTION,
    })
    return { borrow: async () => sessionOn(await connections.getConnection()), close: () => connections.end() }
  }

  const server: Server = {
    dialect: mysql,
    begin: 'BEGIN',
    writesInWith: false,
    *prepareMigration() {
      // Lock names are shared by the whole server, and have at most 64 characters.
      const sql = "SELECT GET_LOCK(CONCAT('toolyard:', LEFT(DATABASE(), 55)), -1) AS taken"
      const [lock] = yield* select(sql)
      if (lock?.taken !== 1) throw new Error('the lock for migrations was not granted')
    },
    pool,
    faultOf(error) {
      if (error instanceof PacketTooLargeError) return 'refused'
      const { errno = 0, sqlMessage } = error as { errno?: number; sqlMessage?: string }
      return sqlMessage === undefined ? undefined : (FAULTS[errno] ?? 'refused')
    },
  }
  return serverDatabase(server, settings, options)
}

/** The `max_allowed_packet` of each connection that has been set up. */
const packetLimits = new WeakMap<Socket, number>()

async function setUp(connection: PoolConnection): Promise<number> {
  connection.connection.on('error', ignore)
  await connection.query(SESSION_SETTINGS)
  const [rows] = await connection.query('SELECT @@max_allowed_packet AS bytes')
  return Number((rows as Row[])[0]?.bytes)
}

/** MySQL would close the connection instead, which looks like an outage and would be retried for ever. */
function checkSize(texts: readonly (string | null)[], limit: number): void {
  const bytes = texts.reduce((sum, text) => sum + Buffer.byteLength(text ?? '') + VALUE_BYTES, VALUE_BYTES)
  if (bytes > limit)
    throw new PacketTooLargeError(`a write of ${bytes} bytes is over its max_allowed_packet of ${limit}`)
}

function sessionOn(connection: PoolConnection): Session {
  // mysql2 has no setting that lets the process end while connections are idle.
  const { stream: socket } = connection.connection as unknown as { stream: Socket }
  socket.ref()
  return {
    async send({ sql, values, returns }) {
      const limit = packetLimits.get(socket) ?? (await setUp(connection))
      packetLimits.set(socket, limit)
      // Numbers would travel as doubles, which LIMIT refuses. The server converts text to the type that it needs.
      const texts = values.map((value) => (value === null ? null : String(value)))
      checkSize(texts, limit)
      const [result] = await (texts.length === 0 ? connection.query(sql) : connection.execute(sql, texts))
      return returns === 'rows' ? (result as Row[]) : (result as ResultSetHeader).affectedRows
    },
    release() {
      socket.unref()
      connection.release()
    },
    destroy() {
      connection.destroy()
      socket.destroy()
    },
  }
}
