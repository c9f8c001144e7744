import { ToolyardError } from '../../core/errors.js'
import type { Tools } from '../../core/toolset.js'
import { checkOptions, is } from '../../support/options.js'
import { offerOf } from '../offer.js'
import type { Ranking } from './ranking.js'

const DEFAULT_LIMIT = 10
const INDEXES_KEPT = 8

let recent: { readonly entries: readonly [string, unknown][]; readonly ranking: Ranking }[] = []

/** The names of the tools that best fit a request in plain words, best first. */
export async function searchTools(
  tools: Tools,
  query: string,
  options: { readonly limit?: number } = {},
): Promise<string[]> {
  checkOptions(options, { limit: is.positive })
  if (!is.record.test(tools)) throw new ToolyardError('invalid-input', 'tools must be an object of tools by name.')
  if (typeof query !== 'string') throw new ToolyardError('invalid-input', 'The query must be a string.')
  const { rankingOf } = await import('./ranking.js')
  // The caller may rebuild or change the record between searches, so the cache compares its entries.
  const entries = Object.entries(tools)
  const known = recent.find(
    (kept) =>
      kept.entries.length === entries.length &&
      kept.entries.every(([name, tool]) => Object.hasOwn(tools, name) && tools[name] === tool),
  ) ?? { entries, ranking: rankingOf(offerOf(tools).specs) }
  recent = [known, ...recent.filter((kept) => kept !== known)].slice(0, INDEXES_KEPT)
  return known.ranking(query).slice(0, options.limit ?? DEFAULT_LIMIT)
}
