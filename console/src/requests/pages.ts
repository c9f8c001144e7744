import type { Page } from 'toolyard/client'
import { type MaybeRefOrGetter, toValue, watch } from 'vue'
import { client } from '../api'
import { type Loaded, type LoadOptions, useLoad } from './load'

const PAGE_SIZE = 24

export interface Paged<Item> extends Loaded<Page<Item>> {
  more(): Promise<void>
}

/** A list that the server gives in pages. A reload reads every page that is shown. */
export function usePages<Item>(
  path: string,
  { query, ...options }: LoadOptions & { query?: MaybeRefOrGetter<object> } = {},
): Paged<Item> {
  let pages = 1
  if (options.key)
    watch(options.key, () => {
      pages = 1
    })
  const loaded = useLoad(() => readPages<Item>(path, pages, { limit: PAGE_SIZE, ...toValue(query) }), options)
  function more(): Promise<void> {
    pages++
    return loaded.reload()
  }
  return Object.assign(loaded, { more })
}

/** For a list that is searched, or chosen from. */
export async function readAll<Item>(path: string): Promise<readonly Item[]> {
  return (await readPages<Item>(path, Number.POSITIVE_INFINITY, { limit: 200 })).items
}

async function readPages<Item>(path: string, pages: number, query: object): Promise<Page<Item>> {
  const items: Item[] = []
  let cursor: string | undefined
  do {
    const page: Page<Item> = await client.request('GET', path, { query: { ...query, cursor } })
    items.push(...page.items)
    cursor = page.nextCursor
  } while (cursor && --pages > 0)
  return { items, nextCursor: cursor }
}
