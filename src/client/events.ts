import { createParser } from 'eventsource-parser'
import type { PublicEvent } from '../core/events/public.js'
import { ApiError, type Connection, invalidReply, isOutage, orUnreachable, pause, send } from './http.js'

/** The server sends a heartbeat every 15 seconds, so a longer silence is a dead connection. */
const IDLE_TIMEOUT_MS = 45_000

export interface FollowOptions {
  /** The `seq` of the last event already seen. */
  readonly after?: number
  readonly signal?: AbortSignal
  onConnection?(connected: boolean): void
}

/** A session's events, with no gap and no repeat, through any number of lost connections. */
export async function* followEvents(
  connection: Connection,
  path: string,
  options: FollowOptions,
): AsyncGenerator<PublicEvent, void> {
  const { signal, onConnection } = options
  let { after = 0 } = options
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
      const response = await withIdleTimeout(
        send(connection, 'GET', path, { query: { after }, signal: controller.signal }),
      )
      if (!response.headers.get('content-type')?.startsWith('text/event-stream')) throw invalidReply(response)
      const reader = (response.body as ReadableStream<Uint8Array>).getReader()
      const decoder = new TextDecoder()
      const events: PublicEvent[] = []
      const parser = createParser({ onEvent: ({ data }) => void events.push(JSON.parse(data)) })
      onConnection?.(true)
      for (let pieces = 0; ; pieces++) {
        const { done, value } = await withIdleTimeout(orUnreachable(reader.read(), undefined))
        if (done) break
        // Every stream has a first chunk. A second one, even a heartbeat, shows that the connection is stable.
        if (pieces > 0) failures = 0
        parser.feed(decoder.decode(value, { stream: true }))
        for (const event of events.splice(0)) {
          if (signal?.aborted) return
          if ('seq' in event) after = event.seq
          yield event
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
