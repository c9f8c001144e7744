import type { UsageTotal } from '../../core/store/journal.js'
import { formatCost } from '../../core/usage.js'
import type { Flags } from '../flags.js'
import { printJson, printTable, warn } from '../output.js'
import { terminal } from '../terminal.js'
import { withStore } from '../with-store.js'

const DAY = 86_400_000

export function showUsage(flags: Flags & { readonly owner?: string; readonly days: number }): Promise<void> {
  return withStore(flags, async ({ journal }) => {
    const now = Date.now()
    const stats = await journal.usage({ owner: flags.owner, since: now - (flags.days - 1) * DAY, until: now + 1 })
    if (flags.json) return printJson(stats)
    if (stats.partial) warn('Some usage is not counted yet. "toolyard migrate" counts all of it.')
    if (stats.days.length === 0) return terminal.line('No model was used in this period.')
    const tables = {
      MODEL: stats.models.map((total) => rowOf(total.model, total)),
      OWNER: stats.owners.map((total) => rowOf(total.owner, total)),
      'DAY (UTC)': stats.days.map((total) => rowOf(new Date(total.at).toISOString().slice(0, 10), total)),
    }
    for (const [heading, rows] of Object.entries(tables)) {
      printTable([[heading, 'INPUT', 'CACHE READ', 'CACHE WRITE', 'OUTPUT', 'COST'], ...rows])
      terminal.line('')
    }
    terminal.line(`Total cost: ${costOf(stats.totals)}`, 'bold')
  })
}

function rowOf(name: string, total: UsageTotal): string[] {
  const tokens = [total.inputTokens, total.cachedTokens, total.cacheWriteTokens, total.outputTokens]
  return [name || '-', ...tokens.map((count) => count.toLocaleString('en-US')), costOf(total)]
}

function costOf({ cost, knownCost }: UsageTotal): string {
  return cost === undefined && knownCost > 0 ? `unknown (at least ${formatCost(knownCost)})` : formatCost(cost)
}
