import type { Author, Catalogue } from '../../catalogue/types.js'
import type { EntryOf, Shelf } from '../../core/store/catalogue.js'
import type { Page, PageQuery } from '../../core/store/journal.js'
import { pageOf, pageSize } from '../../stores/rules.js'
import { notFound } from '../http/problem.js'
import type { Caller } from '../http/route.js'
import type { Services } from '../services.js'

const NOUNS = { tools: 'tool in the catalogue', prompts: 'prompt' }

export const catalogueOf = ({ fleet }: Services): Catalogue => fleet.main.agent.catalogue

export const authorOf = ({ name }: Caller): Author => ({ by: name })

export async function entryOf<Name extends Shelf>(
  services: Services,
  shelf: Name,
  code: string,
): Promise<EntryOf<Name>> {
  const entry = await catalogueOf(services)[shelf].get(code)
  if (!entry) throw notFound(NOUNS[shelf])
  return entry as EntryOf<Name>
}

/** An entry that was removed still has its versions, and can be brought back from them. */
export async function needHistory(services: Services, shelf: Shelf, code: string): Promise<void> {
  if (await catalogueOf(services)[shelf].get(code)) return
  const { items } = await services.fleet.store.catalogue.history(shelf, code, { limit: 1 })
  if (items.length === 0) throw notFound(NOUNS[shelf])
}

/** The cursor is the last code of the page before. */
export function pageByCode<Item extends { readonly code: string }>(
  items: readonly Item[],
  query: PageQuery,
): Page<Item> {
  const rest = items.filter(({ code }) => code > (query.cursor ?? '')).sort((a, b) => (a.code < b.code ? -1 : 1))
  return pageOf(
    rest,
    pageSize({ limit: query.limit ?? 200 }),
    ({ code }) => code,
    (item) => item,
  )
}
