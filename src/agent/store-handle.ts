import { ToolyardError } from '../core/errors.js'
import type { Store } from '../core/store/index.js'
import { ContentBudget } from '../runtime/content/budget.js'
import { Feed } from '../runtime/following/feed.js'
import { Suspects } from '../runtime/leases/suspects.js'
import type { Broker } from '../schedulers/broker.js'
import { openBus } from '../schedulers/bus.js'
import { brokerFor } from '../schedulers/choose-broker.js'
import { parseLocation } from '../stores/location.js'
import { createStore } from '../stores/open.js'

/** A store that several agents share. It is opened with the first of them and closed with the last. */
export class StoreHandle {
  readonly #target: string | StoreConnection

  /** @internal */
  constructor(location: string | undefined) {
    this.#target = parseLocation(location) ?? new StoreConnection(undefined)
  }

  /** @internal */
  get connection(): StoreConnection {
    const target = this.#target
    if (typeof target !== 'string') return target
    const connection = connections.get(target) ?? new StoreConnection(target)
    connections.set(target, connection)
    return connection
  }
}

/** Without a location, the store is in memory and lasts as long as the handle. */
export function openStore(location?: string): StoreHandle {
  return new StoreHandle(location)
}

/** @internal */
export interface RegisteredAgent {
  readonly name: string
  /** Equal for two agents that may run each other's threads. */
  fingerprint(): string
  readonly broker?: Broker
  readonly onError: (error: unknown) => void
}

const connections = new Map<string, StoreConnection>()

/** @internal One store as this process has it open, with the agents that use it. */
export class StoreConnection {
  readonly store: Store
  readonly feed: Feed
  readonly contentBudget = new ContentBudget()
  readonly suspects = new Suspects()
  readonly #location: string | undefined
  readonly #agents = new Set<RegisteredAgent>()
  #broker: Broker | undefined

  constructor(location: string | undefined) {
    this.#location = location
    this.store = createStore(location)
    this.feed = new Feed(this.store)
  }

  /** Checks the `queue` option against this store. It connects nothing. */
  brokerFor(queue: boolean | string | undefined): Broker | undefined {
    const broker = queue === undefined || queue === false ? undefined : brokerFor(queue, this.#location)
    if (broker && this.#broker && broker.url !== this.#broker.url) {
      throw new ToolyardError('invalid-option', 'queue: another agent on this store uses a different one.')
    }
    return broker
  }

  /** Returns a function that unregisters the agent. The store closes with its last agent. */
  register(agent: RegisteredAgent): () => Promise<void> {
    const sameName = [...this.#agents].find(({ name }) => name === agent.name)
    if (sameName && sameName.fingerprint() !== agent.fingerprint()) {
      const message = `name: this store already has a different agent named "${agent.name}", or one with other keys or addresses. Give each its own name.`
      throw new ToolyardError('invalid-option', message)
    }
    this.#agents.add(agent)
    const { broker, onError } = agent
    if (broker && !this.#broker) {
      this.#broker = broker
      this.feed.connect((onMessage) => openBus(broker, onMessage, onError))
    }
    return async () => {
      this.#agents.delete(agent)
      if (this.#agents.size > 0 || this.#location === undefined) return
      connections.delete(this.#location)
      await this.feed.disconnect()
      await this.store.close()
    }
  }
}
