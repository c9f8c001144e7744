import { createIndexes, createTable, type Dialect, standardOnConflict } from '../sql/dialect.js'

export const sqlite: Dialect = {
  // REAL stores a whole number as compactly as INTEGER does.
  types: { serial: 'INTEGER', integer: 'INTEGER', real: 'REAL', time: 'REAL', id: 'TEXT', text: 'TEXT', json: 'TEXT' },
  now: "(unixepoch('subsec') * 1000)",
  // A writer has the whole file.
  forUpdate: '',
  findTable: "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?",
  findColumn: 'SELECT 1 FROM pragma_table_info(?) WHERE name = ?',
  findIndex: 'SELECT 1 FROM pragma_index_list(?) WHERE name = ?',
  hasSparseIndexes: true,
  dropIndex: (_table, index) => `DROP INDEX ${index}`,
  onConflict: standardOnConflict,
  create(table) {
    // WITHOUT ROWID saves a second B-tree, but wastes most of a page on long rows.
    const needsRowid = table.columns.some(({ type }) => type === 'serial' || type === 'text')
    return [`${createTable(table, sqlite.types)}${needsRowid ? '' : ' WITHOUT ROWID'}`, ...createIndexes(table)]
  },
}
