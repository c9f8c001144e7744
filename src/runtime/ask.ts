import { failureOf, ToolyardError } from '../core/errors.js'
import type { Draft } from '../core/events.js'
import type { ModelFailed } from '../core/events-run.js'
import type { ModelReply } from '../core/model.js'
import { afterFailure, modelAt } from '../core/retry.js'
import type { Ask } from '../core/strategy.js'
import { admit, type Setting } from './admit.js'
import { overBudget } from './budget.js'
import { Deltas } from './deltas.js'
import { EarlyStart } from './early-start.js'
import type { Job } from './job.js'
import { callable, requestFor } from './request.js'
import { respond } from './respond.js'
import { isNearlyFull, planSummary, summarise } from './summarise.js'

/** One try at the model's next reply. The events say what it replied, or when to try again. */
export async function ask(job: Job, offered: Setting, move: Ask): Promise<Draft[]> {
  const { desk } = job
  const { run, definition } = offered
  const error = await overBudget(desk, run)
  if (error) return [{ type: 'run.ended', runId: run.id, status: 'failed', error }]
  const kept = run.overflowed || isNearlyFull(run, definition) ? planSummary(run, definition) : undefined
  if (kept !== undefined) return [await summarise(job, run, definition, kept)]

  const model = modelAt(definition.models, run.tries)
  const request = await requestFor(desk, offered, move)
  const setting = { ...offered, offer: callable(offered.offer, request) }
  const { node, prompt } = move
  const aside = move.aside || run.depth > 0 || undefined
  job.signal.throwIfAborted()
  const deltas = new Deltas(desk, run, aside && { node })
  const early = definition.earlyStart ? new EarlyStart(job, setting) : undefined
  const began = desk.clock.now()
  const about = () => ({ runId: run.id, model: model.id, elapsedMs: desk.clock.now() - began })
  let reply: ModelReply
  try {
    reply = await respond(job, { run, model, request }, (delta) => {
      deltas.publish(delta)
      if (delta.type === 'call') early?.see(delta, deltas.callId(delta.index))
    })
  } catch (cause) {
    await early?.confirm([])
    const usage = cause instanceof ToolyardError ? cause.usage : undefined
    const failed = { type: 'model.failed', ...about(), error: failureOf(cause), ...(usage && { usage }) } as const
    const remedy = remedyFor(setting, cause, desk.clock.now())
    return remedy
      ? [{ ...failed, ...remedy }]
      : [failed, { type: 'run.ended', runId: run.id, status: 'failed', error: failed.error }]
  }
  const { calls, ...said } = reply
  const proposals = calls.map((call, index) => ({ callId: deltas.callId(index), call }))
  return [
    { ...said, type: 'model.responded', ...about(), node, prompt, aside },
    ...(await admit(desk, setting, early ? await early.confirm(proposals) : proposals)),
  ]
}

function remedyFor(
  { run, definition }: Setting,
  error: unknown,
  now: number,
): Pick<ModelFailed, 'retryAt' | 'remedy'> | undefined {
  const overflowed = error instanceof ToolyardError && error.code === 'context-length'
  if (overflowed && planSummary(run, definition) !== undefined) return { retryAt: now, remedy: 'summary' }
  const again = afterFailure(definition.models, run.tries, error, Math.random())
  return again && { retryAt: now + again.delayMs, remedy: again.fallback ? 'fallback' : undefined }
}
