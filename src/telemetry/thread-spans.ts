import type { Context } from '@opentelemetry/api'
import type { ThreadView } from '../core/instruments.js'
import { isStalled } from '../core/next/order.js'
import { activeRun, findCall, findRun, type Run, type ThreadState } from '../core/state.js'
import { messagesOf, usageOf } from './conventions.js'
import { Operation, type OperationPlan } from './operation.js'
import type { Reporter } from './reporter.js'
import { spanContextOf } from './traceparent.js'

/**
 * The spans that one thread has open in this process. A span cannot outlive its process, so a run has one
 * `invoke_agent` span for each stretch of work, and none while it waits.
 */
export class ThreadSpans {
  readonly reporter: Reporter
  readonly thread: ThreadView
  /** By call, the attempt that started a child run. */
  readonly launchers = new Map<string, Context>()
  readonly #open = new Set<Operation>()
  readonly #stretches = new Map<string, Operation>()
  #left = false

  constructor(reporter: Reporter, thread: ThreadView) {
    this.reporter = reporter
    this.thread = thread
  }

  begin(run: Run, plan: OperationPlan): Operation {
    const details = { 'gen_ai.conversation.id': this.thread.id, 'toolyard.run.id': run.id, ...plan.details }
    return new Operation(this.reporter, this.#open, { ...plan, details })
  }

  agentOf(run: Run): string {
    return run.parent?.agent ?? this.thread.agent
  }

  /** What the journal says the run hangs under. The active context may be that of any other caller. */
  originOf(run: Run): Context {
    const { trace, ROOT_CONTEXT } = this.reporter.api
    const origin = spanContextOf(run.trace)
    return origin ? trace.setSpanContext(ROOT_CONTEXT, origin) : ROOT_CONTEXT
  }

  /** The run's span, begun if need be. Stray work of a run that is over gets none, as nothing would end it. */
  stretchOf(run: Run): Operation | undefined {
    const open = this.#stretches.get(run.id)
    if (open || this.#left || !activeRun(this.thread.state, run.id)) return open
    const stretch = this.#beginStretch(run)
    this.#stretches.set(run.id, stretch)
    return stretch
  }

  /** Tells how the run ended, even if all that this process did was to cancel it. */
  conclude(run: Run): void {
    const { ending, usage, steps } = run
    const stretch = this.#stretches.get(run.id) ?? this.#beginStretch(run)
    this.#stretches.delete(run.id)
    stretch.span.setAttributes({ 'toolyard.run.status': ending?.status, ...usageOf(usage) })
    if (ending?.status === 'failed') stretch.fail(ending.error?.code ?? '_OTHER', ending.error?.message)
    if (ending?.status === 'done') {
      const [answer] = messagesOf([{ role: 'assistant', content: ending.text ?? steps?.last.text ?? '' }])
      this.reporter.addContent(stretch.span, 'gen_ai.output.messages', () => [{ ...answer, finish_reason: 'stop' }])
    }
    stretch.end()
  }

  /** Ends the stretches of runs that wait on someone, or that another process has ended. */
  rest(): void {
    const { committed, state } = this.thread
    for (const [runId, stretch] of this.#stretches) {
      if (worksIn(committed, runId) || worksIn(state, runId)) continue
      if (activeRun(committed, runId)) stretch.span.setAttribute('toolyard.run.status', 'waiting')
      else if (!findRun(committed, ({ id }) => id === runId)?.ending) continue
      this.#stretches.delete(runId)
      stretch.end()
    }
  }

  leave(): void {
    this.#left = true
    // Newest first, so that children end before their parents.
    for (const operation of [...this.#open].reverse()) operation.end()
    this.#stretches.clear()
    this.launchers.clear()
  }

  #beginStretch(run: Run): Operation {
    const agent = this.agentOf(run)
    const stretch = this.begin(run, {
      name: 'invoke_agent',
      target: agent,
      parent: this.#above(run) ?? this.originOf(run),
      labels: { 'gen_ai.agent.name': agent },
      details: {},
    })
    this.reporter.addContent(stretch.span, 'gen_ai.input.messages', () =>
      messagesOf([{ role: 'user', content: run.prompt }]),
    )
    return stretch
  }

  /** A child hangs under the attempt that started it, or after a wait under its parent's new stretch. */
  #above({ parent }: Run): Context | undefined {
    if (!parent) return undefined
    const { state } = this.thread
    const launcher = this.launchers.get(parent.callId)
    this.launchers.delete(parent.callId)
    const above = activeRun(state, findCall(state, parent.callId)?.runId)
    return launcher ?? (above && this.stretchOf(above)?.context)
  }
}

function worksIn(state: ThreadState, runId: string): boolean {
  const run = activeRun(state, runId)
  return run !== undefined && !isStalled(state, run)
}
