import type { Page, PageQuery } from '../core/store/journal.js'

/** Every item of a list. A cursor outlasts the item that it came from, so the reader may remove what it is given. */
export async function* everyItem<Item>(list: (page: PageQuery) => Promise<Page<Item>>): AsyncGenerator<Item> {
  let cursor: string | undefined
  do {
    const page = await list({ cursor, limit: 200 })
    yield* page.items
    cursor = page.nextCursor
  } while (cursor)
}
