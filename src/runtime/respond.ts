import { ToolyardError } from '../core/errors.js'
import type { ModelSite } from '../core/instruments.js'
import { LIMITS } from '../core/limits.js'
import type { ModelDelta, ModelReply, ModelRequest, Models } from '../core/model.js'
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
  const request = async (): Promise<ModelReply> =>
    withinLimits(await site.model.respond(site.request, { abortSignal: signal, onDelta }))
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

function withinLimits(reply: ModelReply): ModelReply {
  if (reply.calls.length > LIMITS.callsPerReply) {
    throw new ToolyardError(
      'too-large',
      `The reply has ${reply.calls.length} calls; the limit is ${LIMITS.callsPerReply}.`,
    )
  }
  if (reply.text.length + (reply.reasoning?.length ?? 0) > LIMITS.replySize) {
    throw new ToolyardError('too-large', `The reply is longer than the limit of ${LIMITS.replySize} characters.`)
  }
  return reply
}
