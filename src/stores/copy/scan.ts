import { createHash } from 'node:crypto'
import type { Database } from '../sql/database.js'
import { type Program, type Row, select, type Value } from '../sql/program.js'
import { namesOf, type Table } from '../sql/table.js'

const BATCH_ROWS = 500
/** A batch ends before it has this many bytes of text, unless it is one row. */
const BATCH_BYTES = 512 * 1024

/** A row's values, in the order of its table's columns. */
type Tuple = readonly Value[]

/** Every row as a copy should have it, in batches. Keys sort alike in all three databases. */
export async function* scan(database: Database, table: Table): AsyncGenerator<Tuple[]> {
  for (let last: Row | undefined; ; ) {
    const rows = await database.read(() => batchAfter(table, last))
    if (rows.length === 0) return
    last = rows.at(-1)
    yield rows.map((row) =>
      table.columns.map(({ name, inCopy }) => (inCopy === undefined ? (row[name] ?? null) : inCopy)),
    )
  }
}

/** It asks for lengths first, as a few hundred of the longest rows would not fit in memory. */
function* batchAfter({ name, columns, key }: Table, last: Row | undefined): Program<Row[]> {
  const { clause, values } = last ? keyAbove(key, last) : { clause: '', values: [] }
  const rest = `FROM ${name} ${clause} ORDER BY ${key.join(', ')} LIMIT ?`
  const long = columns.filter(({ type }) => type === 'text' || type === 'json')
  const sum = ['0', ...long.map((column) => `COALESCE(OCTET_LENGTH(${column.name}), 0)`)].join(' + ')
  let [count, total] = [0, 0]
  for (const { size } of yield* select(`SELECT ${sum} AS size ${rest}`, [...values, BATCH_ROWS])) {
    total += Number(size)
    if (count > 0 && total > BATCH_BYTES) break
    count++
  }
  return count === 0 ? [] : yield* select(`SELECT ${namesOf(columns).join(', ')} ${rest}`, [...values, count])
}

/** Spelled out, because MySQL scans the whole key for `(a, b) > (?, ?)`. */
function keyAbove(key: readonly string[], row: Row): { clause: string; values: Value[] } {
  const [last = '', ...outwards] = key.toReversed()
  let condition = `${last} > ?`
  const values = [row[last] ?? null]
  for (const column of outwards) {
    condition = `${column} >= ? AND (${column} > ? OR ${condition})`
    values.unshift(row[column] ?? null, row[column] ?? null)
  }
  return { clause: `WHERE ${condition}`, values }
}

/** The count and the digest of some rows, which do not depend on the database that they came from. */
export class RowChecksum {
  rows = 0
  readonly #hash = createHash('sha256')

  add(tuples: readonly Tuple[]): void {
    for (const tuple of tuples) this.#hash.update(JSON.stringify(tuple))
    this.rows += tuples.length
  }

  equals(other: RowChecksum): boolean {
    return this.rows === other.rows && this.#hash.copy().digest().equals(other.#hash.copy().digest())
  }
}
