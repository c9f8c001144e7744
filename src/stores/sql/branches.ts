import type { Branch, Branches } from '../../core/store/branches.js'
import { type Database, SYNCED } from './database.js'
import type { Dialect } from './dialect.js'
import { execute, exists, idParameter, idParameters, type Program, placeholders, select, slices } from './program.js'
import { branches } from './schema.js'
import { lockThread } from './threads.js'

const IDS_AT_ONCE = 512

const ROOTS = 'SELECT id AS wanted, root_id AS found FROM toolyard_branches WHERE id'
const CURRENT = `SELECT root_id AS wanted, id AS found FROM toolyard_branches b WHERE ranking > 0
  AND ranking = (SELECT MAX(ranking) FROM toolyard_branches o WHERE o.root_id = b.root_id) AND root_id`

export function sqlBranches({ read, write }: Database): Branches {
  return {
    addBranch: (branch) => write((dialect) => addBranch(dialect, branch), SYNCED),
    selectBranch: (rootId, id) => write((dialect) => selectBranch(dialect, rootId, id), SYNCED),
    branchesOf: (rootId) => read(() => listBranches(rootId)),
    currentBranches: (rootIds) => read(() => lookUp(CURRENT, rootIds)),
    branchRoots: (threadIds) => read(() => lookUp(ROOTS, threadIds)),
  }
}

function* addBranch(dialect: Dialect, { rank, ...branch }: Branch): Program<void> {
  if (!(yield* lockThread(dialect, branch.id))) return
  if (yield* exists('SELECT 1 FROM toolyard_branches WHERE id = ?', [branch.id])) return
  yield* branches.insert({ ...branch, ranking: rank })
}

function* selectBranch(dialect: Dialect, rootId: string, id: string): Program<boolean> {
  // Two processes that select at once must not give out the same rank.
  yield* lockThread(dialect, rootId)
  const root = idParameter(rootId)
  const [top] = yield* select('SELECT MAX(ranking) AS ranking FROM toolyard_branches WHERE root_id = ?', [root])
  const sql = 'UPDATE toolyard_branches SET ranking = ? WHERE id = ? AND root_id = ?'
  return (yield* execute(sql, [Number(top?.ranking) + 1, idParameter(id), root])) > 0
}

function* listBranches(rootId: string): Program<Branch[]> {
  const sql = 'SELECT id, root_id, origin, ranking, created_at FROM toolyard_branches WHERE root_id = ? ORDER BY number'
  return (yield* select(sql, [idParameter(rootId)])).map((row) => {
    const { ranking, ...branch } = branches.decode<Omit<Branch, 'rank'> & { ranking: number }>(row)
    return { ...branch, rank: ranking }
  })
}

/** `query` ends with the column that the ids are looked for in. */
function* lookUp(query: string, all: readonly string[]): Program<Map<string, string>> {
  const pairs = new Map<string, string>()
  for (const slice of slices(all, IDS_AT_ONCE)) {
    const ids = idParameters(slice)
    const rows = yield* select<{ wanted: string; found: string }>(`${query} IN (${placeholders(ids.length)})`, ids)
    for (const { wanted, found } of rows) pairs.set(wanted, found)
  }
  return pairs
}
