import type { DueThread, Lease } from '../../core/store/journal.js'
import type { Dialect } from './dialect.js'
import { execute, idParameter, idParameters, type Program, placeholders, select, slices } from './program.js'
import { threads } from './schema.js'

const LEASES_AT_ONCE = 256

export function* dueThreads(
  dialect: Dialect,
  agents: readonly string[],
  now: number,
  limit: number,
): Program<string[]> {
  const sql = `SELECT id, wake_at FROM toolyard_threads
    WHERE agent = ? AND wake_at <= ? AND lease_until <= ${dialect.now} ORDER BY wake_at LIMIT ?`
  let found: { id: string; wake_at: number }[] = []
  // One agent at a time comes sorted out of the index, however long the backlog.
  for (const agent of new Set(agents)) {
    found = found.concat(yield* select<(typeof found)[number]>(sql, [idParameter(agent), now, limit]))
  }
  found.sort((a, b) => a.wake_at - b.wake_at)
  return found.slice(0, limit).map(({ id }) => id)
}

export function* dueByOwner(
  dialect: Dialect,
  agent: string,
  now: number,
  each: number,
  limit: number,
): Program<DueThread[]> {
  const sql = `SELECT id, owner FROM (
      SELECT id, owner, wake_at, ROW_NUMBER() OVER (PARTITION BY owner ORDER BY wake_at) AS turn FROM toolyard_threads
      WHERE agent = ? AND wake_at <= ? AND lease_until <= ${dialect.now}
    ) due WHERE turn <= ? ORDER BY turn, wake_at LIMIT ?`
  const rows = yield* select(sql, [idParameter(agent), now, each, limit])
  return rows.map((row) => threads.decode<DueThread>(row))
}

/** A thread stays due for as long as it is driven. */
export function* busyThreads(owner: string, now: number, limit: number): Program<string[]> {
  const sql = 'SELECT id FROM toolyard_threads WHERE owner = ? AND wake_at <= ? LIMIT ?'
  return (yield* select<{ id: string }>(sql, [idParameter(owner), now, limit])).map(({ id }) => id)
}

/**
 * A thread that was released in good order takes one statement. Safe to repeat after a broken connection: it finds its
 * own epoch and succeeds again.
 */
export function* claimLease(
  { now }: Dialect,
  lease: Lease,
  leaseMs: number,
  graceMs: number,
): Program<Lease | undefined> {
  const { epoch } = lease
  const id = idParameter(lease.threadId)
  const claim = `UPDATE toolyard_threads SET epoch = ?, lease_until = ${now} + ? WHERE id = ?`
  if (yield* execute(`${claim} AND retries IS NULL AND (epoch IS NULL OR epoch = ?)`, [epoch, leaseMs, id, epoch])) {
    return lease
  }
  const isFree = `(lease_until <= ${now} - ? OR epoch = ?)`
  const [last] = yield* select(`SELECT epoch, retries, retry_seq FROM toolyard_threads WHERE id = ? AND ${isFree}`, [
    id,
    graceMs,
    epoch,
  ])
  if (!last || !(yield* execute(`${claim} AND ${isFree}`, [epoch, leaseMs, id, graceMs, epoch]))) return undefined
  return { ...threads.decode<Pick<Lease, 'retries' | 'retrySeq'>>(last), ...lease, isTakeover: last.epoch !== null }
}

export function* countRetries({ threadId, epoch }: Lease, retries: number): Program<void> {
  const sql = 'UPDATE toolyard_threads SET retries = ?, retry_seq = seq WHERE id = ? AND epoch = ?'
  yield* execute(sql, [retries || null, threadId, epoch])
}

export function* renewLeases({ now }: Dialect, leases: readonly Lease[], leaseMs: number): Program<Lease[]> {
  const lost: Lease[] = []
  for (const slice of slices(leases, LEASES_AT_ONCE)) {
    const ids = idParameters(slice.map(({ threadId }) => threadId))
    const values = [...ids, ...idParameters(slice.map(({ epoch }) => epoch))]
    // Epochs are drawn at random, so none matches another thread's.
    const held = `WHERE id IN (${placeholders(ids.length)}) AND epoch IN (${placeholders(ids.length)})`
    const renewed = yield* execute(`UPDATE toolyard_threads SET lease_until = ${now} + ? ${held}`, [leaseMs, ...values])
    if (renewed === slice.length) continue
    const rows = yield* select<{ id: string; epoch: number }>(`SELECT id, epoch FROM toolyard_threads ${held}`, values)
    const epochs = new Map(rows.map(({ id, epoch }) => [id, epoch]))
    lost.push(...slice.filter(({ threadId, epoch }) => epochs.get(threadId) !== epoch))
  }
  return lost
}

export function* releaseLease({ threadId, epoch }: Lease, seq: number, wakeAt: number | undefined): Program<void> {
  yield* execute(
    `UPDATE toolyard_threads SET epoch = NULL, lease_until = 0, wake_at = CASE WHEN seq > ? THEN wake_at ELSE ? END
      WHERE id = ? AND epoch = ?`,
    [seq, wakeAt ?? null, threadId, epoch],
  )
}
