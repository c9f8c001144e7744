import { isOutage } from '../core/errors.js'
import { sameJson } from '../core/json.js'
import { backoffMs } from '../core/retry.js'
import type { Append, AppendResult, Journal } from '../core/store/journal.js'
import { sleep, systemClock } from '../support/clock.js'

const FIRST_PAUSE_MS = 50
const LONGEST_PAUSE_MS = 1000

/** Does `work` again for as long as it finds the store down, or until `activity` is stopped. */
export async function throughOutage<Value>(
  activity: { readonly signal: AbortSignal },
  work: () => Promise<Value>,
): Promise<Value> {
  for (let failures = 0; ; failures++) {
    try {
      return await work()
    } catch (error) {
      if (!isOutage(error)) throw error
      await sleep(systemClock, backoffMs(failures, Math.random(), FIRST_PAUSE_MS, LONGEST_PAUSE_MS), activity.signal)
    }
  }
}

/** The same methods, each of which waits out an outage. All of them must be safe to repeat. */
export function withRetryOnOutage<Port extends object>(activity: { readonly signal: AbortSignal }, port: Port): Port {
  const methods = Object.entries(port).map(([name, method]) => [
    name,
    (...args: unknown[]) => throughOutage(activity, () => method(...args)),
  ])
  return Object.fromEntries(methods)
}

/** How long outside input waits for a store that is down. A lease holder waits on, as it has results to save. */
const PATIENCE_MS = 15_000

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
      await sleep(systemClock, backoffMs(failures, Math.random(), FIRST_PAUSE_MS, LONGEST_PAUSE_MS), closing)
    }
  }
}

async function hasLanded(journal: Journal, { threadId, events }: Append): Promise<boolean> {
  const stored = await journal.read(threadId, (events[0]?.seq ?? 1) - 1, events.length)
  return sameJson(stored.slice(0, events.length), events)
}
