import { configOf } from './features.js'
import { type Front, libraryFront, serverFront } from './fronts.js'
import type { History } from './history.js'
import { Machine, Node, type Store, type Toolyard, type Version } from './node.js'
import { pick } from './time.js'

/** A few machines on one store, each with the process that runs on it now. */
export class Cluster {
  readonly machines = Array.from({ length: pick([1, 2, 2, 2, 3, 3]) }, (_, index) => new Machine('ABC'[index]!, true))
  readonly #running = new Map<Machine, { node: Node; front: Front }>()
  #onCommit: ((machine: Machine) => void)[] = []

  constructor(
    readonly toolyard: Toolyard,
    readonly history: History,
    readonly store: Store,
  ) {
    if (history.features.has('a node that only takes input')) this.machines.push(new Machine('web', false))
    for (const [index, machine] of this.machines.entries()) this.start(machine, this.#versions[index])
  }

  start(machine: Machine, version = pick(this.#versions)) {
    const node = new Node(this.toolyard, this.history, machine, version)
    const store = node.connect(this.store, () => {
      for (const listener of this.#onCommit.splice(0)) listener(machine)
    })
    const open = this.history.features.has('roles') ? serverFront : libraryFront
    this.#running.set(machine, { node, front: open(node, { ...configOf(node), store }) })
    this.history.tell(node.name, 'starts')
  }

  /** As on SIGTERM: running writes get `drainMs` to finish. */
  async stop(machine: Machine, drainMs: number) {
    const { node, front } = this.#running.get(machine)!
    await front.close(drainMs)
    node.kill()
  }

  nodeOn(machine: Machine) {
    return this.#running.get(machine)!.node
  }

  /** What a load balancer would choose. It may be dead. */
  anyFront() {
    return this.#running.get(pick(this.machines))!.front
  }

  /** Calls back after the store takes the next commit, and before its writer hears so. */
  atNextCommit(listener: (writer: Machine) => void) {
    this.#onCommit.push(listener)
  }

  get #versions(): Version[] {
    return this.history.features.has('two versions') ? ['new', 'old'] : ['new']
  }
}
