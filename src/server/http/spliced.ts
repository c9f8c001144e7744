import { randomUUID } from 'node:crypto'
import { type ContentRef, type Fill, fillWith } from '../../core/content.js'
import type { Journal } from '../../core/store/journal.js'
import { ContentGone } from '../../support/content.js'

/**
 * The JSON of what `build` makes, in pieces. Stored content is already JSON, so it goes from the store to the reader
 * one part at a time, and a slow reader holds only that part. `build` must pass the content on without reading it.
 */
export async function* splicedJson(journal: Journal, build: (fill: Fill) => unknown): AsyncGenerator<string> {
  const mark = randomUUID()
  const refs: ContentRef[] = []
  const text = JSON.stringify(build(fillWith((ref) => `${mark}:${refs.push(ref) - 1}`)))
  for (const [at, piece] of text.split(new RegExp(`"${mark}:(\\d+)"`)).entries()) {
    if (at % 2 === 0) yield piece
    else yield* partsOf(journal, refs[Number(piece)] as ContentRef)
  }
}

async function* partsOf(journal: Journal, { hash, size }: ContentRef): AsyncGenerator<string> {
  for (let part = 0, left = size; left > 0; part++) {
    const text = await journal.content(hash, part)
    if (text === undefined) throw new ContentGone()
    left -= text.length
    yield text
  }
}
