import type { SessionDetail, SessionEvent } from 'toolyard/client'
import { computed, onScopeDispose, type Ref, shallowReactive, shallowRef, watch } from 'vue'
import { client } from '../api'
import { type Loaded, useLoad } from '../requests/load'

interface Reader<View> {
  take(event: SessionEvent): void
  view(): View
  /** The session has switched branches, and the new branch is read from its start. */
  reset(): void
}

interface Followed<View> {
  /** It has a value once the past has been read, and then changes at most once a frame. */
  readonly loaded: Loaded<View>
  readonly session: Readonly<Ref<SessionDetail | undefined>>
  readonly connected: Readonly<Ref<boolean>>
}

/** A browser's tabs share six connections to a server. If hidden tabs kept their streams, no other request would get one. */
const visible = shallowRef(!document.hidden)
document.addEventListener('visibilitychange', () => {
  visible.value = !document.hidden
})

/**
 * Reads a session's events, old and new, for as long as the component lives and its tab is in sight. It follows the
 * current branch, unless `onlyBranch` names one.
 */
export function useSession<View>(code: string, reader: Reader<View>, onlyBranch?: string): Followed<View> {
  const detail = useLoad(() => client.sessions.get(code, { branch: onlyBranch }))
  const session = computed(() => detail.value)
  const loaded: Loaded<View> = shallowReactive({ value: undefined, error: undefined, reload: detail.reload })
  const connected = shallowRef(true)
  let frame = 0
  let seen = 0
  /** The branch that the reader has `seen` events of. */
  let branch: string | undefined

  function draw(): void {
    frame ||= requestAnimationFrame(() => {
      frame = 0
      loaded.value = reader.view()
    })
  }

  function fail(error: unknown): void {
    cancelAnimationFrame(frame)
    frame = 0
    Object.assign(loaded, { value: undefined, error })
    connected.value = true
  }

  async function read({ branch: current, seq: past }: SessionDetail, line: AbortController): Promise<void> {
    if (current !== branch) {
      cancelAnimationFrame(frame)
      frame = 0
      reader.reset()
      branch = current
      seen = 0
    }
    const onSwitch = (): void => {
      line.abort()
      void detail.reload()
    }
    const onConnection = (state: boolean): void => {
      connected.value = state
    }
    loaded.error = undefined
    if (seen >= past) draw()
    const options = { after: { branch, seq: seen }, branch: onlyBranch, signal: line.signal, onConnection, onSwitch }
    for await (const event of client.sessions.events(code, options)) {
      reader.take(event)
      if ('seq' in event) seen = event.seq
      if (seen >= past) draw()
    }
  }

  watch([session, visible], ([known, shown], _, onCleanup) => {
    if (!known || !shown) return
    const line = new AbortController()
    onCleanup(() => line.abort())
    read(known, line).catch(fail)
  })
  watch(
    () => detail.error,
    (error) => error && fail(error),
  )
  onScopeDispose(() => cancelAnimationFrame(frame))
  return { loaded, session, connected }
}
