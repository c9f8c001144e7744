import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf, ToolyardError } from '../core/errors.js'

export const CONNECT_MS = 5000
/** Longer than the five seconds for which a BullMQ worker blocks. */
export const COMMAND_MS = 15_000
const RETRY_MS = 1000
const CLOSE_MS = 2000

/** Given to the function that opens a connection. */
export interface ConnectHooks {
  /** Marks the connection as failed, so that a new one is opened. */
  fail(error: unknown): void
  /** Adds a step to its closing. The last one added runs first. */
  onClose(step: (failed: boolean) => unknown): void
}

/** A connection that is reopened after any error. The drivers and BullMQ recover from only some errors themselves. */
export class ManagedConnection<Connection> {
  /** Absent while it is down. */
  current: Connection | undefined
  /** Resolves when the first attempt has worked or failed. */
  readonly tried: Promise<void>
  readonly #closer = new AbortController()
  readonly #running: Promise<void>
  #fail: ConnectHooks['fail'] = () => {}
  #markTried = (): void => {}

  constructor(open: (hooks: ConnectHooks) => Promise<Connection>, onError: (error: unknown) => void) {
    this.tried = new Promise((resolve) => {
      this.#markTried = resolve
    })
    this.#running = this.#keepOpen(open, onError)
  }

  /** Does nothing while it is down, and never rejects. */
  async use(work: (connection: Connection) => Promise<unknown>): Promise<void> {
    await this.tried
    const fail = this.#fail
    if (this.current) await work(this.current).catch(fail)
  }

  close(): Promise<void> {
    this.#closer.abort()
    this.#fail(undefined)
    return this.#running
  }

  async #keepOpen(
    open: (hooks: ConnectHooks) => Promise<Connection>,
    onError: (error: unknown) => void,
  ): Promise<void> {
    const { signal } = this.#closer
    while (!signal.aborted) {
      const steps: Parameters<ConnectHooks['onClose']>[0][] = []
      const ended = new Promise<unknown>((resolve) => {
        this.#fail = resolve
      })
      const connecting = open({ fail: this.#fail, onClose: (step) => steps.unshift(step) })
      this.current = await connecting.catch((error: unknown) => void this.#fail(error))
      this.#markTried()
      const cause = await ended
      this.current = undefined
      if (!signal.aborted) onError(explained(cause))
      for (const step of steps) await withCloseTimeout(async () => step(!signal.aborted))
      if (cause instanceof ToolyardError && cause.code === 'missing-package') return
      await sleep(RETRY_MS, undefined, { signal }).catch(() => {})
    }
  }
}

function explained(cause: unknown): ToolyardError {
  if (cause instanceof ToolyardError) return cause
  const message = `The queue is unavailable, so workers look for work in the store: ${messageOf(cause)}`
  return new ToolyardError('store-unavailable', message, { cause, retryable: true })
}

/** Waits at most `CLOSE_MS` for `work` and ignores its errors, so that an unresponsive server cannot block closing. */
export function withCloseTimeout(work: () => Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, CLOSE_MS)
    const finish = (): void => resolve(clearTimeout(timer))
    work().then(finish, finish)
  })
}
