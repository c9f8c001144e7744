// Tokens and cost by owner, model and day: the sums that every store keeps, and the memory store's table of them.
import type { JournalEvent } from '../core/events/index.js'
import { LIMITS } from '../core/limits.js'
import { spendingOf } from '../core/spending.js'
import type { UsageQuery, UsageStats, UsageTotal } from '../core/store/journal.js'
import { isCostUnknown } from '../core/usage.js'

const DAY = 86_400_000

const TOKENS = ['inputTokens', 'outputTokens', 'cachedTokens', 'cacheWriteTokens', 'reasoningTokens'] as const
/** `unknownCosts` counts the events whose cost is unknown. */
export const USAGE_SUMS = [...TOKENS, 'knownCost', 'unknownCosts'] as const

export type UsageSums = Record<(typeof USAGE_SUMS)[number], number>

export interface UsageRow extends UsageSums {
  readonly owner: string
  readonly day: number
  readonly model: string
}

export class UsageRows {
  readonly #rows = new Map<string, UsageRow>()

  get all(): UsageRow[] {
    return [...this.#rows.values()]
  }

  add(events: readonly JournalEvent[], owner = ''): void {
    for (const event of events) {
      const spent = spendingOf(event)
      if (!spent) continue
      const { usage, model: name = '' } = spent
      // A model object can have any id, and a key cannot.
      const model = name.slice(0, LIMITS.idLength).replace(/[\p{Cc}\p{Cs}]/gu, '?')
      const day = dayOf(event.at)
      const key = `${day}\0${owner}\0${model}`
      const row = this.#rows.get(key) ?? { owner, day, model, ...sumOf([]) }
      this.#rows.set(key, row)
      for (const field of TOKENS) row[field] += Math.round(amountOf(usage[field]))
      row.knownCost += amountOf(usage.cost)
      if (isCostUnknown(usage)) row.unknownCosts++
    }
  }

  erase(owner: string): void {
    for (const [key, row] of this.#rows) if (row.owner === owner) this.#rows.delete(key)
  }

  stats(query: UsageQuery): UsageStats {
    const [from, to] = daysOf(query)
    const rows = this.all.filter(({ day, owner }) => day >= from && day < to && (query.owner ?? owner) === owner)
    return usageStatsOf(rows, rows)
  }
}

/** The range of `day` that a query asks for. */
export function daysOf({ since, until }: UsageQuery): [from: number, to: number] {
  return [dayOf(since), Math.ceil(until / DAY) * DAY]
}

export function usageStatsOf(
  byModelAndDay: readonly Omit<UsageRow, 'owner'>[],
  byOwner: readonly Omit<UsageRow, 'model' | 'day'>[],
): UsageStats {
  const costliest = (a: UsageTotal, b: UsageTotal): number => b.knownCost - a.knownCost || b.inputTokens - a.inputTokens
  return {
    totals: totalOf(byModelAndDay),
    models: totalsBy(byModelAndDay, ({ model }) => model)
      .map(([model, total]) => ({ model, ...total }))
      .sort(costliest),
    owners: totalsBy(byOwner, ({ owner }) => owner)
      .map(([owner, total]) => ({ owner, ...total }))
      .sort(costliest)
      .slice(0, LIMITS.ownersInUsage),
    days: totalsBy(byModelAndDay, ({ day }) => day)
      .map(([at, total]) => ({ at, ...total }))
      .sort((a, b) => a.at - b.at),
  }
}

function totalsBy<Row extends UsageSums, Key>(rows: readonly Row[], keyOf: (row: Row) => Key): [Key, UsageTotal][] {
  const groups = new Map<Key, Row[]>()
  for (const row of rows) {
    const group = groups.get(keyOf(row)) ?? []
    groups.set(keyOf(row), group)
    group.push(row)
  }
  return Array.from(groups, ([key, group]) => [key, totalOf(group)])
}

function totalOf(rows: readonly UsageSums[]): UsageTotal {
  const { unknownCosts, ...sums } = sumOf(rows)
  return unknownCosts > 0 ? sums : { ...sums, cost: sums.knownCost }
}

function sumOf(rows: readonly UsageSums[]): UsageSums {
  const sums = USAGE_SUMS.map((field) => [field, rows.reduce((sum, row) => sum + row[field], 0)])
  return Object.fromEntries(sums) as UsageSums
}

function dayOf(at: number): number {
  return Math.floor(at / DAY) * DAY
}

/** A model object can report anything, and one value that no column takes would stop all counting. */
function amountOf(value: unknown): number {
  return typeof value === 'number' && value > 0 && value < 2 ** 40 ? value : 0
}
