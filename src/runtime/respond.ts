import { ToolyardError } from '../core/errors.js'
import type { ModelSite } from '../core/instruments.js'
import { nestsDeeperThan } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import type { ModelDelta, ModelReply, ModelRequest, Models, ReplyCall } from '../core/model.js'
import { afterFailure, FIRST_TRY, modelAt, oneMore } from '../core/retry.js'
import type { Run } from '../core/state.js'
import { sleep } from '../support/clock.js'
import type { Job } from './job.js'

export type OnText = (piece: { readonly attempt: number; readonly offset: number; readonly text: string }) => void

/** One model request, whoever makes it. */
export function respond(
  { desk, signal }: Job,
  site: Omit<ModelSite, 'thread'>,
  onDelta: (delta: ModelDelta) => void,
): Promise<ModelReply> {
  async function request(): Promise<ModelReply> {
    try {
      return withinLimits(await site.model.respond(site.request, { abortSignal: signal, onDelta }))
    } catch (error) {
      throw withLongWaitNamed(error)
    }
  }
  return desk.instruments.aroundModel?.({ ...site, thread: desk.thread }, request) ?? request()
}

/** For a request that is no step of the run. Its retries and fallbacks are not journalled. */
export async function respondWithRetries(
  job: Job,
  run: Run,
  models: Models,
  request: ModelRequest,
  onText?: OnText,
): Promise<ModelReply> {
  for (let tries = FIRST_TRY, attempt = 1; ; attempt++) {
    let offset = 0
    try {
      return await respond(job, { run, model: modelAt(models, tries), request }, ({ type, text }) => {
        if (type !== 'text' || !text) return
        onText?.({ attempt, offset, text })
        offset += text.length
      })
    } catch (error) {
      const again = afterFailure(models, tries, error, Math.random())
      if (!again) throw error
      job.signal.throwIfAborted()
      if (again.delayMs > 0) await sleep(job.desk.clock, again.delayMs, job.signal)
      tries = oneMore(tries, again.fallback)
    }
  }
}

/** Says why a failure that is retryable will not be retried. */
function withLongWaitNamed(error: unknown): unknown {
  if (!(error instanceof ToolyardError && error.retryable)) return error
  const { code, message, retryAfterMs = 0, usage, cause } = error
  if (retryAfterMs <= LIMITS.retryAfterMs) return error
  const why = `(It asks for a wait of ${retryAfterMs} ms; the limit is ${LIMITS.retryAfterMs} ms.)`
  return new ToolyardError(code, `${message} ${why}`, { retryable: true, retryAfterMs, usage, cause })
}

/** A provider's reply is bounded as it is read. A model object's can be measured only here. */
function withinLimits(reply: ModelReply): ModelReply {
  if (reply.calls.length > LIMITS.callsPerReply) {
    throw new ToolyardError(
      'too-large',
      `The reply has ${reply.calls.length} calls; the limit is ${LIMITS.callsPerReply}.`,
    )
  }
  const sizes = reply.calls.map(sizeOf)
  const size = sizes.reduce((sum, each) => sum + each, reply.text.length + (reply.reasoning?.length ?? 0))
  if (size > LIMITS.replySize) {
    throw new ToolyardError('too-large', `The reply is longer than the limit of ${LIMITS.replySize} characters.`)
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
