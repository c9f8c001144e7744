import { createParser } from 'eventsource-parser'
import type { PublicEvent } from '../core/events/public.js'
import { ApiError, api, type Connection, invalidReply, isOutage, orUnreachable, pause, send } from './http.js'

/** The server sends a heartbeat every 15 seconds, so a longer silence is a dead connection. */
const IDLE_TIMEOUT_MS = 45_000

interface Position {
  readonly branch: string
  readonly seq: number
}

type Sent = PublicEvent | { readonly type: 'branch.switched'; readonly branch: string; readonly after: number }

export interface FollowOptions {
  /** The last event already seen. A `seq` alone counts on the branch that is followed. */
  readonly after?: number | Position
  /** Stays on this branch. By default the events are those of whichever branch is current. */
  readonly branch?: string
  /** The session has switched branches. Discard the events after `seq`: those of the new branch come next. */
  onSwitch?(position: Position): void
  readonly signal?: AbortSignal
  onConnection?(connected: boolean): void
}

/** A session's events, with no gap and no repeat, through any number of lost connections. */
export async function* followEvents(
  connection: Connection,
  code: string,
  options: FollowOptions,
): AsyncGenerator<PublicEvent, void> {
  const { after: start = 0, branch, onSwitch } = options
  let after = typeof start === 'number' ? `${start}` : `${start.seq}@${start.branch}`
  const connect = (signal: AbortSignal): Promise<Response> =>
    send(connection, 'GET', api`sessions/${code}/events`, { query: { after, branch }, signal })
  for await (const { id, event } of reconnecting<Sent>(connect, options)) {
    // An id that names no branch is of the first, which has the session's code.
    if (id) after = id.includes('@') ? id : `${id}@${code}`
    if (event.type === 'branch.switched') onSwitch?.({ branch: event.branch, seq: event.after })
    else yield event
  }
}

/** Server-sent events as JSON. It connects again after anything but a refusal. */
export async function* reconnecting<Event>(
  connect: (signal: AbortSignal) => Promise<Response>,
  { signal, onConnection }: Pick<FollowOptions, 'signal' | 'onConnection'>,
): AsyncGenerator<{ id?: string; event: Event }, void> {
  for (let failures = 0; !signal?.aborted; failures++) {
    const controller = new AbortController()
    const disconnect = (): void => controller.abort()
    signal?.addEventListener('abort', disconnect)
    const withIdleTimeout = async <Value>(work: Promise<Value>): Promise<Value> => {
      const timer = setTimeout(disconnect, IDLE_TIMEOUT_MS)
      return work.finally(() => clearTimeout(timer))
    }
    let retryAfterMs: number | undefined
    try {
      const response = await withIdleTimeout(connect(controller.signal))
      if (!response.headers.get('content-type')?.startsWith('text/event-stream')) throw invalidReply(response)
      const reader = (response.body as ReadableStream<Uint8Array>).getReader()
      const decoder = new TextDecoder()
      const events: { id?: string; event: Event }[] = []
      const parser = createParser({ onEvent: ({ id, data }) => void events.push({ id, event: JSON.parse(data) }) })
      onConnection?.(true)
      for (let pieces = 0; ; pieces++) {
        const { done, value } = await withIdleTimeout(orUnreachable(reader.read(), undefined))
        if (done) break
        // Every stream has a first chunk. A second one, even a heartbeat, shows that the connection is stable.
        if (pieces > 0) failures = 0
        parser.feed(decoder.decode(value, { stream: true }))
        for (const received of events.splice(0)) {
          if (signal?.aborted) return
          yield received
        }
      }
    } catch (error) {
      const isTransient =
        controller.signal.aborted || isOutage(error) || (error instanceof ApiError && error.status === 429)
      if (!isTransient) throw error
      if (error instanceof ApiError) retryAfterMs = error.retryAfterMs
    } finally {
      signal?.removeEventListener('abort', disconnect)
      disconnect()
    }
    if (signal?.aborted) return
    onConnection?.(false)
    await pause(failures, retryAfterMs, signal)
  }
}
