import { ToolyardError } from '../core/errors.js'
import type { RequestSettings } from './settings.js'

const MINUTE = 60_000

export type TimeLimits = Required<Pick<RequestSettings, 'firstByteTimeoutMs' | 'idleTimeoutMs' | 'totalTimeoutMs'>>

const PROBLEMS: Record<keyof TimeLimits, string> = {
  firstByteTimeoutMs: 'No reply began within',
  idleTimeoutMs: 'The reply stalled for',
  totalTimeoutMs: 'The reply did not end within',
}

/** Generous, because a reasoning model can be silent for minutes. */
export function timeLimitsOf(settings: RequestSettings): TimeLimits {
  const { firstByteTimeoutMs = 10 * MINUTE, idleTimeoutMs = 5 * MINUTE, totalTimeoutMs = 60 * MINUTE } = settings
  return { firstByteTimeoutMs, idleTimeoutMs, totalTimeoutMs }
}

/** Enforces a request's three timeouts with one timer. A chunk only records its time, and does not reset the timer. */
export class Watchdog {
  readonly #limits: TimeLimits
  readonly #expire: (error: ToolyardError) => void
  readonly #startedAt = performance.now()
  #activeAt: number | undefined
  #timer: NodeJS.Timeout

  constructor(limits: TimeLimits, expire: (error: ToolyardError) => void) {
    this.#limits = limits
    this.#expire = expire
    this.#timer = this.#scheduleCheck(Math.min(limits.firstByteTimeoutMs, limits.totalTimeoutMs))
  }

  onActivity(): void {
    this.#activeAt = performance.now()
  }

  stop(): void {
    clearTimeout(this.#timer)
  }

  /** Waits no longer than the idle timeout, because that timeout starts whenever the first byte arrives. */
  #scheduleCheck(ms: number): NodeJS.Timeout {
    return setTimeout(() => this.#check(), Math.ceil(Math.min(ms, this.#limits.idleTimeoutMs)))
  }

  #check(): void {
    const now = performance.now()
    const silence = this.#activeAt === undefined ? 'firstByteTimeoutMs' : 'idleTimeoutMs'
    const silenceLeft = (this.#activeAt ?? this.#startedAt) + this.#limits[silence] - now
    const totalLeft = this.#startedAt + this.#limits.totalTimeoutMs - now
    if (silenceLeft > 0 && totalLeft > 0) {
      this.#timer = this.#scheduleCheck(Math.min(silenceLeft, totalLeft))
      return
    }
    const limit = silenceLeft <= totalLeft ? silence : 'totalTimeoutMs'
    const message = `${PROBLEMS[limit]} ${this.#limits[limit]} ms (model.${limit}).`
    this.#expire(new ToolyardError('timeout', message, { retryable: true }))
  }
}
