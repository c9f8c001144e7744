import type { Outcome, Side } from '../core/events/call.js'
import type { CallRow, CallStats, Tally } from '../core/store/journal.js'

/** Clients may declare tools under any name, so even the names that were placed have no bound. */
export const MOST_TOOLS = 200
export const OUTCOMES: readonly Outcome[] = ['ok', 'error', 'denied', 'cancelled', 'timeout', 'unknown']
export const SIDES: readonly Side[] = ['server', 'client']

export function countsOf<Key extends string>(keys: readonly Key[], count: (key: Key) => number): Record<Key, number> {
  return Object.fromEntries(keys.map((key) => [key, count(key)])) as Record<Key, number>
}

export function busiestFirst(a: CallStats['tools'][number], b: CallStats['tools'][number]): number {
  return b.calls - a.calls || (a.name < b.name ? -1 : 1)
}

export function tallyOf(calls: readonly CallRow[]): Tally {
  const times = calls.flatMap(({ elapsedMs }) => elapsedMs ?? []).sort((a, b) => a - b)
  const percentile = (percent: number): number => times[Math.ceil((times.length * percent) / 100) - 1] as number
  const mean = times.reduce((sum, time) => sum + time, 0) / times.length
  return {
    calls: calls.length,
    outcomes: countsOf(OUTCOMES, (outcome) => calls.filter((call) => call.outcome === outcome).length),
    sides: countsOf(SIDES, (side) => calls.filter((call) => call.side === side).length),
    ...(times.length > 0 && { latencyMs: { mean, p50: percentile(50), p95: percentile(95) } }),
  }
}
