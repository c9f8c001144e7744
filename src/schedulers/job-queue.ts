import { digest } from '../support/digest.js'
import type { Broker, BullMq } from './broker.js'
import { type ConnectHooks, ManagedConnection, withCloseTimeout } from './connection.js'

const BATCH = 500

interface Consumer {
  readonly concurrency: number
  readonly leaseMs: number
  perform(threadId: string): Promise<void>
}

interface Connection {
  readonly queue: ReturnType<BullMq['queue']>
  readonly worker?: ReturnType<BullMq['worker']>
}

/** One agent's BullMQ queue, so that a job reaches only workers that have the agent. A job names a thread, no more. */
export class JobQueue {
  readonly #connection: ManagedConnection<Connection>
  /** Each thread that is yet to be sent, and whether it goes to the front. */
  readonly #unsent = new Map<string, boolean>()
  #sending: Promise<void> | undefined

  constructor(broker: Broker, agent: string, consumer: Consumer | undefined, onError: (error: unknown) => void) {
    this.#connection = new ManagedConnection((hooks) => connect(broker, hooks, queueName(agent), consumer), onError)
  }

  get isUp(): boolean {
    return this.#connection.current !== undefined
  }

  /** Returns at once. A job that cannot be sent is dropped, as its thread stays due. */
  add(threadId: string, urgent = false): void {
    this.#unsent.set(threadId, urgent)
    this.#sending ??= this.#send()
  }

  /** Takes no more jobs. */
  async pause(): Promise<void> {
    await this.#connection.current?.worker?.pause(true)
  }

  async close(): Promise<void> {
    await withCloseTimeout(async () => this.#sending)
    await this.#connection.close()
  }

  async #send(): Promise<void> {
    await this.#connection.tried
    while (this.#unsent.size > 0) {
      const batch = [...this.#unsent].slice(0, BATCH)
      for (const [threadId] of batch) this.#unsent.delete(threadId)
      const jobs = batch.map(([threadId, lifo]) => ({
        name: 'advance',
        data: { threadId },
        // At most one job waits for a thread, beside the one that may be running.
        opts: { lifo, deduplication: { id: digest(threadId), keepLastIfActive: true } },
      }))
      await this.#connection.use(({ queue }) => queue.addBulk(jobs))
    }
    this.#sending = undefined
  }
}

async function connect(broker: Broker, hooks: ConnectHooks, name: string, consumer?: Consumer): Promise<Connection> {
  const { fail, onClose } = hooks
  const bullMq = await broker.openBullMq(hooks)
  const queue = bullMq.queue(name, {
    defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    streams: { events: { maxLen: 100 } },
  })
  queue.on('error', fail)
  onClose(() => queue.close())
  await queue.waitUntilReady()
  if (!consumer) return { queue }
  const worker = bullMq.worker(name, ({ data }) => consumer.perform(data.threadId), {
    concurrency: consumer.concurrency,
    lockDuration: Math.ceil(consumer.leaseMs),
    stalledInterval: Math.ceil(consumer.leaseMs / 4),
    autorun: false,
  })
  worker.on('error', fail)
  onClose((failed) => worker.close(failed))
  await worker.waitUntilReady()
  worker.run().catch(fail)
  return { queue, worker }
}

/** BullMQ refuses some characters that an agent's name may have. */
function queueName(agent: string): string {
  return `toolyard-${/^[\w-]{1,32}$/.test(agent) ? agent : `#${digest(agent)}`}`
}
