import { activeRun, type Call, openCallsOf, type Run, type ThreadState } from '../state.js'

/** The ready calls of a run whose turn it is, highest priority first. */
export function inTurn(state: ThreadState, run: Run): Call[] {
  const calls = openCallsOf(state, run)
  if (!calls.some((call) => call.state === 'ready')) return []
  calls.sort((a, b) => (b.placement?.priority ?? 0) - (a.placement?.priority ?? 0))
  if (calls.some((call) => !overlaps(call) && isWorking(state, call))) return []
  const chosen: Call[] = []
  for (const call of calls) {
    if (call.state !== 'ready') {
      if (call.placement?.order === 'strict') break
    } else if (overlaps(call)) {
      chosen.push(call)
    } else {
      return chosen.length === 0 && !calls.some((other) => isWorking(state, other)) ? [call] : chosen
    }
  }
  return chosen
}

/** Nothing in the run can move until someone outside answers. */
export function isStalled(state: ThreadState, run: Run): boolean {
  const calls = openCallsOf(state, run)
  return (
    run.inbox.length === 0 &&
    calls.every((call) => call.state === 'ready' || waitsOnSomeone(state, call)) &&
    calls.length > 0 &&
    inTurn(state, run).length === 0
  )
}

export function waitsOnSomeone(state: ThreadState, call: Call): boolean {
  const child = activeRun(state, call.wait?.childRunId)
  if (child) return isStalled(state, child)
  return waitingFor(call) !== undefined && !isPolled(call)
}

/** A client's call is woken only to be announced, which brings its result no nearer. */
export function isPolled(call: Call): boolean {
  return call.state === 'waiting' && call.wait?.wakeAt !== undefined && !call.placement?.client
}

/** The kind of outside answer that the call would take now. */
export function waitingFor(call: Call): 'approval' | 'result' | undefined {
  if (call.state === 'gated') return 'approval'
  return call.state === 'waiting' && call.wait?.question && !call.woken ? 'result' : undefined
}

export function deadlineOf(call: Call): number | undefined {
  if (call.state === 'gated') return call.placement?.gate?.deadline
  return call.state === 'waiting' && !call.woken ? call.wait?.deadline : undefined
}

function overlaps(call: Call): boolean {
  return call.placement?.order === 'overlap'
}

function isWorking(state: ThreadState, call: Call): boolean {
  const child = activeRun(state, call.wait?.childRunId)
  return child ? !isStalled(state, child) : call.state === 'running'
}
