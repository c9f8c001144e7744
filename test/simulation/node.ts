import { fillWith } from '../../src/core/content.js'
import { type Clock, type createAgent, type openStore, type StoreHandle, ToolyardError } from '../../src/index.js'
import type { createServer } from '../../src/server/index.js'
import type { Entry, History } from './history.js'
import { between, chance, elapsed, sleep } from './time.js'

export const LEASE_MS = 2000
export const STORE_ADDRESS = 'db.internal:5432'

/** The code under test: today's source, or a release. */
export interface Toolyard {
  /** Shown after the names of its nodes. */
  readonly release?: string
  readonly createAgent: typeof createAgent
  readonly createServer: typeof createServer
  readonly openStore: typeof openStore
}

/** No public API takes a store of one's own, so the simulation reaches behind the handle to make it fail. */
export const storeBehind = (handle: StoreHandle) =>
  // In 0.1.0 the connection is named `host`.
  (handle.connection ?? (handle as unknown as { host: StoreHandle['connection'] }).host).store

export type Store = ReturnType<typeof storeBehind>
export type Version = 'old' | 'new'

/** What outlasts the processes on a machine. */
export class Machine {
  isCutOff = false
  isSlow = false
  isDiskFull = false
  losesAcknowledgements = false
  skewMs = 0

  constructor(
    readonly name: string,
    readonly isWorker: boolean,
  ) {}
}

/** One process. Its store, clock, model and tools all wait for `awake`, which is how it is paused or killed. */
export class Node {
  readonly clock: Clock = {
    now: () => Date.now() + this.machine.skewMs,
    after: (ms, callback) => {
      let isWanted = true
      const timer = setTimeout(() => this.awake().then(() => isWanted && callback()), Math.min(ms, 2 ** 31 - 1))
      return () => {
        isWanted = false
        clearTimeout(timer)
      }
    },
  }
  #pausedUntil = 0

  constructor(
    readonly toolyard: Toolyard,
    readonly history: History,
    readonly machine: Machine,
    readonly version: Version,
  ) {}

  get name() {
    return [this.machine.name, this.version, this.toolyard.release].filter(Boolean).join(':')
  }

  pause(ms: number) {
    this.#pausedUntil = Math.max(this.#pausedUntil, Date.now() + ms)
  }

  kill() {
    this.pause(Infinity)
  }

  async awake() {
    while (Date.now() < this.#pausedUntil) {
      await (this.#pausedUntil === Infinity ? new Promise(() => {}) : sleep(this.#pausedUntil - Date.now()))
    }
  }

  /** Takes this long, and longer if the process is paused meanwhile. */
  async spend(ms: number) {
    await sleep(ms)
    await this.awake()
  }

  record(entry: Entry) {
    this.history.record(this.name, entry)
  }

  /** Its own connection to the shared store, so that it hears of other nodes only by polling. */
  connect(shared: Store, onCommit: () => void): StoreHandle {
    const append: Store['journal']['append'] = async (commit, ...rest) => {
      if (this.machine.isDiskFull) throw new ToolyardError('store-full', 'The store has no room to write')
      const result = await shared.journal.append(commit, ...rest)
      if (result !== 'ok') return result
      const { threadId, epoch, sync } = commit
      const about = { threadId, storedAt: elapsed(), isLeased: epoch !== undefined, isOnDisk: false }
      for (const [hash, text] of commit.contents ?? []) this.history.contents.set(hash, text)
      const fill = fillWith(({ hash }) => JSON.parse(this.history.contents.get(hash)!))
      // A fork's first commit ends calls and runs only for the fork. They go on in the original.
      const events = commit.forkOf ? commit.events.slice(-1) : commit.events
      for (const event of events) this.history.store(this.name, { ...fill(event), ...about })
      if (sync) for (const event of this.history.events) event.isOnDisk = true
      onCommit()
      return result
    }
    const handle = this.toolyard.openStore()
    Object.assign(
      storeBehind(handle),
      this.#remote({ ...shared, shared: true, journal: { ...shared.journal, append } }),
    )
    return handle
  }

  /** The same port, with each of its methods behind the network. */
  #remote(port: any): any {
    if (typeof port === 'function') return (...args: unknown[]) => this.#request(() => port(...args))
    if (typeof port !== 'object') return port
    return Object.fromEntries(Object.entries(port).map(([name, member]) => [name, this.#remote(member)]))
  }

  async #request(perform: () => Promise<unknown>) {
    const { machine } = this
    await this.spend(machine.isSlow ? between(20, 150) : between(1, 3))
    if (machine.isCutOff) throw unreachable()
    const result = await perform()
    await (machine.isSlow ? this.spend(between(20, 150)) : this.awake())
    if (machine.isCutOff || (machine.losesAcknowledgements && chance(0.3))) throw unreachable()
    return result
  }
}

const unreachable = () =>
  new ToolyardError('store-unavailable', `The store at ${STORE_ADDRESS} cannot be reached`, { retryable: true })
