import type { Fill } from '../../core/content.js'
import { failureOf, ToolyardError } from '../../core/errors.js'
import { isAtRest, type RunResult, resultOf } from '../../core/result.js'
import type { Run, ThreadState } from '../../core/state.js'
import { withContent } from '../../support/content.js'
import { throughOutage } from '../outage.js'
import type { Runtime } from '../runtime.js'
import type { Observer, OpenThread } from '../thread.js'
import { unknownThread } from './follow.js'

export type PickRun = (state: ThreadState) => Run | undefined

/** Whether the caller has what it came for, though the run goes on. */
export type Enough = (state: ThreadState, run: Run) => boolean

export interface Watching {
  readonly enough?: Enough
  /** Nobody will read the result's text or calls, so their stored content is not loaded. */
  readonly isUnread?: boolean
}

/** Carries the thread on until the picked run has ended or waits on someone, whichever process drives it. */
export function untilRest(
  runtime: Runtime,
  thread: OpenThread,
  pick: PickRun,
  { enough, isUnread }: Watching = {},
): Promise<RunResult> {
  const { journal, closing } = runtime.deps
  return new Promise((resolve, reject) => {
    const settle = (run: Run, changes?: Partial<RunResult>): void => {
      const { id, committed } = thread
      const result = (fill?: Fill): RunResult => Object.assign(resultOf(id, committed, run, fill), changes)
      thread.observers.delete(observer)
      resolve(
        committed.hasStored && !isUnread
          ? throughOutage({ signal: closing }, () => withContent(journal, result))
          : result(),
      )
    }
    const check = (): boolean => {
      const run = pick(thread.committed)
      const rests =
        run !== undefined &&
        (enough?.(thread.committed, run) || isAtRest(thread.committed, run, runtime.deps.clock.now()))
      if (rests) settle(run)
      return rests
    }
    const observer: Observer = {
      onCommit: check,
      onDeleted() {
        const run = pick(thread.committed)
        thread.observers.delete(observer)
        if (!run) return reject(unknownThread(thread.id))
        // Its stored content is gone, so the result has previews.
        resolve({ ...resultOf(thread.id, thread.committed, run), status: 'cancelled', pending: [] })
      },
      onFailure(error) {
        const run = pick(thread.committed)
        if (run && !(error instanceof ToolyardError && error.code === 'closed')) {
          settle(run, { status: 'failed', error: failureOf(error), pending: [] })
        } else {
          thread.observers.delete(observer)
          reject(error)
        }
      },
    }
    thread.observers.add(observer)
    if (check()) return
    if (closing.aborted) observer.onFailure?.(closing.reason)
    else void runtime.advance(thread.id)
  })
}
