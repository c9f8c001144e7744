import type { ColumnType, Table, UpsertSyntax } from './table.js'

/** All that differs in the SQL of one database from the next. */
export interface Dialect extends UpsertSyntax {
  readonly types: Readonly<Record<ColumnType, string>>
  /** The database's own time, in milliseconds since the epoch. */
  readonly now: string
  /** Ends a SELECT whose rows nobody else may change before this transaction ends. */
  readonly forUpdate: string
  /** Selects a row if the table named by its one value exists. */
  readonly findTable: string
  /** The next two queries take the table's name, and then the name of the column or the index. */
  readonly findColumn: string
  readonly findIndex: string
  /** Starts a transaction again, where DDL commits the one that it is in. */
  readonly beginAfterDdl?: string
  readonly hasSparseIndexes: boolean
  dropIndex(table: string, index: string): string
  /** Moves a serial column's counter past the rows that were given their numbers, where it does not follow by itself. */
  catchUpSerial?(table: string, column: string): string
  /** Statements that create the table and its indexes, and are harmless to repeat. */
  create(table: Table): string[]
}

export function standardOnConflict(key: readonly string[], columns: readonly string[]): string {
  const changes = columns.map((column) => `${column} = excluded.${column}`)
  return `ON CONFLICT (${key.join(', ')}) DO UPDATE SET ${changes.join(', ')}`
}

export function createTable(table: Table, types: Dialect['types'], extras: readonly string[] = []): string {
  const columns = table.columns.map(
    ({ name, type, optional }) => `${name} ${types[type]}${optional ? '' : ' NOT NULL'}`,
  )
  const parts = [...columns, `PRIMARY KEY (${table.key.join(', ')})`, ...extras]
  return `CREATE TABLE IF NOT EXISTS ${table.name} (${parts.join(', ')})`
}

export function createIndexes(table: Table): string[] {
  return table.indexes.map((index) => createIndex(table, index, 'IF NOT EXISTS '))
}

export function createIndex(
  table: Table,
  { name, on, unique, sparse }: Table['indexes'][number],
  guard: string,
): string {
  const filter = sparse ? ` WHERE ${sparse} IS NOT NULL` : ''
  return `CREATE ${unique ? 'UNIQUE ' : ''}INDEX ${guard}${name} ON ${table.name} (${on.join(', ')})${filter}`
}
