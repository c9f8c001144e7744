import { failureOf, ToolyardError } from '../../core/errors.js'
import { isAtRest, type RunResult, resultOf } from '../../core/result.js'
import type { Run, ThreadState } from '../../core/state.js'
import type { Runtime } from '../runtime.js'
import type { Observer, OpenThread } from '../thread.js'

export type PickRun = (state: ThreadState) => Run | undefined

/** Whether the caller has what it came for, though the run goes on. */
export type Enough = (state: ThreadState, run: Run) => boolean

/** Carries the thread on until the picked run has ended or waits on someone, whichever process drives it. */
export function untilRest(runtime: Runtime, thread: OpenThread, pick: PickRun, enough?: Enough): Promise<RunResult> {
  return new Promise((resolve, reject) => {
    const settle = (result: RunResult): void => {
      thread.observers.delete(observer)
      resolve(result)
    }
    const check = (): boolean => {
      const run = pick(thread.committed)
      const rests =
        run !== undefined &&
        (enough?.(thread.committed, run) || isAtRest(thread.committed, run, runtime.deps.clock.now()))
      if (rests) settle(resultOf(thread.id, thread.committed, run))
      return rests
    }
    const observer: Observer = {
      onCommit: check,
      onFailure(error) {
        const run = pick(thread.committed)
        if (run && !(error instanceof ToolyardError && error.code === 'closed')) {
          settle({
            ...resultOf(thread.id, thread.committed, run),
            status: 'failed',
            error: failureOf(error),
            pending: [],
          })
        } else {
          thread.observers.delete(observer)
          reject(error)
        }
      },
    }
    thread.observers.add(observer)
    if (check()) return
    if (runtime.deps.closing.aborted) observer.onFailure?.(runtime.deps.closing.reason)
    else void runtime.advance(thread.id)
  })
}
