import type { Page, PageQuery } from '../../core/store/journal.js'
import { pageOf, pageSize, serialBefore } from '../rules.js'
import { type Program, type Row, select, type Value, where } from './program.js'

interface Listing<Item> {
  readonly columns: string
  readonly from: string
  /** The column that counts up. It is the cursor, and must be among `columns`. */
  readonly counter: string
  readonly conditions: Readonly<Record<string, Value | undefined>>
  itemOf(row: Row): Item
}

export function* newestFirst<Item>(query: PageQuery, listing: Listing<Item>): Program<Page<Item>> {
  const { columns, from, counter, conditions, itemOf } = listing
  const size = pageSize(query)
  const { clause, values } = where({ ...conditions, [`${counter} < ?`]: serialBefore(query) })
  const rows = yield* select(`SELECT ${columns} FROM ${from} ${clause} ORDER BY ${counter} DESC LIMIT ?`, [
    ...values,
    size + 1,
  ])
  return pageOf(rows, size, (row) => String(row[counter]), itemOf)
}
