/** One agent in this process, as its scheduler sees it. */
export interface Worker {
  readonly agent: string
  /** How many threads it is driving. */
  readonly load: number
  isDriving(threadId: string): boolean
  /** Its threads that need a worker and that nobody holds, the longest due first. */
  due(limit: number): Promise<string[]>
  /** Claims the thread, drives it until it is idle and releases it. A repeat is harmless. False if that failed. */
  drive(threadId: string): Promise<boolean>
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
