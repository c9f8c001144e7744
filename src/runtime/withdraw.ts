import { isStoreFault, messageOf } from '../core/errors.js'
import { LIMITS } from '../core/limits.js'
import { hideSecrets } from '../support/secrets.js'
import { copyOf } from '../support/to-json.js'
import { openConfig } from './configure.js'
import { CallContext } from './context.js'
import type { Job } from './job.js'
import { locate, MissingCode } from './locate.js'
import type { Decide } from './thread.js'

/** Stops the outside work of a call that was cancelled or timed out while suspended. It is tried once. */
export async function withdrawCall(job: Job, callId: string): Promise<Decide | undefined> {
  const call = job.desk.thread.state.abandoned.find(({ id }) => id === callId)
  if (!call || !(await job.confirm())) return undefined
  let secrets: readonly string[] = []
  let error: string | undefined
  try {
    const located = await locate(job.desk, call)
    const opened = await openConfig(job.desk, located.tool, call.placement?.config)
    secrets = opened.secrets
    const context = new CallContext({ job, call, ...located, ...opened })
    await job.within(LIMITS.decisionMs, 'Cancelling', () =>
      located.tool.cancel?.(copyOf(call.wait?.state ?? null), context),
    )
  } catch (cause) {
    if (isStoreFault(cause) || (cause instanceof MissingCode && job.desk.mayLeave(callId))) throw cause
    error = hideSecrets(messageOf(cause), secrets)
  }
  return () => [{ type: 'call.withdrawn', runId: call.runId, callId, error }]
}
