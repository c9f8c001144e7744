import { ToolyardError } from '../../core/errors.js'
import { type Clause, execute, idParameter, type Program, placeholders, type Row, type Value } from './program.js'

/**
 * - `serial`: a key that the database counts up.
 * - `time`: milliseconds since the epoch, fractions included.
 * - `id`: at most 191 characters, compared exactly, fit for keys and indexes.
 * - `text`: of any length. Like `id`, it cannot hold NUL or half a surrogate pair.
 * - `json`: any JSON value, which makes it the type for text that a model or a user wrote.
 */
export type ColumnType = 'serial' | 'integer' | 'real' | 'time' | 'id' | 'text' | 'json'

const ID_LENGTH = 191

/** Names are those of a record's fields. In SQL they are in snake case, and a table's starts with `toolyard_`. */
interface Declaration<Field extends string> {
  /** A `?` marks a column that may be NULL. */
  readonly columns: Readonly<Record<Field, ColumnType | `${ColumnType}?`>>
  readonly key: readonly NoInfer<Field>[]
  readonly indexes?: Readonly<Record<string, Index<NoInfer<Field>>>>
  /** Columns that an upsert leaves as they were, which spares their indexes a write. */
  readonly fixed?: readonly NoInfer<Field>[]
  /** Columns that mean nothing in another store, with the value that a copy gives them. */
  readonly uncopied?: Readonly<Partial<Record<NoInfer<Field>, Value>>>
}

interface Index<Field extends string> {
  readonly on: readonly Field[]
  readonly unique?: boolean
  /** Rows in which this column is NULL are left out, where the database can do that. */
  readonly sparse?: Field
}

interface Column<Field extends string> {
  readonly field: Field
  readonly name: string
  readonly type: ColumnType
  readonly optional: boolean
  readonly inCopy?: Value
}

type Fields<Field extends string> = Readonly<Partial<Record<Field, unknown>>>

interface Source<Field extends string> {
  readonly field: Field
  readonly column: string
  readonly from: string
}

export interface UpsertSyntax {
  /** Ends an INSERT, so that it sets `columns` when a row with that key exists. */
  onConflict(key: readonly string[], columns: readonly string[]): string
}

export interface Table<Field extends string = string> {
  readonly name: string
  readonly columns: readonly Column<Field>[]
  readonly key: readonly string[]
  readonly indexes: readonly (Index<string> & { readonly name: string })[]
  insert(record: Fields<Field>): Program<number>
  /** What `insert` sends, for a larger statement to include. */
  insertion(record: Fields<Field>): Clause
  /** Inserts the record if `source` has a row, which gives one field. With a dialect, it is an upsert. */
  insertFrom(source: Source<Field>, record: Fields<Field>, dialect?: UpsertSyntax): Clause
  /** In one statement, so no two records may have the same key. */
  upsert(dialect: UpsertSyntax, ...records: Fields<Field>[]): Program<number>
  /** The record that a selected row holds. Columns that are NULL or were not selected are left out. */
  decode<Shape extends Fields<Field>>(row: Row): Shape
}

export function table<Field extends string>(shortName: string, declared: Declaration<Field>): Table<Field> {
  const name = `toolyard_${shortName}`
  const columns = Object.entries<string>(declared.columns).map(([field, type]) => ({
    field: field as Field,
    name: snakeCase(field),
    type: type.replace('?', '') as ColumnType,
    optional: type.endsWith('?'),
    inCopy: declared.uncopied?.[field as Field],
  }))
  const key = declared.key.map(snakeCase)
  const written = columns.filter(({ type }) => type !== 'serial')
  const changing = written.filter(({ field }) => !declared.key.includes(field) && !declared.fixed?.includes(field))
  const insert = insertInto(name, written, 1)
  const upserts = new Map<UpsertSyntax, string[]>()
  const valuesOf = (record: Fields<Field>): Value[] => written.map(({ field, type }) => encode(record[field], type))

  return {
    name,
    columns,
    key,
    indexes: Object.entries(declared.indexes ?? {}).map(([indexName, { on, unique, sparse }]) => ({
      name: `${name}_${snakeCase(indexName)}`,
      on: on.map(snakeCase),
      unique,
      sparse: sparse && snakeCase(sparse),
    })),
    insert: (record) => execute(insert, valuesOf(record)),
    insertion: (record) => ({ sql: insert, values: valuesOf(record) }),
    insertFrom({ field, column, from }, record, dialect) {
      const selected = written.map((each) => (each.field === field ? column : '?'))
      const ending = dialect?.onConflict(key, namesOf(changing)) ?? ''
      return {
        sql: `INSERT INTO ${name} (${namesOf(written).join(', ')}) SELECT ${selected.join(', ')} FROM ${from} ${ending}`,
        values: valuesOf(record).filter((_, index) => selected[index] === '?'),
      }
    },
    upsert(dialect, ...records) {
      const byCount = upserts.get(dialect) ?? []
      upserts.set(dialect, byCount)
      const count = records.length
      const sql = byCount[count] ?? `${insertInto(name, written, count)} ${dialect.onConflict(key, namesOf(changing))}`
      byCount[count] = sql
      return execute(sql, ([] as Value[]).concat(...records.map(valuesOf)))
    },
    decode<Shape>(row: Row): Shape {
      const record: Record<string, unknown> = {}
      for (const { field, name, type } of columns) {
        const value = row[name] ?? null
        if (value !== null) record[field] = type === 'json' ? JSON.parse(value as string) : value
      }
      return record as Shape
    },
  }
}

export function encode(value: unknown, type: ColumnType): Value {
  if (value === undefined) return null
  if (type === 'id' && typeof value === 'string') checkId(value)
  return type === 'json' ? JSON.stringify(value) : (value as Value)
}

/** Without this check, one database would store such an id, another refuse it and a third alter it. */
function checkId(id: string): void {
  if (idParameter(id) !== null && (id.length <= ID_LENGTH || [...id].length <= ID_LENGTH)) return
  const rule = `at most ${ID_LENGTH} characters, with no NUL or half surrogate pair`
  throw new ToolyardError('invalid-input', `An id must have ${rule}: ${JSON.stringify(id.slice(0, 40))}`)
}

export function insertInto(name: string, columns: readonly Column<string>[], rows: number): string {
  const tuples = Array(rows).fill(`(${placeholders(columns.length)})`)
  return `INSERT INTO ${name} (${namesOf(columns).join(', ')}) VALUES ${tuples.join(', ')}`
}

export function namesOf(columns: readonly Column<string>[]): string[] {
  return columns.map(({ name }) => name)
}

export function snakeCase(field: string): string {
  return field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)
}
