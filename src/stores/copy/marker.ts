import { ToolyardError } from '../../core/errors.js'
import { redactLocation } from '../location.js'
import type { Dialect } from '../sql/dialect.js'
import { execute, exists, type Program } from '../sql/program.js'
import { table } from '../sql/table.js'

/** It exists from before a copy's first row until after its check. */
const marker = table('unfinished_copy', { columns: { id: 'integer' }, key: ['id'] })

export function isMarked(dialect: Dialect): Program<boolean> {
  return exists(dialect.findTable, [marker.name])
}

export function* mark(dialect: Dialect): Program<void> {
  for (const sql of dialect.create(marker)) yield* execute(sql)
}

export function unmark(): Program<number> {
  return execute(`DROP TABLE IF EXISTS ${marker.name}`)
}

/** A worker would take half a thread for a whole one, and run its calls again. */
export function* refuseUnfinishedCopy(dialect: Dialect, location: string): Program<void> {
  if (!(yield* isMarked(dialect))) return
  const advice = 'Repeat that `toolyard copy` with --resume to go on, or with --restart to begin again.'
  throw new ToolyardError(
    'store-invalid',
    `The store at ${redactLocation(location)} holds an unfinished copy. ${advice}`,
  )
}
