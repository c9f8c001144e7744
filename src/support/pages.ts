import type { Page, PageQuery } from '../core/store/journal.js'

/**
 * Every item of a paged list. A cursor stays valid when its item is deleted, so the caller may delete items as it goes.
 */
export async function* everyItem<Item>(list: (page: PageQuery) => Promise<Page<Item>>): AsyncGenerator<Item> {
  let cursor: string | undefined
  do {
    const page = await list({ cursor, limit: 200 })
    yield* page.items
    cursor = page.nextCursor
  } while (cursor)
}
