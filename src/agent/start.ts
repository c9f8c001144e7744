import { ToolyardError } from '../core/errors.js'
import type { AgentEvent } from '../core/events/index.js'
import type { RunResult } from '../core/result.js'
import type { Runtime } from '../runtime/runtime.js'
import { Channel } from '../support/channel.js'
import { filledStream } from '../support/content.js'
import type { ThreadMessage } from './input.js'
import { runMessage, type Send } from './runs.js'

/** A reader that is further behind is cut off. The run goes on, and its events can be read from the journal. */
const BACKLOG = 20_000

export type Reads = 'nothing' | 'result' | 'events'

export interface Started {
  readonly runId: string
  /** As the caller may see it. It never goes unhandled, so it may be ignored. */
  readonly result: Promise<RunResult>
  /** Empty unless they were asked for. */
  readonly events: AsyncIterable<AgentEvent>
  /** The same, with references in place of stored content. Read only one of the two. */
  readonly storedEvents: AsyncIterable<AgentEvent>
}

/** Resolves once the message is on disk, so that a request can be refused before its response begins. */
export function startMessage(
  runtime: Runtime,
  incoming: ThreadMessage,
  reads: Reads,
  show: (result: RunResult) => RunResult,
): Promise<Started> {
  const events = new Channel<AgentEvent>()
  const send: Send = (event) => (events.backlog < BACKLOG ? events.push(event) : void events.return())
  return new Promise((resolve, reject) => {
    const result: Promise<RunResult> = runMessage(runtime, incoming, reads === 'events' ? send : undefined, {
      isUnread: reads === 'nothing',
      onPosted: (runId) =>
        resolve({ runId, result, events: filledStream(runtime.deps.journal, events), storedEvents: events }),
    }).then(show)
    result.then(
      ({ error }) => {
        events.end()
        // A result arrives before `onPosted` only if the message was not stored.
        if (error) reject(new ToolyardError(error.code, error.message))
      },
      (error: unknown) => {
        events.end(error)
        reject(error)
      },
    )
  })
}
