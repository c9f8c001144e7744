import type { Cluster } from './cluster.js'
import { LEASE_MS, type Machine } from './node.js'
import { between, chance, elapsed, pick, sleep } from './time.js'

interface Fault {
  /** Whether a process may rightly lose a thread to it, and with that the result of a running call. */
  readonly mayLoseWork?: boolean
  /** Resolves when the fault is over. */
  strike(cluster: Cluster, machine: Machine): Promise<unknown>
}

type Trouble = 'isCutOff' | 'isDiskFull' | 'isSlow' | 'losesAcknowledgements'

/** From a moment to three leases. */
const aWhile = () => between(100, 3 * LEASE_MS)

/** Each history has a random choice of these. */
export const FAULTS: Record<string, Fault> = {
  'the store is down': {
    strike: ({ machines }) => setForAWhile(machines, 'isCutOff'),
  },
  'a node is cut off': {
    mayLoseWork: true,
    strike: (_, machine) => setForAWhile([machine], 'isCutOff'),
  },
  'the disk is full': {
    mayLoseWork: true,
    strike: ({ machines }) => setForAWhile(machines, 'isDiskFull'),
  },
  'acknowledgements are lost': {
    strike: (_, machine) => setForAWhile([machine], 'losesAcknowledgements'),
  },
  'a connection is slow': {
    strike: (_, machine) => setForAWhile([machine], 'isSlow'),
  },
  'a node is paused': {
    mayLoseWork: true,
    strike(cluster, machine) {
      const ms = aWhile()
      cluster.nodeOn(machine).pause(ms)
      return sleep(ms)
    },
  },
  'a node is killed': {
    mayLoseWork: true,
    async strike(cluster, machine) {
      cluster.nodeOn(machine).kill()
      await sleep(aWhile())
      cluster.start(machine)
    },
  },
  'nodes die at each commit': {
    mayLoseWork: true,
    async strike(cluster) {
      const until = elapsed() + 5 * LEASE_MS
      cluster.atNextCommit(function crash(writer) {
        if (elapsed() >= until) return
        cluster.nodeOn(writer).kill()
        cluster.start(writer)
        cluster.atNextCommit(crash)
      })
      await sleep(until - elapsed())
    },
  },
  'a node is redeployed': {
    mayLoseWork: true,
    async strike(cluster, machine) {
      await cluster.stop(machine, pick([0, 500, 5000]))
      cluster.start(machine)
    },
  },
  'a clock is wrong': {
    async strike({ history, machines }) {
      for (const machine of machines) {
        machine.skewMs = pick([-20_000, 0, 20_000])
        history.tell(machine.name, `has a clock that is off by ${machine.skewMs} ms from now on`)
      }
    },
  },
  'a newer release writes': {
    async strike({ history, store }) {
      const threadId = history.threadIds[0]!
      const row = await store.journal.thread(threadId)
      if (!row) return
      const event: any = { type: 'run.teleported', runId: 'elsewhere', seq: row.seq + 1, at: Date.now() }
      if ((await store.journal.append({ threadId, agent: row.agent, events: [event], calls: [], sync: true })) !== 'ok')
        return
      history.newerThreads.add(threadId)
      history.store('newer', { ...event, threadId, storedAt: elapsed(), isLeased: false, isOnDisk: true })
    },
  },
}

/** Strikes again and again until `until`. Half the faults hit a node just as it commits, where most can go wrong. */
export async function causeFaults(cluster: Cluster, names: readonly string[], until: number) {
  const { history } = cluster

  async function strike(machine: Machine) {
    const name = pick(names)
    const { mayLoseWork = false, strike } = FAULTS[name]!
    const fault = { name, from: elapsed(), until: Infinity, mayLoseWork }
    history.faults.push(fault)
    history.tell('FAULT', `${name} (aimed at ${machine.name})`)
    await strike(cluster, machine)
    fault.until = elapsed()
    history.tell('FAULT', `over: ${name}`)
  }

  while (elapsed() < until) {
    await sleep(between(0, 2000))
    await new Promise((resolve) => {
      let striking: Promise<void> | undefined
      const once = (machine: Machine) => {
        striking ??= strike(machine)
        resolve(striking)
      }
      cluster.atNextCommit(once)
      setTimeout(once, chance(0.5) ? 0 : 3000, pick(cluster.machines))
    })
  }
}

async function setForAWhile(machines: readonly Machine[], state: Trouble) {
  for (const machine of machines) machine[state] = true
  await sleep(aWhile())
  for (const machine of machines) machine[state] = false
}
