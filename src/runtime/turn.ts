// One move of a run: build the request, ask the model and record its reply, or else propose calls or end the run.

import { refsAt } from '../core/content.js'
import type { Policy } from '../core/definition.js'
import { failureOf } from '../core/errors.js'
import type { Draft } from '../core/events/index.js'
import type { Ending, Warning } from '../core/events/run.js'
import { remediesOf, withNotes } from '../core/history/remedies.js'
import { LIMITS } from '../core/limits.js'
import type { Models } from '../core/model.js'
import { isAnswer } from '../core/next/move.js'
import { afterFailure, modelAt } from '../core/retry.js'
import { activeRun, type Run } from '../core/state.js'
import type { Ask, Propose } from '../core/strategy.js'
import { addUsage, NO_USAGE } from '../core/usage.js'
import { correctionPrompt, readJsonReply } from '../schema/json-reply.js'
import { mintId } from '../support/ids.js'
import { toJson } from '../support/to-json.js'
import { type Activity, type Commit, UNWANTED } from './activity.js'
import { admit } from './admit.js'
import { EarlyStart } from './early-start.js'
import { guardEnding } from './guards/replies.js'
import { guardsOf } from './guards/run-guards.js'
import { overBudget, uncheckedBudget } from './limits/budget.js'
import { checkInTime } from './limits/timed.js'
import { type Answered, Attempts } from './model/attempts.js'
import { callable, requestFor } from './model/request.js'
import { warningsOf } from './model/respond.js'
import { isNearlyFull, readableHistory, summariseAhead } from './model/summarise.js'
import { type Refused, recover } from './recovery/recover.js'
import { refusalIn } from './recovery/refusals.js'
import { reshape } from './recovery/reshape.js'
import { modelsFor, offerOf, resolveRun, type Turn } from './resolve.js'

const TOO_LARGE: Warning = {
  code: 'messages-withheld',
  message: 'The conversation is too large to send whole, so the model cannot read its oldest long messages and files.',
}

/** The driver starts a turn when the run has no open call. */
export async function takeTurn(activity: Activity, runId: string): Promise<Commit | undefined> {
  const run = activeRun(activity.thread.state, runId)
  if (!run) return undefined
  if (run.inbox.length > 0) {
    const delivered: Draft = { type: 'message.delivered', runId }
    return { decide: (state) => (!activity.isStale && activeRun(state, runId) ? [delivered] : []) }
  }

  const { content } = activity
  if (content.isNeeded) await content.loadTurn(run)
  const resolved = await resolveRun(activity, run)
  const move = resolved.policy.nextMove(content.run(run), activity.thread.state.values)
  if (move.type === 'end') {
    const ending = await finish(activity, content.run(run), resolved.policy, move)
    for (const warning of uncheckedBudget(activity.thread.state, resolved.policy))
      ending.unshift({ type: 'run.warned', runId, ...warning })
    // A message that came meanwhile is still owed an answer.
    return { decide: (state) => (!activity.isStale && activeRun(state, runId)?.inbox.length === 0 ? ending : []) }
  }

  // A request is built before the events that led to it are committed, so that its record shares their commit.
  if (move.type === 'ask') activity.thread.expect(activity)
  else if (!activity.thread.hold && !(await activity.confirm())) return undefined
  let events: Draft[] = []
  try {
    const turn = { ...resolved, offer: await offerOf(activity, resolved) }
    events = await (move.type === 'ask' ? ask(activity, turn, move) : propose(activity, turn, move))
  } catch (error) {
    if (!activity.isVoid) throw error
  } finally {
    activity.thread.stopExpecting(activity)
  }
  return {
    decide: (state) => (!activity.isVoid && activeRun(state, runId) ? events : []),
    discard: async () => activity.abort(UNWANTED),
  }
}

/** A step whose calls come from the strategy, or the one call of a direct run. */
async function propose(activity: Activity, turn: Turn, { node, calls }: Propose): Promise<Draft[]> {
  const { call: direct, stored } = turn.run
  const kept = direct && stored && { input: direct.input, stored: refsAt({ stored }, ['call', 'input'], ['input']) }
  const proposals = calls.map((call) => ({ callId: mintId('call'), call, kept }))
  return [{ type: 'step.planned', runId: turn.run.id, node }, ...(await admit(activity, turn, proposals))]
}

/** One try at the model's next reply. The events say what it replied, or when to try again. */
async function ask(activity: Activity, turn: Turn, move: Ask): Promise<Draft[]> {
  const { run, definition } = turn
  const models = await modelsFor(activity, run, definition.models)
  const model = modelAt(models, run.tries)
  const error = overBudget(activity.thread.state, turn.policy, model)
  if (error) return [{ type: 'run.ended', runId: run.id, status: 'failed', error }]

  const attempts = new Attempts(activity, turn, model, move)
  const remedies = remediesOf(run.remedies, attempts.model.id)
  const history = withNotes(activity.content.history(run), remedies)
  if (activity.content.isPartial) activity.warn(run.id, TOO_LARGE)
  const request = await requestFor(activity, turn, move, history)
  if (isNearlyFull(turn, request)) {
    const events = await summariseAhead(activity, turn, readableHistory(history, request, move), models, attempts)
    if (events) return events
  }

  const early = definition.earlyStart ? new EarlyStart(activity, callable(turn, request)) : undefined
  let answered: Answered
  try {
    answered = await attempts.send(reshape(request, remedies), (delta, deltas) => {
      deltas.publish(delta)
      if (delta.type === 'call') early?.see(delta, deltas.callId(delta.index))
    })
  } catch (cause) {
    await early?.confirm([])
    return afterFailed(activity, turn, move, { request, attempts, models }, cause)
  }
  return record(activity, turn, move, attempts, answered, early)
}

/**
 * Retries and fallback models are tried before the history is changed, as they lose nothing. A request that is too
 * long is the exception: its history is changed at once.
 */
async function afterFailed(
  activity: Activity,
  turn: Turn,
  move: Ask,
  { request, attempts, models }: Pick<Refused, 'request' | 'attempts'> & { readonly models: Models },
  cause: unknown,
): Promise<Draft[]> {
  const { clock } = activity.deps
  const { run } = turn
  const again = afterFailure(models, run.tries, cause, Math.random())
  const refusal = refusalIn(cause)
  let error = cause
  if (refusal && (!again || refusal.cause === 'length')) {
    const refused = { refusal, request, attempts, hasFallback: again !== undefined }
    const recovered = await recover(activity, turn, move, refused).catch((other: unknown) => {
      error = other
    })
    if (recovered) {
      const failed = attempts.takeFailure({ retryAt: clock.now(), remedy: 'history' })
      return [...failed, ...recovered.events, ...(await record(activity, turn, move, attempts, recovered))]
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
  activity: Activity,
  turn: Turn,
  move: Ask,
  { model, usage }: Attempts,
  { request, reply, deltas, elapsedMs }: Answered,
  early?: EarlyStart,
): Promise<Draft[]> {
  const { run } = turn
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
    ...(await admit(activity, callable(turn, request), early ? await early.confirm(proposals) : proposals)),
  ]
}

/** Ends the run, unless its answer breaks the output schema and the model has a try left. */
async function finish(activity: Activity, run: Run, policy: Policy, move: Ending): Promise<Draft[]> {
  const { outputSchema } = policy
  const guards = guardsOf(activity, { run, policy })
  const given = { ...move, output: toJson(move.output, "The strategy's output") }
  const ending = guards ? await guardEnding(guards, run, given) : given
  const { status, text, output, error, exitedLoop } = ending
  const ended = { type: 'run.ended', runId: run.id, status, text, output, error, exitedLoop } as const
  if (!outputSchema || !isAnswer(run, ending)) return [ended]

  const answer = output === undefined ? (text ?? run.steps?.last.text ?? '') : JSON.stringify(output)
  const read = await readJsonReply(answer, (value) => checkInTime(activity.deps, outputSchema, value))
  if ('output' in read) return [{ ...ended, output: read.output }]
  if (run.corrections >= LIMITS.corrections) {
    const message = `After ${LIMITS.corrections + 1} tries, the model's answer does not fit outputSchema: ${read.problem}`
    return [{ ...ended, status: 'failed', output: undefined, error: { code: 'invalid-output', message } }]
  }
  const messages = [{ role: 'user', content: correctionPrompt(read.problem) }] as const
  return [{ type: 'message.received', runId: run.id, messageId: mintId('msg'), messages, synthetic: true }]
}
