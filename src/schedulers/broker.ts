import type { Queue, QueueOptions, Worker, WorkerOptions } from 'bullmq'
import type { ConnectHooks } from './connection.js'

export interface Job {
  readonly threadId: string
}

/** BullMQ, bound to a connection. */
export interface BullMq {
  queue(name: string, options: Omit<QueueOptions, 'connection'>): Pick<Queue<Job>, 'addBulk'> & Closable
  worker(
    name: string,
    perform: (job: { readonly data: Job }) => Promise<void>,
    options: Omit<WorkerOptions, 'connection'>,
  ): Pick<Worker, 'pause' | 'close' | 'run'> & Closable
}

interface Closable {
  on(event: 'error', listener: (error: Error) => void): unknown
  waitUntilReady(): Promise<unknown>
  close(): Promise<void>
}

/** The server that carries a cluster's queue and pub/sub messages. Nothing is loaded or connected before first use. */
export interface Broker {
  readonly url: string
  /** Rejects if a package is missing. */
  load(): Promise<unknown>
  openBullMq(hooks: ConnectHooks): Promise<BullMq>
  /** Resolves to the function that sends a message to all who listen. */
  listen(hooks: ConnectHooks, onMessage: (message: string) => void): Promise<(message: string) => Promise<unknown>>
}
