import { envelopeOf, type SettledEvent } from '../../core/events/envelope.js'
import type { JournalEvent } from '../../core/events/index.js'
import type { ThreadView } from '../../core/instruments.js'
import { findCall } from '../../core/state.js'
import { type Decision, type ToolExecutionCounts, ToolExecutionMode, type ToolExecutionStats } from './types.js'

const DECISIONS_KEPT = 1000

type Counts = { -readonly [Name in keyof ToolExecutionCounts]: number }

/** The decisions and statistics of the calls that this process has handled. */
export class ExecutionStats {
  readonly #decisions: Decision[] = []
  readonly #overall = emptyCounts()
  /** Only calls to known tools are counted, so a model cannot make this map grow by inventing names. */
  readonly #byTool = new Map<string, Counts>()

  get decisions(): Decision[] {
    return [...this.#decisions]
  }

  get stats(): ToolExecutionStats {
    const byTool = [...this.#byTool].map(([name, counts]) => [name, { ...counts }])
    return { ...this.#overall, byTool: Object.fromEntries(byTool) }
  }

  record(thread: ThreadView, event: JournalEvent): void {
    const call = 'callId' in event ? findCall(thread.committed, event.callId) : undefined
    // A call that needs a second approval was counted when it was first placed.
    if (!call?.placement || (event.type === 'call.placed' && event.gate?.id)) return
    const { id: callId, name: toolName, placement } = call
    const mode = placement.side === 'client' ? ToolExecutionMode.OUTSIDE : ToolExecutionMode.INTERNAL
    const ofTool = this.#byTool.get(toolName) ?? emptyCounts()
    this.#byTool.set(toolName, ofTool)
    for (const counts of [this.#overall, ofTool]) count(counts, event, mode)
    if (event.type !== 'call.placed') return
    const { reason: rule = 'internalOnly', skipped, at } = event
    this.#decisions.push({ toolName, mode, rule, ...(skipped && { skipped }), callId, threadId: thread.id, at })
    if (this.#decisions.length > DECISIONS_KEPT) this.#decisions.shift()
  }
}

function count(counts: Counts, event: JournalEvent, mode: ToolExecutionMode): void {
  if (event.type === 'call.placed') {
    counts.total++
    counts[mode]++
  }
  if (event.type === 'call.retrying') counts.retries++
  if (event.type === 'call.settled') countEnd(counts, event)
}

function countEnd(counts: Counts, event: SettledEvent): void {
  const { ok, code, elapsedMs, meta } = envelopeOf(event)
  if (code === 'cancelled' || code === 'denied') {
    counts.cancelled++
    return
  }
  counts[ok ? 'successes' : 'failures']++
  if (meta.cached) counts.cacheHits++
  counts.totalDurationMs += elapsedMs
  counts.averageDurationMs = counts.totalDurationMs / (counts.successes + counts.failures)
  counts.maxDurationMs = Math.max(counts.maxDurationMs, elapsedMs)
}

function emptyCounts(): Counts {
  const durations = { totalDurationMs: 0, averageDurationMs: 0, maxDurationMs: 0 }
  const ends = { successes: 0, failures: 0, cancelled: 0 }
  return { total: 0, internal: 0, outside: 0, ...ends, cacheHits: 0, retries: 0, ...durations }
}
