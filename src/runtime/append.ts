import { setTimeout as sleep } from 'node:timers/promises'
import { isOutage } from '../core/errors.js'
import { sameJson } from '../core/json.js'
import { backoffMs } from '../core/retry.js'
import type { Append, AppendResult, Journal } from '../core/store/journal.js'

/** How long outside input waits for a store that is down. A lease holder waits on, as it has results to save. */
const PATIENCE_MS = 15_000
const LONGEST_PAUSE_MS = 2000

/** Appends through an outage. A commit whose acknowledgement was lost is recognised, and never written twice. */
export async function appendOnce(journal: Journal, append: Append, closing: AbortSignal): Promise<AppendResult> {
  let giveUpAt: number | undefined
  for (let failures = 0; ; failures++) {
    try {
      const result = await journal.append(append)
      return result !== 'ok' && failures > 0 && (await hasLanded(journal, append)) ? 'ok' : result
    } catch (error) {
      giveUpAt ??= append.epoch === undefined ? Date.now() + PATIENCE_MS : Infinity
      if (!isOutage(error) || closing.aborted || Date.now() > giveUpAt) throw error
      await sleep(Math.min(backoffMs(failures, Math.random(), 50), LONGEST_PAUSE_MS))
    }
  }
}

async function hasLanded(journal: Journal, { threadId, events }: Append): Promise<boolean> {
  const stored = await journal.read(threadId, (events[0]?.seq ?? 1) - 1, events.length)
  return sameJson(stored.slice(0, events.length), events)
}
