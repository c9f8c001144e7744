import type { JournalEvent } from '../../core/events/index.js'
import { LIMITS } from '../../core/limits.js'
import { Contents } from '../../support/content.js'
import { decodeCommit } from '../commit-text.js'
import { insertCommit } from './commits.js'
import { saveContents } from './contents.js'
import type { Dialect } from './dialect.js'
import { execute, type Program, select } from './program.js'

const LARGE = 'SELECT thread, seq FROM toolyard_journal WHERE part = 0 AND OCTET_LENGTH(body) > ?'
const COMMIT = 'FROM toolyard_journal WHERE thread = ? AND seq = ?'

/** The first release kept large values in their events. This stores them apart, with one commit in memory at a time. */
export function* moveContent(dialect: Dialect): Program<void> {
  const large = yield* select<{ thread: number; seq: number }>(LARGE, [LIMITS.inlineSize])
  for (const { thread, seq } of large) {
    const parts = yield* select<{ body: string }>(`SELECT body ${COMMIT} ORDER BY part`, [thread, seq])
    const whole: JournalEvent[] = []
    try {
      decodeCommit(parts.map(({ body }) => body).join(''), seq, 0, whole)
    } catch {
      // A damaged commit stops its own thread, and must not stop the upgrade.
      continue
    }
    const contents = new Contents()
    const events = whole.map((event) => contents.takeFrom(event))
    if (!contents.texts) continue
    yield* saveContents(dialect, thread, contents.texts)
    yield* execute(`DELETE ${COMMIT}`, [thread, seq])
    yield* insertCommit(thread, events)
  }
}
