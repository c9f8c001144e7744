import { ToolyardError } from '../../core/errors.js'
import type { Warning } from '../../core/events/run.js'
import { nestsDeeperThan } from '../../core/json.js'
import { LIMITS } from '../../core/limits.js'
import type { Model, ModelDelta, ModelReply, Models, ReplyCall } from '../../core/model.js'
import { afterFailure, FIRST_TRY, modelAt, oneMore } from '../../core/retry.js'
import type { Usage } from '../../core/usage.js'
import { sleep } from '../../support/clock.js'
import type { Activity } from '../activity.js'
import { guardReply, withoutArguments } from '../guards/replies.js'
import { type Outgoing, RequestRecord } from './record.js'

/** One model request, whoever makes it. */
export async function respond(
  activity: Activity,
  outgoing: Outgoing,
  onDelta: (delta: ModelDelta) => void,
): Promise<ModelReply> {
  const { deps, thread, signal } = activity
  const { run, model, request, guard } = outgoing
  const record = new RequestRecord(activity, outgoing)
  function see(delta: ModelDelta): void {
    record.see(delta)
    onDelta(delta)
  }
  function seeIfUnguarded(delta: ModelDelta): void {
    if (!guard?.text && !(guard?.hidesArguments && delta.type === 'call')) see(delta)
  }
  let reply!: ModelReply
  /** Resolves to what may be recorded and traced of the reply. */
  async function send(): Promise<ModelReply> {
    try {
      reply = withinLimits(await model.respond(request, { abortSignal: signal, onDelta: guard ? seeIfUnguarded : see }))
      if (guard) reply = await guardReply(reply, guard)
      if (guard?.text) {
        signal.throwIfAborted()
        see({ type: 'reasoning', text: reply.reasoning ?? '' })
        see({ type: 'text', text: reply.text })
      }
      const shown = guard?.hidesArguments ? withoutArguments(reply) : reply
      record.end({ reply: shown })
      return shown
    } catch (error) {
      record.end({ error })
      throw withLongWaitNamed(error)
    }
  }
  await record.begin()
  await (deps.instruments.aroundModel?.({ run, model, request, thread }, send) ?? send())
  return reply
}

/** Tells `spend` what a request used, whether it is answered or fails. */
export async function metered(request: Promise<ModelReply>, spend: (usage: Usage) => void): Promise<ModelReply> {
  const reply = await request.catch((error: unknown) => {
    if (error instanceof ToolyardError && error.usage) spend(error.usage)
    throw error
  })
  if (reply.usage) spend(reply.usage)
  return reply
}

/** Retries and falls back within one activity, until it succeeds or fails with an error that `isFinal`. */
export async function withRetries<Value>(
  activity: Pick<Activity, 'deps' | 'signal'>,
  models: Models,
  isFinal: (error: unknown) => boolean,
  request: (model: Model, attempt: number) => Promise<Value>,
): Promise<Value> {
  for (let tries = FIRST_TRY, attempt = 1; ; attempt++) {
    try {
      return await request(modelAt(models, tries), attempt)
    } catch (error) {
      const again = !isFinal(error) && afterFailure(models, tries, error, Math.random())
      if (!again) throw error
      activity.signal.throwIfAborted()
      if (again.delayMs > 0) await sleep(activity.deps.clock, again.delayMs, activity.signal)
      tries = oneMore(tries, again.fallback)
    }
  }
}

/** Why the reply may not be a whole answer. One that the token limit cut says so itself, in `truncated`. */
export function warningsOf({ text, calls, files, providerCalls, truncated, warnings = [] }: ModelReply): Warning[] {
  const isEmpty = !text.trim() && calls.length === 0 && !files?.length && !providerCalls?.length
  const empty = truncated
    ? 'The model reached its token limit before it wrote an answer.'
    : "The model's reply was empty."
  return [...warnings, ...(isEmpty ? [empty] : [])].map((message) => ({ code: 'incomplete-reply', message }))
}

/** Says why a failure that is retryable will not be retried. */
function withLongWaitNamed(error: unknown): unknown {
  if (!(error instanceof ToolyardError && error.retryable)) return error
  const { code, message, retryAfterMs = 0, cause } = error
  if (retryAfterMs <= LIMITS.retryAfterMs) return error
  const why = `(It asks for a wait of ${retryAfterMs} ms; the limit is ${LIMITS.retryAfterMs} ms.)`
  return new ToolyardError(code, `${message} ${why}`, { ...error, cause })
}

/** A provider's reply is bounded as it is read. A model object's can be measured only here. */
export function withinLimits(reply: ModelReply): ModelReply {
  const { usage } = reply
  if (reply.calls.length > LIMITS.callsPerReply) {
    throw new ToolyardError(
      'too-large',
      `The reply has ${reply.calls.length} calls; the limit is ${LIMITS.callsPerReply}.`,
      { usage },
    )
  }
  const sizes = reply.calls.map(sizeOf)
  const size = sizes.reduce((sum, each) => sum + each, reply.text.length + (reply.reasoning?.length ?? 0))
  if (size > LIMITS.replySize) {
    throw new ToolyardError('too-large', `The reply is longer than the limit of ${LIMITS.replySize} characters.`, {
      usage,
    })
  }
  if (sizes.every((each) => each <= LIMITS.argumentsSize)) return reply
  const malformed = { text: '', problem: `Its arguments are longer than ${LIMITS.argumentsSize} characters.` }
  const calls = reply.calls.map((call, index) =>
    (sizes[index] as number) > LIMITS.argumentsSize ? { ...call, input: {}, malformed } : call,
  )
  return { ...reply, calls }
}

/** Arguments that nest too deep could overflow the stack here, and are refused at admission. */
function sizeOf({ input }: ReplyCall): number {
  return nestsDeeperThan(input, LIMITS.nesting) ? 0 : (JSON.stringify(input)?.length ?? 0)
}
