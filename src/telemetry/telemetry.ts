import { messageOf, ToolyardError } from '../core/errors.js'
import type { Instruments, ThreadView } from '../core/instruments.js'
import { checkOptions, is, type Rules } from '../support/options.js'
import { reportCommit } from './commits.js'
import { Reporter } from './reporter.js'
import { ThreadSpans } from './thread-spans.js'
import { beginChat, beginTool, type Work } from './traced-work.js'
import { traceparentOf } from './traceparent.js'

export interface TelemetrySettings {
  /** Puts messages, arguments, results and the text of errors on spans. */
  readonly recordContent?: boolean
}

export type TelemetryOption = boolean | TelemetrySettings

const RULES: Rules<TelemetrySettings> = { recordContent: is.flag }

/** @internal Reports an agent's work to whichever OpenTelemetry SDK the process registers. */
export function instrument(agent: string, option: TelemetryOption): Instruments {
  const settings = typeof option === 'boolean' ? {} : option
  checkOptions(settings, RULES, { prefix: 'telemetry.' })
  const reporter = new Reporter(settings.recordContent ?? false)
  const threads = new WeakMap<ThreadView, ThreadSpans>()

  function spansOf(thread: ThreadView): ThreadSpans {
    const spans = threads.get(thread) ?? new ThreadSpans(reporter, thread)
    threads.set(thread, spans)
    return spans
  }

  /** The API cannot choose a span's id, so a trace that no caller began gets a root that is exported at once. */
  function traceOf(threadId: string): string | undefined {
    const { trace, context, SpanKind } = reporter.api
    const caller = traceparentOf(trace.getSpanContext(context.active()))
    if (caller) return caller
    const attributes = { 'gen_ai.agent.name': agent, 'gen_ai.conversation.id': threadId }
    const root = reporter.tracer.startSpan(`send_message ${agent}`, { kind: SpanKind.PRODUCER, attributes })
    reporter.safely(() => root.end())
    return traceparentOf(root.spanContext())
  }

  /** Runs `work` exactly once and passes on what comes of it, whatever the SDK does. */
  async function around<Value>(begin: () => Work<Value>, work: () => Promise<Value>): Promise<Value> {
    const traced = reporter.safely(begin)
    if (!traced) return work()
    let running: Promise<Value> | undefined
    reporter.safely(() =>
      reporter.api.context.with(traced.context, () => {
        running ??= work()
      }),
    )
    try {
      const value = await (running ?? work())
      reporter.safely(() => traced.describe(value))
      return value
    } catch (error) {
      reporter.safely(() => traced.operation.fail(typeOf(error), traced.isGuarded ? undefined : messageOf(error)))
      throw error
    } finally {
      traced.operation.end()
    }
  }

  return {
    traceOf: (threadId) => reporter.safely(() => traceOf(threadId)),
    onCommit: (thread, events, written) => reporter.safely(() => reportCommit(spansOf(thread), events, written)),
    onLeave: (thread) => reporter.safely(() => spansOf(thread).leave()),
    aroundModel: (site, respond) => around(() => beginChat(spansOf(site.thread), site), respond),
    aroundTool: (site, invoke) => around(() => beginTool(spansOf(site.thread), site), invoke),
  }
}

/** A `ToolyardError`'s code, or else the error's class name. Neither can hold user content. */
function typeOf(error: unknown): string {
  if (error instanceof ToolyardError) return error.code
  return (error instanceof Error && error.constructor.name) || '_OTHER'
}
