import { ToolyardError } from '../core/errors.js'
import type { Store } from '../core/store/index.js'
import { Feed } from '../runtime/following/feed.js'
import { type Broker, brokerFor } from '../schedulers/broker.js'
import { openBus } from '../schedulers/bus.js'
import { locate } from '../stores/location.js'
import { createStore } from '../stores/open.js'

/** A store that several agents share. It is opened with the first of them and closed with the last. */
export class StoreHandle {
  readonly #place: string | Host

  /** @internal */
  constructor(location: string | undefined) {
    this.#place = locate(location) ?? new Host(undefined)
  }

  /** @internal */
  get host(): Host {
    const place = this.#place
    if (typeof place !== 'string') return place
    const host = hosts.get(place) ?? new Host(place)
    hosts.set(place, host)
    return host
  }
}

/** Left without a location, the store is in memory and lasts as long as the handle. */
export function openStore(location?: string): StoreHandle {
  return new StoreHandle(location)
}

/** @internal */
export interface Guest {
  readonly name: string
  /** Text that is equal for agents that could take over each other's threads. */
  fingerprint(): string
  readonly broker?: Broker
  readonly onError: (error: unknown) => void
}

const hosts = new Map<string, Host>()

/** @internal One store as this process has it open, with the agents that use it. */
export class Host {
  readonly store: Store
  readonly feed: Feed
  readonly #location: string | undefined
  readonly #guests = new Set<Guest>()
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

  /** Returns the function to leave by. */
  enter(guest: Guest): () => Promise<void> {
    const namesake = [...this.#guests].find(({ name }) => name === guest.name)
    if (namesake && namesake.fingerprint() !== guest.fingerprint()) {
      const message = `name: this store already has a different agent named "${guest.name}", or one with other keys or addresses. Give each its own name.`
      throw new ToolyardError('invalid-option', message)
    }
    this.#guests.add(guest)
    const { broker, onError } = guest
    if (broker && !this.#broker) {
      this.#broker = broker
      this.feed.connect((hear) => openBus(broker, hear, onError))
    }
    return async () => {
      this.#guests.delete(guest)
      if (this.#guests.size > 0 || this.#location === undefined) return
      hosts.delete(this.#location)
      await this.feed.disconnect()
      await this.store.close()
    }
  }
}
