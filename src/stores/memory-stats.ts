import type { CallRow, CallStats, StatsQuery } from '../core/store/journal.js'
import { busiestFirst, MOST_TOOLS, tallyOf } from './stats.js'

export function statsOf(all: readonly CallRow[], { owner, since, until, bucketMs }: StatsQuery): CallStats {
  const calls = all.filter(
    (call) => (owner === undefined || call.owner === owner) && call.proposedAt >= since && call.proposedAt < until,
  )
  return {
    totals: tallyOf(calls),
    tools: groupsOf(calls, ({ name }) => name)
      .filter(([, group]) => group.some(({ side }) => side))
      .map(([name, group]) => ({ name, ...tallyOf(group) }))
      .sort(busiestFirst)
      .slice(0, MOST_TOOLS),
    series: groupsOf(calls, ({ proposedAt }) => Math.floor((proposedAt - since) / bucketMs))
      .map(([bucket, group]) => ({ at: since + bucket * bucketMs, ...tallyOf(group) }))
      .sort((a, b) => a.at - b.at),
  }
}

function groupsOf<Key>(calls: readonly CallRow[], keyOf: (call: CallRow) => Key): [Key, CallRow[]][] {
  const groups = new Map<Key, CallRow[]>()
  for (const call of calls) {
    const group = groups.get(keyOf(call)) ?? []
    group.push(call)
    groups.set(keyOf(call), group)
  }
  return [...groups]
}
