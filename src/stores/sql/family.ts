import type { Continuation } from '../../core/store/journal.js'
import { continuationsAt, holderOf, type Link, type Segment, segmentsOf } from '../forks.js'
import type { Dialect } from './dialect.js'
import { idParameter, type Program, select } from './program.js'
import { forks } from './schema.js'

export interface Member extends Link {
  readonly id: string
  readonly family: number
}

/** Takes the id of a member. */
export const IN_FAMILY = `family = (
  SELECT family FROM toolyard_forks WHERE thread = (SELECT number FROM toolyard_threads WHERE id = ?)
)`
const MEMBERS = `SELECT thread, family, parent, seq, at, (SELECT t.id FROM toolyard_threads t WHERE t.number = thread) AS id
  FROM toolyard_forks WHERE ${IN_FAMILY} ORDER BY thread`

/** Empty for a thread that is no fork and has never had one. */
export function* familyOf(threadId: string): Program<Member[]> {
  const rows = yield* select(MEMBERS, [idParameter(threadId)])
  return rows.map((row) => ({ ...forks.decode<Omit<Member, 'id'>>(row), id: row.id as string }))
}

/** The thread must be locked. The family is read afterwards, as it may change while its lock is awaited. */
export function* lockFamily({ forUpdate }: Dialect, threadId: string): Program<Member[]> {
  const family = (yield* familyOf(threadId))[0]?.family
  if (family === undefined) return []
  yield* select(`SELECT thread FROM toolyard_forks WHERE family = ? ORDER BY thread ${forUpdate}`, [family])
  return yield* familyOf(threadId)
}

/** The parts of a thread's journal that other threads hold, newest first. */
export function* pastOf(threadId: string): Program<Segment[]> {
  const family = yield* familyOf(threadId)
  const own = family.find(({ id }) => id === threadId)
  return own ? segmentsOf(family, own.thread).slice(1) : []
}

export function* findContinuations(threadId: string, seq: number): Program<Continuation[]> {
  const family = yield* familyOf(threadId)
  const own = family.find(({ id }) => id === threadId)
  if (!own) return [{ threadId, after: seq }]
  const ids = new Map(family.map(({ thread, id }) => [thread, id]))
  return continuationsAt(family, own.thread, seq).map(({ thread, after }) => ({
    threadId: ids.get(thread) as string,
    after,
  }))
}

/** The source must be locked. */
export function* joinFamily(
  dialect: Dialect,
  source: { readonly id: string; readonly number: number },
  link: Omit<Link, 'parent'>,
): Program<void> {
  const members = yield* lockFamily(dialect, source.id)
  const family = members[0]?.family ?? source.number
  if (members.length === 0) yield* forks.insert({ thread: source.number, family, seq: 0, at: 0 })
  yield* forks.insert({ ...link, family, parent: holderOf(members, source.number, link.seq) })
}
