import { ToolyardError } from '../core/errors.js'
import type { Outcome } from '../core/events/call.js'
import type { JournalEvent } from '../core/events/index.js'
import type { Append, AppendResult, CallRow, Page, PageQuery } from '../core/store/journal.js'

const DEFAULT_PAGE_SIZE = 50
const MAX_PAGE_SIZE = 1000
const INDEXED_NAME_LENGTH = 65_536
/** A stream holds one part of a content at a time. */
export const CONTENT_PART_LENGTH = 64 * 1024

interface Head {
  readonly seq: number
  readonly epoch?: number | null
}

/** Decides whether an append may be written. `head` is undefined if the thread does not exist. */
export function checkAppend({ events, epoch }: Append, head: Head | undefined): AppendResult {
  if (epoch !== undefined) {
    if (!head) return 'clash'
    if (head.epoch !== epoch) return 'fenced'
  }
  return events[0]?.seq === (head?.seq ?? 0) + 1 ? 'ok' : 'clash'
}

/** The same for an append that makes a fork of `source`. */
export function checkFork({ events }: Append, head: Head | undefined, source: Head | undefined): AppendResult {
  return !head && source && endsOf(events)[0].seq <= source.seq + 1 ? 'ok' : 'clash'
}

export function endsOf(events: readonly JournalEvent[]): [first: JournalEvent, last: JournalEvent] {
  return [events[0] as JournalEvent, events[events.length - 1] as JournalEvent]
}

/** Cuts a text into parts of about this length, never inside a surrogate pair. */
export function partsOf(text: string, length: number): string[] {
  const parts: string[] = []
  for (let start = 0; start < text.length; ) {
    let end = start + length
    const cutsPair = (text.codePointAt(end - 1) ?? 0) > 0xffff
    if (cutsPair) end++
    parts.push(text.slice(start, end))
    start = end
  }
  return parts
}

export function isPending(call: CallRow): boolean {
  return call.waitingFor !== undefined && call.state !== 'settled'
}

export const FAILED_OUTCOMES: readonly Outcome[] = ['error', 'timeout', 'unknown']

export function hasFailed({ outcome }: CallRow): boolean {
  return outcome !== undefined && FAILED_OUTCOMES.includes(outcome)
}

/** Shortens a tool name for the index, as a model can invent one too long for a row. The events keep the whole name. */
export function indexedName(name: string): string {
  return name.slice(0, INDEXED_NAME_LENGTH)
}

export function pageSize({ limit }: PageQuery): number {
  if (limit === undefined || Number.isNaN(limit)) return DEFAULT_PAGE_SIZE
  return Math.min(Math.max(Math.floor(limit), 1), MAX_PAGE_SIZE)
}

/** `found` holds more than `size` entries when another page follows. */
export function pageOf<Entry, Item>(
  found: readonly Entry[],
  size: number,
  cursorOf: (entry: Entry) => string,
  itemOf: (entry: Entry) => Item,
): Page<Item> {
  const items = found.slice(0, size).map(itemOf)
  return found.length > size ? { items, nextCursor: cursorOf(found[size - 1] as Entry) } : { items }
}

/** The serial number that a page stays below. */
export function serialBefore({ cursor }: PageQuery): number {
  if (!cursor) return Number.MAX_SAFE_INTEGER
  if (!/^\d{1,15}$/.test(cursor)) throw new ToolyardError('invalid-input', 'cursor is not one that a page gave')
  return Number(cursor)
}

/**
 * Random, and never 0. A counter would restart when a thread is deleted and created again, and an old lease would
 * become valid.
 */
export function newEpoch(): number {
  return 1 + Math.floor(Math.random() * 2 ** 47)
}

/** How often the rows of shared limits that have expired are removed. */
export const PURGE_LIMITS_MS = 60_000
