import type { Author, Catalogue } from '../../catalogue/types.js'
import type { EntryOf, Section } from '../../core/store/catalogue.js'
import type { Page, PageQuery } from '../../core/store/journal.js'
import { notFound } from '../../http/problem.js'
import { pageOf, pageSize } from '../../stores/rules.js'
import type { Caller } from '../config.js'
import type { Services } from '../services.js'

const NOUNS = { tools: 'tool in the catalogue', prompts: 'prompt' }

export const catalogueOf = ({ backend }: Services): Catalogue => backend.main.agent.catalogue

export const authorOf = ({ name }: Caller): Author => ({ by: name })

export async function entryOf<Name extends Section>(
  services: Services,
  section: Name,
  code: string,
): Promise<EntryOf<Name>> {
  const entry = await catalogueOf(services)[section].get(code)
  if (!entry) throw notFound(NOUNS[section])
  return entry as EntryOf<Name>
}

/** An entry that was removed still has its versions, and can be brought back from them. */
export async function needHistory(services: Services, section: Section, code: string): Promise<void> {
  if (await catalogueOf(services)[section].get(code)) return
  const { items } = await services.backend.store.catalogue.history(section, code, { limit: 1 })
  if (items.length === 0) throw notFound(NOUNS[section])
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
