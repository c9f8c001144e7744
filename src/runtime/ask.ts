import { listOf } from '../core/chain.js'
import { failureOf } from '../core/errors.js'
import type { Draft } from '../core/events/index.js'
import { remediesOf, withNotes } from '../core/history/remedies.js'
import { afterFailure, modelAt } from '../core/retry.js'
import type { Ask } from '../core/strategy.js'
import { addUsage, NO_USAGE } from '../core/usage.js'
import { admit, type Setting } from './admit.js'
import { type Answered, Attempts } from './attempts.js'
import { overBudget } from './budget.js'
import { EarlyStart } from './early-start.js'
import type { Job } from './job.js'
import { type Refused, recover } from './recovery/recover.js'
import { refusalIn } from './recovery/refusals.js'
import { reshape } from './recovery/reshape.js'
import { callable, requestFor } from './request.js'
import { warningsOf } from './respond.js'
import { isNearlyFull, readableHistory, summariseAhead } from './summarise.js'

/** One try at the model's next reply. The events say what it replied, or when to try again. */
export async function ask(job: Job, setting: Setting, move: Ask): Promise<Draft[]> {
  const { desk } = job
  const { run, definition } = setting
  const error = await overBudget(desk, run)
  if (error) return [{ type: 'run.ended', runId: run.id, status: 'failed', error }]

  const attempts = new Attempts(job, run, modelAt(definition.models, run.tries), move)
  const remedies = remediesOf(run.remedies, attempts.model.id)
  const history = withNotes(listOf(run.history), remedies)
  const request = await requestFor(desk, setting, move, history)
  if (isNearlyFull(setting, request)) {
    const summary = await summariseAhead(job, setting, readableHistory(history, request, move), attempts)
    if (summary) return [summary]
  }

  const early = definition.earlyStart ? new EarlyStart(job, callable(setting, request)) : undefined
  let answered: Answered
  try {
    answered = await attempts.send(reshape(request, remedies), (delta, deltas) => {
      deltas.publish(delta)
      if (delta.type === 'call') early?.see(delta, deltas.callId(delta.index))
    })
  } catch (cause) {
    await early?.confirm([])
    return afterFailed(job, setting, move, { request, attempts }, cause)
  }
  return record(job, setting, move, attempts, answered, early)
}

/** Retries come first, and then the other models, as they take nothing from the history. Only an overflow cannot wait. */
async function afterFailed(
  job: Job,
  setting: Setting,
  move: Ask,
  { request, attempts }: Pick<Refused, 'request' | 'attempts'>,
  cause: unknown,
): Promise<Draft[]> {
  const { clock } = job.desk
  const { run, definition } = setting
  const again = afterFailure(definition.models, run.tries, cause, Math.random())
  const refusal = refusalIn(cause)
  let error = cause
  if (refusal && (!again || refusal.cause === 'length')) {
    const refused = { refusal, request, attempts, hasFallback: again !== undefined }
    const recovered = await recover(job, setting, move, refused).catch((other: unknown) => {
      error = other
    })
    if (recovered) {
      const failed = attempts.takeFailure({ retryAt: clock.now(), remedy: 'history' })
      return [...failed, ...recovered.events, ...(await record(job, setting, move, attempts, recovered))]
    }
  }
  const next = again && {
    retryAt: clock.now() + again.delayMs,
    remedy: again.fallback ? ('fallback' as const) : undefined,
  }
  const [latest] = attempts.takeFailure(next)
  const about = { type: 'model.failed', runId: run.id, model: attempts.model.id, elapsedMs: 0 } as const
  const failed = latest ?? { ...about, error: failureOf(error), ...next }
  const charged = attempts.usage ? { ...failed, usage: addUsage(failed.usage ?? NO_USAGE, attempts.usage) } : failed
  return again ? [charged] : [charged, { type: 'run.ended', runId: run.id, status: 'failed', error: failureOf(error) }]
}

/** The reply and its calls, as events. */
async function record(
  job: Job,
  setting: Setting,
  move: Ask,
  { model, usage }: Attempts,
  { request, reply, deltas, elapsedMs }: Answered,
  early?: EarlyStart,
): Promise<Draft[]> {
  const { run } = setting
  const { calls, warnings: _, ...said } = reply
  const { node, prompt } = move
  const aside = move.aside || run.depth > 0 || undefined
  // The usage then sums several requests, and no longer says how long the history is.
  const ownTokens = reply.usage ? reply.usage.inputTokens + reply.usage.outputTokens : 0
  const spent = usage !== reply.usage && { usage, contextTokens: reply.contextTokens ?? ownTokens }
  const proposals = calls.map((call, index) => ({ callId: deltas.callId(index), call }))
  return [
    ...warningsOf(reply).map((warning): Draft => ({ type: 'run.warned', runId: run.id, ...warning })),
    { ...said, ...spent, type: 'model.responded', runId: run.id, model: model.id, elapsedMs, node, prompt, aside },
    ...(await admit(job, callable(setting, request), early ? await early.confirm(proposals) : proposals)),
  ]
}
