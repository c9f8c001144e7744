import { statSync } from 'node:fs'
import { kindOf, redactLocation } from './location.js'
import type { Database, OpenOptions } from './sql/database.js'
import { schemaVersion } from './sql/migrate.js'

/** Takes a result of `parseLocation`, and loads only that database's driver. */
export async function connect(location: string, options?: OpenOptions): Promise<Database> {
  switch (kindOf(location)) {
    case 'postgres':
      return (await import('./servers/postgres.js')).openPostgres(location, options)
    case 'mysql':
      return (await import('./servers/mysql.js')).openMysql(location, options)
    case 'sqlite':
      return (await import('./sqlite/open.js')).openSqlite(location, options)
  }
}

/** The schema's version, or 0 where there is no store yet. It creates and migrates nothing. */
export async function versionAt(location: string): Promise<number> {
  if (kindOf(location) === 'sqlite' && !statSync(location, { throwIfNoEntry: false })?.size) return 0
  const database = await connect(location, { upgrade: false })
  return database.read((dialect) => schemaVersion(dialect, redactLocation(location))).finally(() => database.close())
}
