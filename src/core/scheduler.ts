import type { DueThread } from './store/journal.js'

/** One unit of a worker's `concurrency`. It is held at first, and may be released and acquired again in turn. */
export interface Slot {
  release(): void
  acquire(owner: string | undefined): Promise<void>
}

/** One agent in this process, as its scheduler sees it. */
export interface Worker {
  readonly agent: string
  isDriving(threadId: string): boolean
  /** Its threads that need a worker and that nobody holds, the longest due first. */
  due(limit: number): Promise<string[]>
  /** The first few of those threads for each owner. */
  dueByOwner(each: number, limit: number): Promise<DueThread[]>
  /**
   * Claims the thread, drives it until it is idle, and releases it and the slot. A repeat is harmless. False if that
   * failed.
   */
  drive(threadId: string, slot: Slot): Promise<boolean>
}

/** Chooses where and when a thread is driven. What is due is in the journal, so it may lose or repeat a request. */
export interface Scheduler {
  /** Never rejects. If this process takes the thread, it resolves when the drive ends. */
  advance(threadId: string): Promise<unknown>
  /** Starts nothing more, and resolves once its connections are closed. */
  close(): Promise<void>
}

/** Carries text to every node, this one included, in the order it was sent. Any message may be lost. */
export interface Bus {
  /** Never rejects. */
  send(message: string): Promise<void>
  close(): Promise<void>
}
