import { LIMITS } from '../../core/limits.js'
import type { Journal } from '../../core/store/journal.js'
import { newEpoch } from '../rules.js'
import { sqlBranches } from './branches.js'
import { findCall, listCalls } from './calls.js'
import { appendInOneStatement } from './commit-statement.js'
import { appendCommit, readEvents } from './commits.js'
import { readContent } from './contents.js'
import { type Database, SYNCED } from './database.js'
import { deleteThread } from './deletion.js'
import { findContinuations } from './family.js'
import { busyThreads, claimLease, countRetries, dueByOwner, dueThreads, releaseLease, renewLeases } from './leases.js'
import { sqlLimits } from './limits.js'
import { findDropped, findSnapshot, saveSnapshot } from './snapshots.js'
import { callStats } from './stats.js'
import { findHeads, findThread, listThreads } from './threads.js'
import { catchUpCalls, RollUp } from './totals.js'
import { catchUpUsage, eraseUsage, spends, usageStats } from './usage.js'

/** Leases are not synced to disk: a power cut that loses a lease also kills its holder. */
const LEASING = { sync: false, autocommit: true, alreadyBatched: true }
const RENEWING = { ...LEASING, urgent: true }

export function sqlJournal(database: Database): Journal {
  const { read, write } = database
  const callTotals = new RollUp(() => catchUpCalls(database))
  const usageTotals = new RollUp(() => catchUpUsage(database))
  return {
    ...sqlBranches(database),
    ...sqlLimits(database),
    append(append) {
      callTotals.notice(append.calls.filter(({ state }) => state === 'settled').length)
      if (spends(append.events)) usageTotals.notice(1)
      return write((dialect) => appendCommit(dialect, append), {
        sync: append.sync,
        alreadyBatched: true,
        inOneStatement: (dialect) => appendInOneStatement(dialect, append),
      })
    },
    read: (threadId, after, atLeast, maxBytes) => read(() => readEvents(threadId, after, atLeast, maxBytes)),
    content: (hash, part) => read(() => readContent(hash, part)),
    saveSnapshot: (threadId, snapshot, dropped) =>
      write((dialect) => saveSnapshot(dialect, threadId, snapshot, dropped), { sync: false, alreadyBatched: true }),
    snapshot: (threadId, version, seq) => read(() => findSnapshot(threadId, version, seq)),
    dropped: (threadId, reference) => read(() => findDropped(threadId, reference)),
    continuations: (threadId, seq) => read(() => findContinuations(threadId, seq)),
    thread: (threadId) => read(() => findThread(threadId)),
    heads: (threadIds) => read(() => findHeads(threadIds)),
    due: (agents, now, limit) => read((dialect) => dueThreads(dialect, agents, now, limit)),
    dueByOwner: (agent, now, each, limit) => read((dialect) => dueByOwner(dialect, agent, now, each, limit)),
    busy: (owner, now, limit) => read(() => busyThreads(owner, now, limit)),
    claim(threadId, leaseMs, graceMs = 0) {
      const lease = { threadId, epoch: newEpoch() }
      return write((dialect) => claimLease(dialect, lease, leaseMs, graceMs), LEASING)
    },
    countRetries: (lease, retries) => write(() => countRetries(lease, retries), LEASING),
    renew: (leases, leaseMs) => write((dialect) => renewLeases(dialect, leases, leaseMs), RENEWING),
    release: (lease, seq, wakeAt) => write(() => releaseLease(lease, seq, wakeAt), LEASING),
    list: (query) => read(() => listThreads(query)),
    delete: (threadId) => write((dialect) => deleteThread(dialect, threadId), SYNCED),
    call: (callId) => read(() => findCall(callId)),
    calls: (query) => read(() => listCalls(query)),
    stats: (query) =>
      callTotals.endsWithin(LIMITS.rollUpMs).then((isCaughtUp) => callStats(database, query, isCaughtUp)),
    async usage(query) {
      // The first run may have been under way already, and past the threads that spent last.
      const isCaughtUp =
        (await usageTotals.endsWithin(LIMITS.rollUpMs)) && (await usageTotals.endsWithin(LIMITS.rollUpMs))
      const stats = await read(() => usageStats(query))
      return isCaughtUp ? stats : { ...stats, partial: true }
    },
    eraseUsage: (owner) => write((dialect) => eraseUsage(dialect, owner), SYNCED),
  }
}
