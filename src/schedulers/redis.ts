import type { Redis } from 'ioredis'
import { digest } from '../support/digest.js'
import { loadOptional } from '../support/optional-package.js'
import type { Broker } from './broker.js'
import { COMMAND_MS, CONNECT_MS, type ConnectHooks } from './connection.js'

/** Keeps jobs in Redis, and sends messages by its pub/sub. `scope` separates the clusters that share a server. */
export function redisBroker(url: string, scope: string): Broker {
  const prefix = `toolyard-${digest(scope).slice(0, 12)}`
  const need = { purpose: 'A queue in Redis', install: 'bullmq ioredis' }
  const load = () => Promise.all([loadOptional('bullmq', need), loadOptional('ioredis', need)])

  async function connect({ fail, onClose }: ConnectHooks): Promise<Redis> {
    const [, { Redis }] = await load()
    const redis = new Redis(url, {
      lazyConnect: true,
      connectTimeout: CONNECT_MS,
      commandTimeout: COMMAND_MS,
      keepAlive: COMMAND_MS,
      // `ManagedConnection` does the reconnecting. BullMQ requires `maxRetriesPerRequest: null`.
      retryStrategy: null,
      maxRetriesPerRequest: null,
    })
    redis.on('error', fail).on('end', () => fail(new Error('Redis closed the connection')))
    onClose(() => redis.status === 'end' || redis.disconnect())
    await redis.connect()
    return redis
  }

  return {
    url,
    load,

    async openBullMq(hooks) {
      const [{ Queue, Worker }] = await load()
      const connection = await connect(hooks)
      return {
        queue: (name, options) => new Queue(name, { ...options, connection, prefix }),
        worker: (name, perform, options) => new Worker(name, perform, { ...options, connection, prefix }),
      }
    },

    async listen(hooks, onMessage) {
      const subscriber = await connect(hooks)
      const publisher = await connect(hooks)
      await subscriber.on('message', (_, message) => onMessage(message)).subscribe(prefix)
      return (message) => publisher.publish(prefix, message)
    },
  }
}
