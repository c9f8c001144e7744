import type { Scheduler } from '../core/scheduler.js'

/** Time for a program to show, by its first calls, that it is only there to read. */
const START_DELAY_MS = 1000

/**
 * For an agent that was not told whether it is a worker. It starts its scheduler when it is first given work, or else
 * after a moment, as a program that only makes an agent and stays up is a worker.
 */
export class Standby implements Scheduler {
  readonly #start: () => Scheduler
  readonly #keepsAlive: boolean
  #scheduler: Scheduler | undefined
  #timer: NodeJS.Timeout | undefined
  #delayMs = 0

  /** `keepsAlive` says whether the scheduler, once started, would keep the process alive. */
  constructor(start: () => Scheduler, keepsAlive: boolean) {
    this.#start = start
    this.#keepsAlive = keepsAlive
    this.delay(START_DELAY_MS)
  }

  /** Puts off a start that no work has asked for. Only a longer delay counts, so repeats do not add up. */
  delay(ms: number): void {
    if (this.#scheduler || ms <= this.#delayMs) return
    this.#delayMs = ms
    clearTimeout(this.#timer)
    if (ms === Infinity) return
    this.#timer = setTimeout(() => this.#started(), ms)
    if (!this.#keepsAlive) this.#timer.unref()
  }

  advance(threadId: string): Promise<unknown> {
    return this.#started().advance(threadId)
  }

  async close(): Promise<void> {
    this.delay(Infinity)
    this.#scheduler ??= CLOSED
    await this.#scheduler.close()
  }

  #started(): Scheduler {
    clearTimeout(this.#timer)
    this.#scheduler ??= this.#start()
    return this.#scheduler
  }
}

const CLOSED: Scheduler = { advance: async () => {}, close: async () => {} }
