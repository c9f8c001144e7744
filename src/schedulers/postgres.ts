import { ToolyardError } from '../core/errors.js'
import { loadOptional } from '../support/optional-package.js'
import type { Broker } from './broker.js'
import { COMMAND_MS, CONNECT_MS } from './connection.js'

const CHANNEL = 'toolyard_feed'
/** A BullMQ worker holds one of these connections for LISTEN. */
const POOL_SIZE = 4
/** NOTIFY takes less than 8,000 bytes. This is a multiple of four, so base64 is cut between whole groups. */
const PART_LENGTH = 7900

async function load() {
  const purpose = 'A queue in PostgreSQL'
  const need = { purpose, install: 'bullmq pg' }
  const packages = await Promise.all([loadOptional('bullmq', need), loadOptional('pg', need)])
  if ('createPostgresBackend' in packages[0]) return packages
  throw new ToolyardError('missing-package', `${purpose} needs BullMQ 6. Run: npm install bullmq@6`)
}

/** Keeps jobs in BullMQ's schema in the store's database, and sends pub/sub messages by LISTEN and NOTIFY. */
export function postgresBroker(url: string): Broker {
  const timeouts = { connectionTimeoutMillis: CONNECT_MS, query_timeout: COMMAND_MS, keepAlive: true }
  return {
    url,
    load,

    async openBullMq({ fail, onClose }) {
      const [{ Queue, Worker, createPostgresBackend, runMigrations, DEFAULT_SCHEMA }, { default: pg }] = await load()
      // We create the pool: in BullMQ's own, a connection that breaks while checked out would end the process.
      const pool = new pg.Pool({
        ...timeouts,
        connectionString: url,
        max: POOL_SIZE,
        // It runs once for each new connection. PgBouncer refuses these settings as start-up parameters.
        verify: (client, done) => client.query(sessionSettings(DEFAULT_SCHEMA), (error) => done(error)),
      })
      pool.on('error', fail).on('connect', (client) => client.on('error', fail))
      onClose(() => pool.end())
      const client = await pool.connect()
      await runMigrations(client).finally(() => client.release(true))
      return {
        queue: (name, options) => new Queue(name, { ...options, connection: pool }, createPostgresBackend),
        worker: (name, perform, options) =>
          new Worker(name, perform, { ...options, connection: pool }, createPostgresBackend),
      }
    },

    async listen({ fail, onClose }, onMessage) {
      const [, { default: pg }] = await load()
      const client = new pg.Client({ ...timeouts, connectionString: url })
      const join = joiner(onMessage)
      client.on('error', fail).on('notification', ({ payload = '' }) => join(payload))
      onClose(() => client.end())
      await client.connect()
      await client.query(`LISTEN ${CHANNEL}`)
      // The notifications of one statement arrive together and in order.
      return (message) => client.query('SELECT pg_notify($1, unnest($2::text[]))', [CHANNEL, split(message)])
    },
  }
}

/** Without the timeout, a process that freezes while it migrates would keep every other from connecting. */
function sessionSettings(schema: string): string {
  return `SET search_path = ${schema}; SET idle_in_transaction_session_timeout = ${CONNECT_MS}`
}

/** Each part begins with the number of those still to come. Base64 suits a database of any encoding. */
function split(message: string): string[] {
  const text = Buffer.from(message).toString('base64')
  const count = Math.ceil(text.length / PART_LENGTH)
  return Array.from(
    { length: count },
    (_, index) => `${count - index - 1} ${text.slice(index * PART_LENGTH, (index + 1) * PART_LENGTH)}`,
  )
}

function joiner(onMessage: (message: string) => void): (part: string) => void {
  const pieces: Buffer[] = []
  return (part) => {
    const [toCome, text = ''] = part.split(' ')
    pieces.push(Buffer.from(text, 'base64'))
    if (!(Number(toCome) > 0)) onMessage(Buffer.concat(pieces.splice(0)).toString())
  }
}
