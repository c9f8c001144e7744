import { ToolyardError } from '../../core/errors.js'
import { createIndex, type Dialect } from './dialect.js'
import { MIGRATIONS, type Migration } from './migrations.js'
import { execute, exists, type Program, select } from './program.js'
import { type Table, table } from './table.js'

const applied = table('migrations', { columns: { version: 'integer' }, key: ['version'] })

/** 0 for a database without Toolyard's tables. It only reads, and refuses a schema from a newer release. */
export function* schemaVersion(dialect: Dialect, location: string, migrations = MIGRATIONS): Program<number> {
  if (!(yield* exists(dialect.findTable, [applied.name]))) return 0
  const [row] = yield* select<{ version: number | null }>(`SELECT MAX(version) AS version FROM ${applied.name}`)
  const version = row?.version ?? 0
  if (version <= migrations.length) return version
  throw new ToolyardError(
    'store-too-new',
    `The store at ${location} has schema version ${version}, and this Toolyard knows ${migrations.length}. Upgrade Toolyard.`,
  )
}

/**
 * The caller holds a lock that keeps other processes out. MySQL cannot roll DDL back, so a migration is recorded
 * last, and one that was cut short runs again from its start.
 */
export function* migrate(dialect: Dialect, location: string, migrations = MIGRATIONS): Program<void> {
  let version = yield* schemaVersion(dialect, location, migrations)
  for (const migration of migrations.slice(version)) {
    const { tables = [], renamed = [], columns = [], indexes = [], droppedIndexes = [], rewrite } = migration
    const created = tables.map((table) => asFirstReleased(table, migrations))
    for (const sql of [applied, ...created].flatMap(dialect.create)) yield* execute(sql)
    for (const [table, formerName] of renamed) yield* rename(dialect, table, formerName)
    for (const [table, name] of columns) yield* addColumn(dialect, table, name)
    for (const [table, name] of indexes) yield* addIndex(dialect, table, name)
    for (const [table, name] of droppedIndexes) yield* dropIndex(dialect, table, name)
    if (rewrite && dialect.beginAfterDdl) yield* execute(dialect.beginAfterDdl)
    if (rewrite) yield* rewrite(dialect)
    yield* applied.insert({ version: ++version })
  }
}

/** A new store and an old one thus go through the same statements. */
function asFirstReleased(table: Table, migrations: readonly Migration[]): Table {
  const original = (kind: 'columns' | 'indexes', name: string): boolean =>
    !migrations.some((migration) => migration[kind]?.some(([to, added]) => to.name === table.name && added === name))
  const renaming = migrations.flatMap(({ renamed = [] }) => renamed).find(([{ name }]) => name === table.name)
  return {
    ...table,
    name: renaming?.[1] ?? table.name,
    columns: table.columns.filter(({ name }) => original('columns', name)),
    indexes: table.indexes.filter(({ name }) => original('indexes', name)),
  }
}

function* rename(dialect: Dialect, { name }: Table, formerName: string): Program<void> {
  if (yield* exists(dialect.findTable, [name])) return
  yield* execute(`ALTER TABLE ${formerName} RENAME TO ${name}`)
}

function* addColumn(dialect: Dialect, table: Table, name: string): Program<void> {
  const column = table.columns.find((column) => column.name === name)
  if (!column?.optional) throw new Error(`${table.name} declares no optional column ${name}`)
  if (yield* exists(dialect.findColumn, [table.name, name])) return
  yield* execute(`ALTER TABLE ${table.name} ADD COLUMN ${name} ${dialect.types[column.type]}`)
}

function* addIndex(dialect: Dialect, table: Table, name: string): Program<void> {
  const index = table.indexes.find((index) => index.name === name)
  if (!index) throw new Error(`${table.name} declares no index ${name}`)
  if (yield* exists(dialect.findIndex, [table.name, name])) return
  yield* execute(createIndex(table, { ...index, sparse: dialect.hasSparseIndexes ? index.sparse : undefined }, ''))
}

function* dropIndex(dialect: Dialect, table: Table, name: string): Program<void> {
  if (yield* exists(dialect.findIndex, [table.name, name])) yield* execute(dialect.dropIndex(table.name, name))
}
