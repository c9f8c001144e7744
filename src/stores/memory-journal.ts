import type { JournalEvent } from '../core/events/index.js'
import type {
  CallQuery,
  CallRow,
  DueThread,
  Journal,
  Lease,
  Snapshot,
  ThreadQuery,
  ThreadRow,
  ThreadStatus,
} from '../core/store/journal.js'
import { dueAtOnce } from '../core/store/journal.js'
import { decodeCommit, encodeCommit } from './commit-text.js'
import { continuationsAt, END, hashesIn, holderOf, type Link, segmentsOf, succession } from './forks.js'
import { memoryBranches } from './memory-branches.js'
import { MemoryContents } from './memory-contents.js'
import { memoryLimits } from './memory-limits.js'
import type { MemoryOutbox } from './memory-outbox.js'
import { scanStats } from './memory-stats.js'
import {
  checkAppend,
  checkFork,
  endsOf,
  hasFailed,
  indexedName,
  isPending,
  pageOf,
  pageSize,
  serialBefore,
} from './rules.js'
import { UsageRows } from './usage.js'

interface Thread {
  readonly serial: number
  readonly id: string
  readonly agent: string
  readonly owner: string | undefined
  readonly createdAt: number
  /** Kept as text, so that no caller can alter history. */
  commits: { readonly seq: number; readonly text: string }[]
  readonly callIds: Set<string>
  /** In the order of `seq`. */
  snapshots: Snapshot[]
  readonly dropped: Map<string, number>
  seq: number
  updatedAt: number
  status: ThreadStatus
  statusAt: number
  epoch: number | undefined
  leaseUntil: number
  retries?: number
  retrySeq?: number
  /** Shared by all of its members. */
  family?: Map<number, Member>
}

interface Member extends Link {
  readonly holder: Thread
}

export function memoryJournal(outbox: MemoryOutbox): Journal {
  const threads = new Map<string, Thread>()
  const calls = new Map<string, CallRow>()
  const contents = new MemoryContents()
  const spent = new UsageRows()
  const { remove: removeBranch, ...branches } = memoryBranches((id) => threads.has(id))
  /** Finished threads are not in here, so `due` never meets them. */
  const wakeTimes = new Map<Thread, number>()
  let serials = 0
  let epochs = 0

  function create(id: string, agent: string, owner: string | undefined, at: number): Thread {
    const thread: Thread = {
      serial: ++serials,
      id,
      agent,
      owner,
      createdAt: at,
      commits: [],
      callIds: new Set(),
      snapshots: [],
      dropped: new Map(),
      seq: 0,
      updatedAt: at,
      status: 'running',
      statusAt: at,
      epoch: undefined,
      leaseUntil: 0,
    }
    threads.set(id, thread)
    return thread
  }

  function rowOf(thread: Thread): ThreadRow {
    const { id, agent, owner, seq, createdAt, updatedAt, status, statusAt } = thread
    return present({ id, agent, owner, seq, createdAt, updatedAt, status, statusAt, wakeAt: wakeTimes.get(thread) })
  }

  function matches(thread: Thread, query: ThreadQuery): boolean {
    const { failedTool, since = -Infinity, until = Infinity } = query
    const isFailure = (call: CallRow): boolean => hasFailed(call) && call.name === indexedName(failedTool ?? '')
    return (
      fits(query.agent, thread.agent) &&
      fits(query.owner, thread.owner) &&
      fits(query.status, thread.status) &&
      thread.statusAt >= since &&
      thread.statusAt < until &&
      (failedTool === undefined || [...thread.callIds].some((id) => isFailure(calls.get(id) as CallRow)))
    )
  }

  function dueThreads(agents: readonly string[], now: number): Thread[] {
    const clock = Date.now()
    const found: { thread: Thread; wakeAt: number }[] = []
    wakeTimes.forEach((wakeAt, thread) => {
      if (wakeAt <= now && thread.leaseUntil <= clock && agents.includes(thread.agent)) found.push({ thread, wakeAt })
    })
    return found.sort((a, b) => a.wakeAt - b.wakeAt).map(({ thread }) => thread)
  }

  function heldBy({ threadId, epoch }: Lease): Thread | undefined {
    const thread = threads.get(threadId)
    return thread?.epoch === epoch ? thread : undefined
  }

  function isHeld(lease: Lease, mayRevoke: boolean): boolean {
    const thread = heldBy(lease)
    if (thread && mayRevoke && thread.leaseUntil <= Date.now()) thread.epoch = ++epochs
    return thread?.epoch === lease.epoch
  }

  /** The calls of the thread that had ended by event `seq`. */
  function settledBy(thread: Thread, seq: number): CallRow[] {
    const rows = Array.from(thread.callIds, (id) => calls.get(id) as CallRow)
    return rows.filter(({ state, lastSeq = 0 }) => state === 'settled' && lastSeq <= seq)
  }

  function callsOf(threadId: string): CallRow[] {
    const [own, ...past] = journalOf(threads.get(threadId))
    return [
      ...Array.from(own?.holder.callIds ?? [], (id) => calls.get(id) as CallRow),
      ...past.flatMap(({ holder, until }) => settledBy(holder, until).map((call) => ({ ...call, threadId }))),
    ]
  }

  /** Gives a fork all that the thread holds of its past, which ends with event `seq`. */
  function bequeath(thread: Thread, heir: Thread, seq: number): void {
    const commits = thread.commits.slice(0, countUpTo(thread.commits, seq - 1) + 1).map((commit) => {
      const events: JournalEvent[] = []
      decodeCommit(commit.text, commit.seq, 0, events)
      const kept = events.filter((event) => event.seq <= seq)
      contents.share(thread.id, heir.id, hashesIn(kept))
      return commit.seq <= seq ? commit : { seq, text: encodeCommit(kept) }
    })
    heir.commits = commits.concat(heir.commits)
    heir.snapshots = [
      ...thread.snapshots.filter((each) => each.seq <= seq),
      ...heir.snapshots.filter((each) => each.seq > seq),
    ]
    for (const [key, at] of thread.dropped) if (at <= seq) heir.dropped.set(key, at)
    for (const call of settledBy(thread, seq)) {
      calls.set(call.id, { ...call, threadId: heir.id })
      thread.callIds.delete(call.id)
      heir.callIds.add(call.id)
    }
  }

  function leaveFamily(thread: Thread): void {
    const { family, serial } = thread
    if (!family) return
    const holder = (link: Link): Thread => (family.get(link.thread) as Member).holder
    const { heir, changed = [] } = succession(membersOf(thread), serial) ?? {}
    if (heir) bequeath(thread, holder(heir), heir.seq)
    for (const link of changed) family.set(link.thread, { ...link, holder: holder(link) })
    family.delete(serial)
  }

  return {
    ...branches,
    ...memoryLimits(isHeld),

    async append(append) {
      const known = threads.get(append.threadId)
      const source = append.forkOf && threads.get(append.forkOf.threadId)
      const result = append.forkOf ? checkFork(append, known, source) : checkAppend(append, known)
      if (result !== 'ok') return result
      const [first, last] = endsOf(append.events)
      const text = encodeCommit(append.events)
      const thread = known ?? create(append.threadId, append.agent, append.owner, first.at)
      thread.commits.push({ seq: last.seq, text })
      if (append.contents) contents.save(thread.id, append.contents)
      if (append.deliveries) outbox.add(append.deliveries)
      spent.add(append.events, thread.owner)
      thread.seq = last.seq
      thread.updatedAt = last.at
      if (!known || thread.status !== append.status) thread.statusAt = last.at
      thread.status = append.status
      if (source) joinFamily(source, thread, first.seq - 1)
      else wakeTimes.set(thread, Math.min(wakeTimes.get(thread) ?? Infinity, dueAtOnce(last.at)))
      for (const call of append.calls) {
        calls.set(call.id, { ...call, name: indexedName(call.name) })
        thread.callIds.add(call.id)
      }
      return 'ok'
    },

    async read(threadId, after, atLeast = Number.POSITIVE_INFINITY, maxBytes = Number.POSITIVE_INFINITY) {
      let size = 0
      const events: JournalEvent[] = []
      for (const { holder, until } of journalOf(threads.get(threadId), after).reverse()) {
        const { commits } = holder
        for (let at = countUpTo(commits, after); at < commits.length && after + events.length < until; at++) {
          const { text, seq } = commits[at] as Thread['commits'][number]
          decodeCommit(text, seq, after, events)
          if (seq > until) events.length = until - after
          size += text.length
          if (events.length >= atLeast || size >= maxBytes) return events
        }
      }
      return events
    },

    content: async (hash, part) => contents.read(hash, part),

    async saveSnapshot(threadId, snapshot, dropped) {
      const thread = threads.get(threadId)
      if (!thread || thread.seq < snapshot.seq) return
      thread.snapshots.splice(countUpTo(thread.snapshots, snapshot.seq), 0, snapshot)
      for (const { kind, id, seq } of dropped) thread.dropped.set(`${kind} ${id}`, seq)
    },

    async snapshot(threadId, version, seq) {
      for (const { holder, until } of journalOf(threads.get(threadId))) {
        const { snapshots } = holder
        for (let at = countUpTo(snapshots, Math.min(seq, until)) - 1; at >= 0; at--) {
          if (snapshots[at]?.version === version) return snapshots[at]
        }
      }
      return undefined
    },

    async dropped(threadId, { kind, id }) {
      for (const { holder, until } of journalOf(threads.get(threadId))) {
        const seq = holder.dropped.get(`${kind} ${id}`)
        if (seq !== undefined && seq <= until) return seq
      }
      return undefined
    },

    async continuations(threadId, seq) {
      const thread = threads.get(threadId)
      const family = thread?.family
      if (!family) return [{ threadId, after: seq }]
      return continuationsAt(membersOf(thread), thread.serial, seq).map(({ thread: serial, after }) => ({
        threadId: (family.get(serial) as Member).holder.id,
        after,
      }))
    },

    async thread(threadId) {
      const thread = threads.get(threadId)
      return thread && rowOf(thread)
    },

    async heads(threadIds) {
      return new Map(threadIds.flatMap((id) => threads.get(id) ?? []).map(({ id, seq }) => [id, seq]))
    },

    async due(agents, now, limit) {
      return dueThreads(agents, now)
        .slice(0, limit)
        .map(({ id }) => id)
    },

    async dueByOwner(agent, now, each, limit) {
      const counts = new Map<string | undefined, number>()
      const turns: DueThread[][] = Array.from({ length: each }, () => [])
      for (const { id, owner } of dueThreads([agent], now)) {
        const turn = counts.get(owner) ?? 0
        counts.set(owner, turn + 1)
        turns[turn]?.push(present({ id, owner }))
      }
      return turns.flat().slice(0, limit)
    },

    async busy(owner, now, limit) {
      const found = [...wakeTimes].filter(([thread, wakeAt]) => thread.owner === owner && wakeAt <= now)
      return found.slice(0, limit).map(([{ id }]) => id)
    },

    async claim(threadId, leaseMs, graceMs = 0) {
      const thread = threads.get(threadId)
      if (!thread || (thread.leaseUntil > 0 && thread.leaseUntil > Date.now() - graceMs)) return undefined
      const isTakeover = thread.epoch !== undefined
      thread.epoch = ++epochs
      thread.leaseUntil = Date.now() + leaseMs
      return { threadId, epoch: thread.epoch, isTakeover, retries: thread.retries, retrySeq: thread.retrySeq }
    },

    async countRetries(lease, retries) {
      const thread = heldBy(lease)
      if (!thread) return
      thread.retries = retries || undefined
      thread.retrySeq = thread.seq
    },

    async renew(leases, leaseMs) {
      const lost: Lease[] = []
      for (const lease of leases) {
        const thread = heldBy(lease)
        if (thread) thread.leaseUntil = Date.now() + leaseMs
        else lost.push(lease)
      }
      return lost
    },

    async release(lease, seq, wakeAt) {
      const thread = heldBy(lease)
      if (!thread) return
      thread.epoch = undefined
      thread.leaseUntil = 0
      if (thread.seq > seq) return
      if (wakeAt === undefined) wakeTimes.delete(thread)
      else wakeTimes.set(thread, wakeAt)
    },

    async list(query) {
      const before = serialBefore(query)
      const found = [...threads.values()].filter((thread) => thread.serial < before && matches(thread, query))
      return pageOf(found.reverse(), pageSize(query), ({ serial }) => String(serial), rowOf)
    },

    async delete(threadId) {
      const thread = threads.get(threadId)
      if (!thread) return
      leaveFamily(thread)
      for (const id of thread.callIds) calls.delete(id)
      removeBranch(threadId)
      outbox.removeThread(threadId)
      wakeTimes.delete(thread)
      contents.release(threadId)
      threads.delete(threadId)
    },

    async call(callId) {
      const call = calls.get(callId)
      return call && present(call)
    },

    async calls(query) {
      const rows = query.threadId === undefined ? [...calls.values()] : callsOf(query.threadId)
      const related = query.withBranches && query.threadId ? await branches.branchesOf(query.threadId) : []
      for (const { id, origin } of related)
        if (origin) for (const callId of threads.get(id)?.callIds ?? []) rows.push(calls.get(callId) as CallRow)
      const name = query.name && indexedName(query.name)
      const found = rows.filter(
        (call) =>
          (!query.cursor || call.id < query.cursor) &&
          (!query.pending || isPending(call)) &&
          (!query.inDoubt || (call.doubt === 'open' && calls.get(call.id) === call)) &&
          (!query.open || call.state !== 'settled') &&
          (!query.task || call.task) &&
          (!query.inboxOf || waitsOn(query.inboxOf, call)) &&
          fits(query.outcome, call.outcome) &&
          fits(query.agent, call.agent) &&
          fits(query.owner, call.owner) &&
          fits(name, call.name),
      )
      found.sort((a, b) => (a.id < b.id ? 1 : -1))
      return pageOf(found, pageSize(query), ({ id }) => id, present)
    },

    stats: (query) => scanStats(calls.values(), query),
    usage: async (query) => spent.stats(query),
    eraseUsage: async (owner) => spent.erase(owner),
  }
}

function membersOf({ family }: Thread): Member[] {
  return [...(family?.values() ?? [])]
}

function joinFamily(source: Thread, fork: Thread, seq: number): void {
  source.family ??= new Map([[source.serial, { thread: source.serial, seq: 0, at: 0, holder: source }]])
  const parent = holderOf(membersOf(source), source.serial, seq)
  fork.family = source.family.set(fork.serial, { thread: fork.serial, parent, seq, at: 0, holder: fork })
}

/** The threads that hold a thread's events after `after`, newest first. */
function journalOf(thread: Thread | undefined, after = 0): { holder: Thread; until: number }[] {
  if (!thread) return []
  const { family, serial } = thread
  if (!family || (family.get(serial) as Member).seq <= after) return [{ holder: thread, until: END }]
  return segmentsOf(membersOf(thread), serial)
    .filter(({ until }) => until > after)
    .map(({ thread: held, until }) => ({ holder: (family.get(held) as Member).holder, until }))
}

/** How many of the sorted items are at or before `seq`. */
function countUpTo(items: readonly { readonly seq: number }[], seq: number): number {
  let [low, high] = [0, items.length]
  while (low < high) {
    const middle = (low + high) >>> 1
    if ((items[middle]?.seq ?? 0) <= seq) low = middle + 1
    else high = middle
  }
  return low
}

function waitsOn(
  { id, permissions }: NonNullable<CallQuery['inboxOf']>,
  { owner, approvers, waitingFor, doubt }: CallRow,
): boolean {
  return approvers !== undefined && (waitingFor === 'approval' || doubt === 'open')
    ? owner !== id && permissions.includes(approvers)
    : owner === id
}

function fits(wanted: string | undefined, actual: string | undefined): boolean {
  return wanted === undefined || wanted === actual
}

/** A copy without the fields that are undefined. */
function present<Row extends object>(row: Row): Row {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== undefined)) as Row
}
