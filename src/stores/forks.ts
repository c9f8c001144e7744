// Where a fork's past is. A thread and all that were forked from it, directly or not, are a family.
import type { JournalEvent } from '../core/events/index.js'

/** A member's place in its family. Threads are named by their numbers. */
export interface Link {
  readonly thread: number
  /** The thread that holds event `seq`, which need not be the one that was forked. Absent when `seq` is 0. */
  readonly parent?: number
  /** The thread's own events follow this one. */
  readonly seq: number
  /** The time of that event. */
  readonly at: number
}

/** The events of one thread after `after`, up to and including `until`, which happened at `at`. */
export interface Segment {
  readonly thread: number
  readonly after: number
  readonly until: number
  readonly at: number
}

export const END = Number.MAX_SAFE_INTEGER

const HASH = /[\da-f]{64}/g

/** The whole of a thread's journal, newest first. The first segment is its own. */
export function segmentsOf(family: readonly Link[], thread: number): Segment[] {
  const links = new Map(family.map((link) => [link.thread, link]))
  let link = links.get(thread)
  const segments = [{ thread, after: link?.seq ?? 0, until: END, at: END }]
  while (link?.parent !== undefined) {
    const { parent, seq, at } = link
    link = links.get(parent)
    segments.push({ thread: parent, after: link?.seq ?? 0, until: seq, at })
  }
  return segments
}

/** The thread that holds event `seq` of this one's journal. */
export function holderOf(family: readonly Link[], thread: number, seq: number): number | undefined {
  return segmentsOf(family, thread).find(({ after }) => after < seq)?.thread
}

/** Every member that goes on from event `seq` of this thread, and where its own part of that begins. */
export function continuationsAt(
  family: readonly Link[],
  thread: number,
  seq: number,
): Pick<Segment, 'thread' | 'after'>[] {
  const children = new Map<number | undefined, Link[]>()
  for (const link of family) {
    if (link.seq >= seq) children.get(link.parent)?.push(link) ?? children.set(link.parent, [link])
  }
  const ownPart = (link: Link) => ({ thread: link.thread, after: link.seq })
  const holder = family.length > 0 ? holderOf(family, thread, seq) : thread
  const branches = holder === undefined ? (children.get(holder) ?? []).map(ownPart) : [{ thread: holder, after: seq }]
  for (const branch of branches) branches.push(...(children.get(branch.thread) ?? []).map(ownPart))
  return branches
}

/**
 * When a thread is deleted, the fork that needs most of it inherits that much, and becomes the parent of the others.
 * Returns the heir's link as it was, and the links that change.
 */
export function succession(family: readonly Link[], thread: number): { heir: Link; changed: Link[] } | undefined {
  const [heir, ...others] = family.filter(({ parent }) => parent === thread).sort((a, b) => b.seq - a.seq)
  const own = family.find((link) => link.thread === thread)
  if (!heir || !own) return undefined
  return {
    heir,
    changed: [{ ...own, thread: heir.thread }, ...others.map((link) => ({ ...link, parent: heir.thread }))],
  }
}

/** Every hash that the events name, in whichever field. */
export function hashesIn(events: readonly JournalEvent[]): string[] {
  return events.flatMap((event) => JSON.stringify(event).match(HASH) ?? [])
}
