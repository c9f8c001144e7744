import { isOutage } from '../core/errors.js'
import { backoffMs } from '../core/retry.js'
import { sleep, systemClock } from '../support/clock.js'

const FIRST_PAUSE_MS = 50
const LONGEST_PAUSE_MS = 1000

/** Does `work` again for as long as it finds the store down, or until `task` is stopped. */
export async function throughOutage<Value>(
  task: { readonly signal: AbortSignal },
  work: () => Promise<Value>,
): Promise<Value> {
  for (let failures = 0; ; failures++) {
    try {
      return await work()
    } catch (error) {
      if (!isOutage(error)) throw error
      await sleep(systemClock, backoffMs(failures, Math.random(), FIRST_PAUSE_MS, LONGEST_PAUSE_MS), task.signal)
    }
  }
}

/** The same methods, each of which waits out an outage. All of them must be safe to repeat. */
export function patient<Port extends object>(task: { readonly signal: AbortSignal }, port: Port): Port {
  const methods = Object.entries(port).map(([name, method]) => [
    name,
    (...args: unknown[]) => throughOutage(task, () => method(...args)),
  ])
  return Object.fromEntries(methods)
}
