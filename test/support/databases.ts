import { randomBytes } from 'node:crypto'
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, it, onTestFinished } from 'vitest'

export type ServerKind = 'postgres' | 'mysql'
export type Kind = 'memory' | 'sqlite' | 'pgbouncer' | ServerKind

export const SERVERS = ['postgres', 'mysql'] as const
export const DURABLE = ['sqlite', ...SERVERS] as const
export const KINDS = ['memory', ...DURABLE] as const

const VARIABLES = {
  postgres: 'TOOLYARD_TEST_POSTGRES',
  mysql: 'TOOLYARD_TEST_MYSQL',
  pgbouncer: 'TOOLYARD_TEST_PGBOUNCER',
}

/** Declares the suite once for each kind. One whose server is not set says that it skipped, which fails in CI. */
export function describeEach<K extends Kind>(kinds: readonly K[], title: string, suite: (kind: K) => void) {
  for (const kind of kinds) {
    const variable = VARIABLES[kind as ServerKind]
    describe(`${title} on ${kind}`, () => {
      if (!variable || process.env[variable]) return suite(kind)
      it(`needs ${variable}`, ({ skip }) => {
        if (process.env.CI === 'true') throw new Error(`${variable} must be set in CI`)
        console.warn(`Skipped "${title}" on ${kind}: ${variable} is not set`)
        skip()
      })
    })
  }
}

/** The location of a new, empty database, which is removed when the running test ends. */
export async function freshDatabase(kind: Exclude<Kind, 'memory'>): Promise<string>
export async function freshDatabase(kind: Kind): Promise<string | undefined>
export async function freshDatabase(kind: Kind) {
  if (kind === 'memory') return undefined
  if (kind === 'sqlite') return join(freshFolder(), 'store.db')
  const server = process.env[VARIABLES[kind]]!
  const name = `toolyard_test_${randomBytes(8).toString('hex')}`
  await query(server, `CREATE DATABASE ${name}`)
  onTestFinished(async () => {
    await query(server, `DROP DATABASE ${name}${kind === 'mysql' ? '' : ' WITH (FORCE)'}`)
  })
  const url = new URL(server)
  url.pathname = `/${name}`
  return url.href
}

/** It is removed when the running test ends. */
export function freshFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'toolyard-test-')))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** Runs one statement on a server, over a connection of its own. */
export async function query(url: string, sql: string): Promise<any[]> {
  if (url.startsWith('mysql:')) {
    const connection = await (await import('mysql2/promise')).createConnection(url)
    return (await connection.query<any[]>(sql).finally(() => connection.end()))[0]
  }
  const client = new (await import('pg')).Client(url)
  await client.connect()
  return (await client.query(sql).finally(() => client.end())).rows
}
