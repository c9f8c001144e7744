import { ToolyardError } from '../core/errors.js'
import type { Broker } from './broker.js'
import { postgresBroker } from './postgres.js'
import { redisBroker } from './redis.js'

/** `store` is a result of `parseLocation`, which is undefined for a store in memory. */
export function brokerFor(queue: true | string, store: string | undefined): Broker {
  if (store === undefined) throw refusal('needs a store that other processes can reach, and this one is in memory')
  if (queue === true) {
    if (store.startsWith('postgres://')) return postgresBroker(store)
    throw refusal('can be kept in the store only if that is PostgreSQL. Give a redis:// URL, or leave it out')
  }
  const url = URL.canParse(queue.trim()) ? new URL(queue.trim()) : undefined
  if (!url?.hostname || !/^rediss?:$/.test(url.protocol) || !/^\/?\d*$/.test(url.pathname) || url.hash) {
    throw refusal('must be true, or a URL such as redis://host:6379/0 (percent-encode any / ? or # in its password)')
  }
  // Nodes may reach one database by different hosts and users, so only its name tells it from others.
  const database = store.includes('://') ? new URL(store).pathname : store
  return redisBroker(url.href, `${Number(url.pathname.slice(1))} ${database}`)
}

function refusal(reason: string): ToolyardError {
  return new ToolyardError('invalid-option', `queue ${reason}.`)
}
