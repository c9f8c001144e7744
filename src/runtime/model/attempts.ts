import { failureOf, ToolyardError } from '../../core/errors.js'
import type { Draft } from '../../core/events/index.js'
import type { ModelFailed } from '../../core/events/run.js'
import type { Model, ModelDelta, ModelReply, ModelRequest } from '../../core/model.js'
import { activeRun, type Run } from '../../core/state.js'
import type { Ask } from '../../core/strategy.js'
import { addUsage, type Usage } from '../../core/usage.js'
import { mintId } from '../../support/ids.js'
import type { Activity } from '../activity.js'
import { type ReplyGuard, turnGuard } from '../guards/replies.js'
import { guardsOf } from '../guards/run-guards.js'
import type { ResolvedRun } from '../resolve.js'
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
  readonly #activity: Activity
  readonly #run: Run
  readonly #aside: { readonly node?: string } | undefined
  readonly #move: Ask
  readonly #guard: ReplyGuard | undefined
  #failures: number
  /** Held back until it is known what follows it. */
  #failed: (Draft & ModelFailed) | undefined

  constructor(activity: Activity, resolved: ResolvedRun, model: Model, move: Ask) {
    const { run } = resolved
    const guards = guardsOf(activity, resolved)
    this.model = model
    this.#activity = activity
    this.#run = run
    this.#move = move
    this.#aside = move.aside || run.depth > 0 ? { node: move.node } : undefined
    this.#guard = guards && turnGuard(guards, this.#aside ? 'aside' : 'answer')
    this.#failures = run.failures
  }

  /** Without `onDelta` the reply is not streamed, as it may yet be thrown away. */
  async send(request: ModelRequest, onDelta?: OnDelta): Promise<Answered> {
    const activity = this.#activity
    const { model } = this
    activity.signal.throwIfAborted()
    const deltas = new Deltas(activity, this.#run.id, this.#failures + 1, this.#aside)
    let began = activity.deps.clock.now()
    const onSend = (): void => {
      began = activity.deps.clock.now()
    }
    const purpose = this.#failures > this.#run.failures ? ('recovery' as const) : undefined
    const stepInstructions = this.#move.instructions?.(request.tools) || undefined
    const aside = Boolean(this.#aside) || !onDelta
    const outgoing = { run: this.#run, model, request, purpose, stepInstructions, aside, guard: this.#guard, onSend }
    try {
      const reply = await respond(activity, outgoing, (delta) => onDelta?.(delta, deltas))
      this.spend(reply.usage)
      return { request, reply, deltas, elapsedMs: activity.deps.clock.now() - began }
    } catch (error) {
      const usage = error instanceof ToolyardError ? error.usage : undefined
      const about = { runId: this.#run.id, model: model.id, elapsedMs: activity.deps.clock.now() - began }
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
    const activity = this.#activity
    const events = this.takeFailure({ retryAt: activity.deps.clock.now(), remedy })
    await activity.write((state) => (activeRun(state, this.#run.id) ? events : []))
  }
}

/** Turns the pieces of one reply into live events. A call has its id from its first piece on. */
export class Deltas {
  readonly #activity: Activity
  readonly #runId: string
  readonly #attempt: number
  readonly #aside: { readonly node?: string } | undefined
  readonly #sent = { text: 0, reasoning: 0 }
  readonly #calls: { readonly id: string; sent: number }[] = []

  constructor(activity: Activity, runId: string, attempt: number, aside: { readonly node?: string } | undefined) {
    this.#aside = aside
    this.#activity = activity
    this.#runId = runId
    this.#attempt = attempt
  }

  publish(delta: ModelDelta): void {
    const { text } = delta
    const runId = this.#runId
    const attempt = this.#attempt
    if (delta.type === 'call') {
      const call = this.#call(delta.index)
      this.#activity.publish({
        type: 'call.delta',
        runId,
        attempt,
        offset: call.sent,
        text,
        callId: call.id,
        name: delta.name,
      })
      call.sent += text.length
    } else if (text) {
      const offset = this.#sent[delta.type]
      if (delta.type === 'reasoning') this.#activity.publish({ type: 'reasoning.delta', runId, attempt, offset, text })
      else if (this.#aside)
        this.#activity.publish({ type: 'aside.delta', runId, attempt, offset, text, ...this.#aside })
      else this.#activity.publish({ type: 'text.delta', runId, attempt, offset, text })
      this.#sent[delta.type] += text.length
    }
  }

  callId(index: number): string {
    return this.#call(index).id
  }

  #call(index: number): { readonly id: string; sent: number } {
    this.#calls[index] ??= { id: mintId('call'), sent: 0 }
    return this.#calls[index]
  }
}
