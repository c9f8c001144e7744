export type Value = string | number | null
export type Row = Readonly<Record<string, Value>>

export interface Clause {
  /** With a `?` for each value. Drivers cache by this text, so data never goes into it. */
  readonly sql: string
  readonly values: readonly Value[]
}

export interface Statement extends Clause {
  readonly returns: 'rows' | 'count'
}

export type Reply = Row[] | number

/** Yields statements and is handed their replies, so SQLite can run it without a single await. */
export type Program<Result> = Generator<Statement, Result, Reply>

export function* select<Shape = Row>(sql: string, values: readonly Value[] = []): Program<Shape[]> {
  return (yield { sql, values, returns: 'rows' }) as Shape[]
}

export function* exists(sql: string, values: readonly Value[] = []): Program<boolean> {
  return (yield* select(sql, values)).length > 0
}

/** Returns how many rows matched. */
export function* execute(sql: string, values: readonly Value[] = []): Program<number> {
  return (yield { sql, values, returns: 'count' }) as number
}

export function runNow<Result>(program: Program<Result>, send: (statement: Statement) => Reply): Result {
  let step = program.next()
  while (!step.done) step = program.next(send(step.value))
  return step.value
}

export async function runAwaiting<Result>(
  program: Program<Result>,
  send: (statement: Statement) => Promise<Reply>,
): Promise<Result> {
  let step = program.next()
  while (!step.done) step = program.next(await send(step.value))
  return step.value
}

export function placeholders(count: number): string {
  return Array(count).fill('?').join(', ')
}

/** Cuts a list into those that go into one statement each. */
export function* slices<Item>(items: readonly Item[], size: number): Generator<Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size)
}

/** Values for an `IN` list. Padding to a power of two keeps the prepared statements few. */
export function idParameters(ids: readonly (string | number)[]): Value[] {
  const values = ids.map((id) => (typeof id === 'string' ? idParameter(id) : id))
  while (!Number.isInteger(Math.log2(values.length))) values.push(null)
  return values
}

/**
 * An id as a query parameter. Drivers mishandle NUL and lone surrogates. No stored id has them, so such an id becomes
 * NULL, which matches nothing.
 */
export function idParameter(id: string): Value {
  return id.includes('\0') || /\p{Surrogate}/u.test(id) ? null : id
}

/** A WHERE clause of those conditions whose value is defined. Each condition has one `?`. */
export function where(conditions: Readonly<Record<string, Value | undefined>>): { clause: string; values: Value[] } {
  const given = Object.entries(conditions).filter((entry): entry is [string, Value] => entry[1] !== undefined)
  return {
    clause: given.length === 0 ? '' : `WHERE ${given.map(([condition]) => condition).join(' AND ')}`,
    values: given.map(([, value]) => value),
  }
}
