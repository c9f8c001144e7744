import { envelopeOf, type SettledEvent } from '../../core/events/envelope.js'
import type { JournalEvent } from '../../core/events/index.js'
import type { ThreadView } from '../../core/instruments.js'
import { findCall } from '../../core/state.js'
import { type Decision, type ToolExecutionCounts, ToolExecutionMode, type ToolExecutionStats } from './types.js'

const DECISIONS_KEPT = 1000

type Tally = { -readonly [Name in keyof ToolExecutionCounts]: number }

/** The decisions and statistics of the calls that this process has handled. */
export class Ledger {
  readonly #decisions: Decision[] = []
  readonly #overall = emptyTally()
  /** Only a call to a known tool is ever placed, so a model cannot make this grow. */
  readonly #byTool = new Map<string, Tally>()

  get decisions(): Decision[] {
    return [...this.#decisions]
  }

  get stats(): ToolExecutionStats {
    const byTool = [...this.#byTool].map(([name, tally]) => [name, { ...tally }])
    return { ...this.#overall, byTool: Object.fromEntries(byTool) }
  }

  record(thread: ThreadView, event: JournalEvent): void {
    const call = 'callId' in event ? findCall(thread.committed, event.callId) : undefined
    // A call that is asked about again was counted when it was first placed.
    if (!call?.placement || (event.type === 'call.placed' && event.gate?.id)) return
    const { id: callId, name: toolName, placement } = call
    const mode = placement.side === 'client' ? ToolExecutionMode.OUTSIDE : ToolExecutionMode.INTERNAL
    const ofTool = this.#byTool.get(toolName) ?? emptyTally()
    this.#byTool.set(toolName, ofTool)
    for (const tally of [this.#overall, ofTool]) count(tally, event, mode)
    if (event.type !== 'call.placed') return
    const { reason: rule = 'internalOnly', skipped, at } = event
    this.#decisions.push({ toolName, mode, rule, ...(skipped && { skipped }), callId, threadId: thread.id, at })
    if (this.#decisions.length > DECISIONS_KEPT) this.#decisions.shift()
  }
}

function count(tally: Tally, event: JournalEvent, mode: ToolExecutionMode): void {
  if (event.type === 'call.placed') {
    tally.total++
    tally[mode]++
  }
  if (event.type === 'call.retrying') tally.retries++
  if (event.type === 'call.settled') countEnd(tally, event)
}

function countEnd(tally: Tally, event: SettledEvent): void {
  const { ok, code, elapsedMs, meta } = envelopeOf(event)
  if (code === 'cancelled' || code === 'denied') {
    tally.cancelled++
    return
  }
  tally[ok ? 'successes' : 'failures']++
  if (meta.cached) tally.cacheHits++
  tally.totalDurationMs += elapsedMs
  tally.averageDurationMs = tally.totalDurationMs / (tally.successes + tally.failures)
  tally.maxDurationMs = Math.max(tally.maxDurationMs, elapsedMs)
}

function emptyTally(): Tally {
  const durations = { totalDurationMs: 0, averageDurationMs: 0, maxDurationMs: 0 }
  const ends = { successes: 0, failures: 0, cancelled: 0 }
  return { total: 0, internal: 0, outside: 0, ...ends, cacheHits: 0, retries: 0, ...durations }
}
