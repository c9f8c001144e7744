import type { Client, SessionDetail, SessionEvent } from 'toolyard/client'
import { onScopeDispose, type ShallowRef, shallowRef } from 'vue'
import { type Loaded, useLoad } from '../requests/load'

interface Reader<View> {
  take(event: SessionEvent): void
  view(): View
}

export interface Followed<View> {
  /** It has a value once the past has been read, and then changes at most once a frame. */
  readonly loaded: Loaded<View>
  readonly session: ShallowRef<SessionDetail | undefined>
  readonly connected: ShallowRef<boolean>
}

/** Reads a session's events, old and new, for as long as the component lives. */
export function useSession<View>({ sessions }: Client, code: string, reader: Reader<View>): Followed<View> {
  const session = shallowRef<SessionDetail>()
  const connected = shallowRef(true)
  let line = new AbortController()
  let frame = 0
  let seen = 0

  function draw(): void {
    frame ||= requestAnimationFrame(() => {
      frame = 0
      loaded.value = reader.view()
    })
  }

  async function read(past: number, signal: AbortSignal, caughtUp: () => void): Promise<void> {
    const onConnection = (state: boolean): void => {
      connected.value = state
    }
    if (seen >= past) caughtUp()
    for await (const event of sessions.follow(code, { after: seen, signal, onConnection })) {
      reader.take(event)
      if ('seq' in event) seen = event.seq
      if (seen < past) continue
      caughtUp()
      draw()
    }
  }

  const loaded: Loaded<View> = useLoad(async () => {
    line.abort()
    line = new AbortController()
    const { signal } = line
    const detail = await sessions.get(code)
    session.value = detail
    await new Promise<void>((resolve, reject) => {
      read(detail.seq, signal, resolve).catch((error: unknown) => {
        reject(error)
        Object.assign(loaded, { value: undefined, error })
        connected.value = true
      })
    })
    return reader.view()
  })

  onScopeDispose(() => {
    line.abort()
    cancelAnimationFrame(frame)
  })
  return { loaded, session, connected }
}
