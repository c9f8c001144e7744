import { LIMITS } from '../../core/limits.js'
import type { CallStats, StatsQuery, Tally } from '../../core/store/journal.js'
import { busiestFirst, countsOf, MOST_TOOLS, OUTCOMES, SIDES, tallyOf } from '../stats.js'
import type { Dialect } from './dialect.js'
import { idParameter, type Program, type Row, select, type Value, where } from './program.js'

/** The longest valid tool name, as JSON. A name that a model invented can be too long for MySQL to sort. */
const LONGEST_NAME = 6 * LIMITS.idLength + 2

const TALLY = [
  'COUNT(*) AS calls',
  ...OUTCOMES.map((outcome) => `COUNT(CASE WHEN outcome = '${outcome}' THEN 1 END) AS outcome_${outcome}`),
  ...SIDES.map((side) => `COUNT(CASE WHEN side = '${side}' THEN 1 END) AS side_${side}`),
  'AVG(elapsed_ms) AS mean',
  ...[50, 95].map((percent) => `MIN(CASE WHEN place * 100 >= ran * ${percent} THEN elapsed_ms END) AS p${percent}`),
].join(', ')

export function* callStats(dialect: Dialect, { owner, since, until, bucketMs }: StatsQuery): Program<CallStats> {
  const range = where({ 'owner = ?': owner && idParameter(owner), 'proposed_at >= ?': since, 'proposed_at < ?': until })
  const talliesBy = (label: string, values: readonly Value[], rest = ''): Program<Row[]> =>
    select(
      `SELECT label, ${TALLY} FROM (
        SELECT label, side, outcome, elapsed_ms, COUNT(elapsed_ms) OVER (PARTITION BY label) AS ran,
          ROW_NUMBER() OVER (PARTITION BY label ORDER BY elapsed_ms IS NULL, elapsed_ms) AS place
        FROM (SELECT ${label} AS label, side, outcome, elapsed_ms FROM toolyard_calls ${range.clause}) AS labelled
      ) AS ranked GROUP BY label ${rest}`,
      [...values, ...range.values],
    )

  const [totals] = yield* talliesBy("'all'", [])
  const tools = yield* talliesBy(
    `CASE WHEN LENGTH(name) <= ${LONGEST_NAME} THEN SUBSTR(name, 1, ${LONGEST_NAME}) END`,
    [],
    `HAVING COUNT(side) > 0 AND label IS NOT NULL ORDER BY calls DESC, label LIMIT ${MOST_TOOLS}`,
  )
  const series = yield* talliesBy(dialect.floor('(proposed_at - ?) / ?'), [since, bucketMs], 'ORDER BY label')
  return {
    totals: totals ? tallyIn(totals) : tallyOf([]),
    tools: tools.map((row) => ({ name: JSON.parse(row.label as string), ...tallyIn(row) })).sort(busiestFirst),
    series: series.map((row) => ({ at: since + Number(row.label) * bucketMs, ...tallyIn(row) })),
  }
}

function tallyIn(row: Row): Tally {
  return {
    calls: Number(row.calls),
    outcomes: countsOf(OUTCOMES, (outcome) => Number(row[`outcome_${outcome}`])),
    sides: countsOf(SIDES, (side) => Number(row[`side_${side}`])),
    ...(row.mean !== null && { latencyMs: { mean: Number(row.mean), p50: Number(row.p50), p95: Number(row.p95) } }),
  }
}
