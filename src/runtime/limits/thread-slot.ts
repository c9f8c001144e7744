import type { Slot } from '../../core/scheduler.js'

/** A thread's share of its worker's `concurrency`. The thread gives it up while all that it does is wait. */
export class ThreadSlot {
  /** Whose turn the thread uses to get its slot back. */
  owner: string | undefined
  /** Called when the thread gives up its slot. */
  onWait: (() => void) | undefined
  readonly #slot: Slot
  #isHeld = true
  #isClosed = false
  #retaking: Promise<void> | undefined
  #working = 0
  #waiting = 0

  constructor(slot: Slot) {
    this.#slot = slot
  }

  /** Begins a piece of work. Returns a promise only if the work must wait for the slot. */
  begin(): Promise<void> | undefined {
    this.#working++
    if (this.#isHeld || this.#isClosed) return undefined
    this.#retaking ??= this.#slot.acquire(this.owner).then(() => {
      this.#retaking = undefined
      this.#isHeld = true
      this.#releaseIfIdle()
    })
    return this.#retaking
  }

  end(): void {
    this.#working--
    this.#releaseIfIdle()
  }

  /** Interrupts a piece of work for as long as `wait` takes. */
  async whileWaiting(wait: () => Promise<void>): Promise<void> {
    this.#waiting++
    this.end()
    try {
      await wait()
    } catch (error) {
      this.#working++
      throw error
    } finally {
      this.#waiting--
    }
    await this.begin()
  }

  close(): void {
    this.#isClosed = true
    this.#releaseIfIdle()
  }

  #releaseIfIdle(): void {
    if (!this.#isHeld || !(this.#isClosed || (this.#working <= 0 && this.#waiting > 0))) return
    this.#isHeld = false
    this.#slot.release()
    this.onWait?.()
  }
}
