import type { ToolyardError } from '../../core/errors.js'
import type { Database, Work } from '../sql/database.js'
import { backOff } from '../sql/faults.js'
import type { Connection } from './connection.js'
import { retryWhileBusy } from './driver.js'

/** A backup may read for longer than this. The log is then emptied by a later erasure, or when the store closes. */
const SCRUB_MS = 5000

interface Write {
  readonly work: Work<unknown>
  readonly sync: boolean
  readonly alreadyBatched?: boolean
  resolve(result: unknown): void
  reject(error: unknown): void
}

/** Writes from one turn of the event loop share a transaction, and so at most one fsync. */
export function batchingDatabase(connection: Connection, path: string): Database {
  const queue: Write[] = []
  let draining: Promise<void> | undefined

  function commit(batch: readonly Write[]): void {
    const sync = batch.some((write) => write.sync)
    const results = connection.transact(sync, () => batch.map(({ work }) => connection.run(work)))
    for (const [index, { resolve }] of batch.entries()) resolve(results[index])
  }

  /** Splits a failed batch in half until the failing write is alone. Savepoints would slow every successful batch. */
  async function settle(batch: readonly Write[]): Promise<void> {
    try {
      await retryWhileBusy(path, () => commit(batch))
    } catch (error) {
      if (batch.length === 1 || (error as ToolyardError).retryable) {
        for (const { reject } of batch) reject(error)
        return
      }
      await settle(batch.slice(0, batch.length >> 1))
      await settle(batch.slice(batch.length >> 1))
    }
  }

  async function drain(): Promise<void> {
    do {
      await (queue[0]?.alreadyBatched ? undefined : new Promise((resume) => setImmediate(resume)))
      await settle(queue.splice(0))
    } while (queue.length > 0)
    draining = undefined
  }

  return {
    read: (work) => retryWhileBusy(path, () => connection.run(work)),
    write: (work, { sync, alreadyBatched }) =>
      new Promise((resolve, reject) => {
        queue.push({ work, sync, alreadyBatched, resolve, reject })
        draining ??= drain()
      }),
    async scrub() {
      const giveUpAt = performance.now() + SCRUB_MS
      for (let attempt = 1; connection.checkpoint() === 'busy' && performance.now() < giveUpAt; attempt++)
        await backOff(attempt)
    },
    async close() {
      await draining
      // Closing would do this, but one driver closes only at a garbage collection.
      connection.checkpoint()
      connection.close()
    },
  }
}
