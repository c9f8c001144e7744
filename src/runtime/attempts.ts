import { failureOf, ToolyardError } from '../core/errors.js'
import type { Draft } from '../core/events/index.js'
import type { ModelFailed } from '../core/events/run.js'
import type { Model, ModelDelta, ModelReply, ModelRequest } from '../core/model.js'
import { activeRun, type Run } from '../core/state.js'
import type { Ask } from '../core/strategy.js'
import { addUsage, type Usage } from '../core/usage.js'
import { Deltas } from './deltas.js'
import type { Job } from './job.js'
import { respond } from './respond.js'

export interface Answered {
  readonly request: ModelRequest
  readonly reply: ModelReply
  readonly deltas: Deltas
  readonly elapsedMs: number
}

export type OnDelta = (delta: ModelDelta, deltas: Deltas) => void

/** The requests that one turn sends to one model. It journals each failure, and counts what all of them cost. */
export class Attempts {
  readonly model: Model
  /** What the replies and summaries have cost, whether or not they are used. */
  usage: Usage | undefined
  readonly #job: Job
  readonly #run: Run
  readonly #aside: { readonly node?: string } | undefined
  #failures: number
  /** Held back until it is known what follows it. */
  #failed: (Draft & ModelFailed) | undefined

  constructor(job: Job, run: Run, model: Model, move: Ask) {
    this.model = model
    this.#job = job
    this.#run = run
    this.#aside = move.aside || run.depth > 0 ? { node: move.node } : undefined
    this.#failures = run.failures
  }

  /** Without `onDelta` the reply is not streamed, as it may yet be thrown away. */
  async send(request: ModelRequest, onDelta?: OnDelta): Promise<Answered> {
    const { desk, signal } = this.#job
    const { model } = this
    signal.throwIfAborted()
    const deltas = new Deltas(desk, this.#run.id, this.#failures + 1, this.#aside)
    const began = desk.clock.now()
    try {
      const reply = await respond(this.#job, { run: this.#run, model, request }, (delta) => onDelta?.(delta, deltas))
      this.spend(reply.usage)
      return { request, reply, deltas, elapsedMs: desk.clock.now() - began }
    } catch (error) {
      const usage = error instanceof ToolyardError ? error.usage : undefined
      const about = { runId: this.#run.id, model: model.id, elapsedMs: desk.clock.now() - began }
      this.#failed = { type: 'model.failed', ...about, error: failureOf(error), ...(usage && { usage }) }
      this.#failures++
      throw error
    }
  }

  spend(usage: Usage | undefined): void {
    this.usage = this.usage ? addUsage(this.usage, usage) : usage
  }

  /** The latest failure as an event, with what follows it. Each failure is given once. */
  takeFailure(next: Pick<ModelFailed, 'retryAt' | 'remedy'> = {}): (Draft & ModelFailed)[] {
    const failed = this.#failed
    this.#failed = undefined
    return failed ? [{ ...failed, ...next }] : []
  }

  /** Journals the latest failure before the turn goes on, so that readers drop what it had streamed. */
  async reportFailure(remedy: ModelFailed['remedy']): Promise<void> {
    const { desk } = this.#job
    const events = this.takeFailure({ retryAt: desk.clock.now(), remedy })
    await desk.write((state) => (activeRun(state, this.#run.id) ? events : []))
  }
}
