import { Semaphore } from '../../support/semaphore.js'

/** The threads that are retried one at a time after crashes. All agents on a store share it, as a crash takes them all. */
export class Suspects {
  readonly turns = new Semaphore(1)
  /** Each resolves when its retry is over. */
  readonly underWay = new Set<Promise<void>>()
}
