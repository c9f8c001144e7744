const HEARTBEAT_MS = 15_000
/** A reader that takes nothing for this long is cut off. It can resume from its last event. */
const STALL_MS = 60_000

export interface Frame {
  readonly id?: number | string
  /** Sent as JSON, unless it is a string. */
  readonly data?: unknown
  /** In place of `data`: its JSON, which is read only as fast as it is sent. */
  readonly pieces?: AsyncIterable<string>
}

interface StreamOptions {
  /** Ends the stream cleanly. */
  readonly closing: AbortSignal
  readonly headers?: Readonly<Record<string, string>>
  onEnd(error?: unknown): void
}

const encoder = new TextEncoder()

/**
 * Frames are pulled only as fast as the reader takes them, so nothing piles up here.
 * `open` is given a signal that fires when the reader has gone.
 */
export function eventStream(
  open: (signal: AbortSignal) => AsyncIterable<Frame>,
  { closing, headers, onEnd }: StreamOptions,
): Response {
  const gone = new AbortController()
  const frames = open(gone.signal)[Symbol.asyncIterator]()
  let stream: ReadableStreamDefaultController<Uint8Array>
  let pulledAt = Date.now()
  /** The rest of a frame that is partly sent. */
  let rest: AsyncIterator<string> | undefined

  function end(how: () => void, error?: unknown): void {
    if (gone.signal.aborted) return
    gone.abort()
    clearInterval(heartbeat)
    closing.removeEventListener('abort', close)
    frames.return?.().catch(() => {})
    how()
    onEnd(error)
  }
  const close = (): void => end(() => stream.close())

  async function nextText(): Promise<string | undefined> {
    if (rest) {
      const { done, value } = await rest.next()
      if (done) rest = undefined
      return done ? '\n\n' : value
    }
    const { done, value: frame } = await frames.next()
    if (done) return undefined
    const { id, data, pieces }: Frame = frame
    const start = `${id === undefined ? '' : `id: ${id}\n`}data: `
    rest = pieces?.[Symbol.asyncIterator]()
    return rest ? start : `${start}${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`
  }

  const heartbeat = setInterval(() => {
    if ((stream.desiredSize ?? 0) > 0) {
      pulledAt = Date.now()
      if (!rest) stream.enqueue(encoder.encode(':\n\n'))
    } else if (Date.now() - pulledAt > STALL_MS) end(() => stream.error(new Error('The reader is too slow.')))
  }, HEARTBEAT_MS).unref()

  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      stream = controller
      // Proxies and clients wait for a first byte.
      controller.enqueue(encoder.encode(':\n\n'))
      if (closing.aborted) close()
      else closing.addEventListener('abort', close)
    },
    async pull(controller) {
      try {
        const text = await nextText()
        pulledAt = Date.now()
        if (text === undefined) close()
        else if (!gone.signal.aborted) controller.enqueue(encoder.encode(text))
      } catch (error) {
        end(() => controller.close(), error)
      }
    },
    cancel: () => end(() => {}),
  })
  return new Response(body, {
    headers: {
      'content-type': 'text/event-stream',
      'cache-control': 'no-cache, no-transform',
      'x-accel-buffering': 'no',
      ...headers,
    },
  })
}
