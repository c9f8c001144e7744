// A session's events as server-sent events. Each branch counts its own `seq`, so an event's id also names its branch.
import { z } from 'zod'
import type { Followed, Position } from '../agent/branches/follow.js'
import type { AgentEvent } from '../core/events/index.js'
import type { Frame } from '../http/sse.js'
import type { Caller } from './config.js'
import { splicedJson } from './http/spliced.js'
import { eventFor } from './redact.js'
import type { Services } from './services.js'

export const EventId = z.string().regex(/^\d{0,15}(@.{1,191})?$/, 'must be the id of an event')

/** `branch` is for an id that names none. */
export function positionOf(eventId: string, branch: string): Position {
  const [seq, named = branch] = eventId.split('@')
  return { branch: named, seq: Number(seq) }
}

export async function* onBranch(branch: string, events: AsyncIterable<AgentEvent>): AsyncGenerator<Followed> {
  for await (const event of events) yield { branch, event }
}

export async function* framesOf(
  { backend }: Services,
  caller: Caller,
  sessionCode: string,
  followed: AsyncIterable<Followed>,
): AsyncGenerator<Frame> {
  for await (const { branch, event } of followed) {
    const idOf = (seq: number): string => (branch === sessionCode ? `${seq}` : `${seq}@${branch}`)
    if (event.type === 'branch.switched') {
      yield { id: idOf(event.after), data: { ...event, branch } }
      continue
    }
    const id = 'seq' in event ? idOf(event.seq) : undefined
    yield event.stored
      ? { id, pieces: splicedJson(backend.store.journal, (fill) => eventFor(caller, fill(event))) }
      : { id, data: eventFor(caller, event) }
  }
}
