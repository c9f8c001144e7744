import { ToolyardError } from '../../core/errors.js'
import { connect, versionAt } from '../connect.js'
import { redactLocation } from '../location.js'
import { type Database, SYNCED, UNSYNCED } from '../sql/database.js'
import type { Dialect } from '../sql/dialect.js'
import { MIGRATIONS, TABLES } from '../sql/migrations.js'
import { execute, exists, type Program, select } from '../sql/program.js'
import { insertInto, type Table } from '../sql/table.js'
import { isMarked, mark, refuseUnfinishedCopy, unmark } from './marker.js'
import { RowChecksum, scan } from './scan.js'

export interface CopyProgress {
  readonly phase: 'copying' | 'checking the target' | 'checking the source'
  readonly table: string
  readonly rows: number
  readonly total: number
}

interface CopyOptions {
  /** What to do with a target that holds an unfinished copy. Left out, it is refused. */
  readonly unfinished?: 'resume' | 'restart'
  onProgress?(progress: CopyProgress): void | Promise<void>
}

/** Copies every table and checks the result. It takes results of `parseLocation`, and returns the number of rows. */
export async function copyStore(from: string, to: string, options: CopyOptions = {}): Promise<number> {
  if (from === to) throw new ToolyardError('invalid-option', 'The source and the target are the same store.')
  await checkVersion(from)
  const source = await connect(from, { upgrade: false })
  let target: Database | undefined
  try {
    await source.read((dialect) => refuseUnfinishedCopy(dialect, from))
    target = await connect(to)
    await target.write((dialect) => prepare(dialect, to, options), SYNCED)
    return await transfer(source, target, options)
  } finally {
    await Promise.all([source.close(), target?.close()])
  }
}

async function checkVersion(location: string): Promise<void> {
  const version = await versionAt(location)
  if (version === MIGRATIONS.length) return
  const problem = version
    ? `The store at ${redactLocation(location)} has an older schema. Run \`toolyard migrate\` on it first.`
    : `There is no store at ${redactLocation(location)}.`
  throw new ToolyardError('invalid-option', problem)
}

/** Rows are deleted only while the marker table exists, and the marker is created only in an empty store. */
function* prepare(dialect: Dialect, location: string, { unfinished }: CopyOptions): Program<void> {
  if (!unfinished) yield* refuseUnfinishedCopy(dialect, location)
  if (yield* isMarked(dialect)) {
    if (unfinished === 'restart') for (const { name } of TABLES) yield* execute(`DELETE FROM ${name}`)
    return
  }
  for (const { name } of TABLES) {
    if (!(yield* exists(`SELECT 1 FROM ${name} LIMIT 1`))) continue
    const advice = 'Copy to an empty database or a new file.'
    throw new ToolyardError(
      'invalid-option',
      `The store at ${redactLocation(location)} already has data, in ${name}. ${advice}`,
    )
  }
  yield* mark(dialect)
}

async function transfer(source: Database, target: Database, options: CopyOptions): Promise<number> {
  const { onProgress } = options
  const copied = new Map<Table, RowChecksum>()
  for (const table of TABLES) copied.set(table, await copyTable(source, target, table, options))
  for (const [table, expected] of copied) {
    const report = (rows: number) =>
      onProgress?.({ phase: 'checking the target', table: table.name, rows, total: expected.rows })
    if (!(await checksum(target, table, report)).equals(expected)) throw targetChanged(table)
  }
  // If two consecutive scans agree, the copy matches the source at one moment in time.
  for (const [table, expected] of copied) {
    const report = (rows: number) =>
      onProgress?.({ phase: 'checking the source', table: table.name, rows, total: expected.rows })
    if (!(await checksum(source, table, report)).equals(expected)) throw sourceChanged(table)
  }
  await target.write(finish, SYNCED)
  return [...copied.values()].reduce((sum, { rows }) => sum + rows, 0)
}

/** Rows already in the target must equal the source's first rows, and are skipped. */
async function copyTable(
  source: Database,
  target: Database,
  table: Table,
  { onProgress, unfinished }: CopyOptions,
): Promise<RowChecksum> {
  const present = await checksum(target, table)
  if (present.rows > 0 && unfinished !== 'resume') throw targetChanged(table)
  const [counted] = await source.read(() => select(`SELECT COUNT(*) AS total FROM ${table.name}`))
  const read = new RowChecksum()
  for await (const batch of scan(source, table)) {
    const known = batch.splice(0, Math.max(present.rows - read.rows, 0))
    read.add(known)
    if (read.rows === present.rows && !read.equals(present)) throw sourceChanged(table)
    read.add(batch)
    if (batch.length > 0) {
      await target.write(() => execute(insertInto(table.name, table.columns, batch.length), batch.flat()), UNSYNCED)
    }
    await onProgress?.({ phase: 'copying', table: table.name, rows: read.rows, total: Number(counted?.total) })
  }
  if (read.rows < present.rows) throw sourceChanged(table)
  return read
}

async function checksum(database: Database, table: Table, report?: (rows: number) => unknown): Promise<RowChecksum> {
  const found = new RowChecksum()
  for await (const batch of scan(database, table)) {
    found.add(batch)
    await report?.(found.rows)
  }
  return found
}

function* finish({ catchUpSerial }: Dialect): Program<void> {
  for (const { name, columns } of TABLES) {
    const serial = columns.find(({ type }) => type === 'serial')
    if (serial && catchUpSerial) yield* select(catchUpSerial(name, serial.name))
  }
  yield* unmark()
}

function targetChanged({ name }: Table): ToolyardError {
  const advice = 'If a process uses the target, stop it. Then repeat the copy with --restart.'
  return new ToolyardError('store-invalid', `The target's ${name} differs from what was copied. ${advice}`)
}

function sourceChanged({ name }: Table): ToolyardError {
  const advice = 'Stop every process that uses it, then repeat the copy with --restart.'
  return new ToolyardError('busy', `The source's ${name} changed during the copy. ${advice}`)
}
