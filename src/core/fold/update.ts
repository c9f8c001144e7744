import { type Call, openCall, type Run, type ThreadState } from '../state.js'
import { addUsage, NO_USAGE, type Usage } from '../usage.js'

export function updateRun(state: ThreadState, runId: string, change: (run: Run) => Partial<Run>): ThreadState {
  return { ...state, active: state.active.map((run) => (run.id === runId ? { ...run, ...change(run) } : run)) }
}

export function updateCall(state: ThreadState, callId: string, change: (call: Call) => Partial<Call>): ThreadState {
  return { ...state, open: state.open.map((call) => (call.id === callId ? { ...call, ...change(call) } : call)) }
}

/** Adds tokens that were spent for a call to its run, or to the call itself once it has left its run. */
export function charge(
  state: ThreadState,
  { callId, runId }: { readonly callId: string; readonly runId: string },
  spent: Usage,
): ThreadState {
  const add = ({ usage = NO_USAGE }: Call | Run): { usage: Usage } => ({ usage: addUsage(usage, spent) })
  return openCall(state, callId)?.detached ? updateCall(state, callId, add) : updateRun(state, runId, add)
}
