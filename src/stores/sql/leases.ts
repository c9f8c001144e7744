import type { Lease } from '../../core/store/journal.js'
import type { Dialect } from './dialect.js'
import { execute, idParameter, idParameters, type Program, placeholders, select, slices } from './program.js'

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

/** Safe to repeat after a broken connection: it finds its own epoch and succeeds again. */
export function* claimLease(
  { now }: Dialect,
  lease: Lease,
  leaseMs: number,
  graceMs: number,
): Program<Lease | undefined> {
  const sql = `UPDATE toolyard_threads SET epoch = ?, lease_until = ${now} + ?
    WHERE id = ? AND (lease_until <= ${now} - ? OR epoch = ?)`
  return (yield* execute(sql, [lease.epoch, leaseMs, idParameter(lease.threadId), graceMs, lease.epoch]))
    ? lease
    : undefined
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
