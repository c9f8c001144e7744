// Content that threads share. Whoever adds or removes a use first locks the content's row, so a delete cannot take
// away what a commit has just begun to use.
import { CONTENT_PART_LENGTH, partsOf } from '../rules.js'
import type { Dialect } from './dialect.js'
import { execute, exists, type Program, select } from './program.js'
import { contentParts, contents, contentUses } from './schema.js'

const PARTS = 'SELECT body FROM toolyard_content_parts WHERE hash = ?'

/** The thread must be locked. Rows are locked in the order of their hashes, which avoids deadlocks. */
export function* saveContents(dialect: Dialect, thread: number, texts: ReadonlyMap<string, string>): Program<void> {
  for (const hash of [...texts.keys()].sort()) {
    if (yield* exists('SELECT 1 FROM toolyard_content_uses WHERE hash = ? AND thread = ?', [hash, thread])) continue
    const text = texts.get(hash) as string
    yield* contents.upsert(dialect, { hash, size: text.length })
    if (!(yield* isUsed(hash))) {
      for (const [part, body] of partsOf(text, CONTENT_PART_LENGTH).entries()) {
        yield* contentParts.insert({ hash, part, body })
      }
    }
    yield* contentUses.insert({ hash, thread })
  }
}

/** One statement, so that it sees all of the parts or none. */
export function* readContent(hash: string, part: number | undefined): Program<string | undefined> {
  const rows = yield* part === undefined
    ? select<{ body: string }>(`${PARTS} ORDER BY part`, [hash])
    : select<{ body: string }>(`${PARTS} AND part = ?`, [hash, part])
  return rows.length > 0 ? rows.map(({ body }) => body).join('') : undefined
}

export function* releaseContents({ forUpdate }: Dialect, thread: number): Program<void> {
  const used = 'SELECT hash FROM toolyard_content_uses WHERE thread = ? ORDER BY hash'
  for (const { hash } of yield* select<{ hash: string }>(used, [thread])) {
    yield* select(`SELECT 1 FROM toolyard_contents WHERE hash = ? ${forUpdate}`, [hash])
    yield* execute('DELETE FROM toolyard_content_uses WHERE hash = ? AND thread = ?', [hash, thread])
    if (yield* isUsed(hash)) continue
    yield* execute('DELETE FROM toolyard_content_parts WHERE hash = ?', [hash])
    yield* execute('DELETE FROM toolyard_contents WHERE hash = ?', [hash])
  }
}

function isUsed(hash: string): Program<boolean> {
  return exists('SELECT 1 FROM toolyard_content_uses WHERE hash = ? LIMIT 1', [hash])
}
