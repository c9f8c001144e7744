import type { Clock } from '../core/clock.js'

/** Node fires a longer timeout at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1

export const systemClock: Clock = {
  now: () => Date.now(),
  after(ms, callback) {
    let timer: NodeJS.Timeout
    const arm = (left: number): void => {
      const fire = left > LONGEST_TIMER_MS ? () => arm(left - LONGEST_TIMER_MS) : callback
      timer = setTimeout(fire, Math.min(left, LONGEST_TIMER_MS)).unref()
    }
    arm(Math.max(ms, 0))
    return () => clearTimeout(timer)
  },
}

export function sleep(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted()
    const abort = (): void => {
      cancel()
      reject(signal.reason)
    }
    const cancel = clock.after(ms, () => {
      signal.removeEventListener('abort', abort)
      resolve()
    })
    signal.addEventListener('abort', abort, { once: true })
  })
}
