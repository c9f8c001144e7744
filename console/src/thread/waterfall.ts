import { type StoredEvent, tokensOf } from './entries'

export interface Segment {
  readonly kind: 'model' | 'tool' | 'person' | 'wait' | 'failed'
  readonly from: number
  /** Absent while it lasts. */
  to?: number
}

/** A model request with its retries, or a call. */
export interface Span {
  readonly key: string
  readonly kind: 'model' | 'call'
  readonly depth: number
  name: string
  node?: string
  outcome?: string
  tokens: number
  retries: number
  readonly segments: Segment[]
  readonly events: StoredEvent[]
}

interface Waterfall {
  readonly spans: readonly Span[]
  /** Those of the run and of its sub-agents. */
  readonly events: readonly StoredEvent[]
  readonly status: string
}

function begin(span: Span, kind: Segment['kind'] | undefined, at: number): void {
  const last = span.segments.at(-1)
  if (last && last.to === undefined) {
    if (last.kind === kind) return
    last.to = at
  }
  if (kind) span.segments.push({ kind, from: at })
}

function fail({ segments }: Span): void {
  const last = segments.at(-1)
  if (last?.kind === 'tool') segments[segments.length - 1] = { ...last, kind: 'failed' }
}

function traceCall(span: Span, event: StoredEvent): void {
  const { at } = event
  if (event.type === 'call.proposed' || event.type === 'call.approved' || event.type === 'call.answered')
    begin(span, 'wait', at)
  if (event.type === 'call.placed' && event.gate) begin(span, 'person', at)
  if (event.type === 'call.started') begin(span, 'tool', at)
  if (event.type === 'call.suspended') begin(span, event.question ? 'person' : event.childRunId ? 'tool' : 'wait', at)
  if (event.type === 'call.spent') span.tokens += tokensOf(event.usage)
  if (event.type === 'call.retrying') {
    span.retries++
    fail(span)
    begin(span, 'wait', at)
  }
  if (event.type === 'call.settled') {
    span.outcome = event.outcome
    if (event.outcome !== 'ok') fail(span)
    begin(span, undefined, at)
  }
}

function traceRequest(span: Span, event: Extract<StoredEvent, { model: string }>): void {
  const from = Math.max(event.at - event.elapsedMs, span.segments.at(-1)?.from ?? 0)
  span.name = event.model
  begin(span, event.type === 'model.failed' ? 'failed' : 'model', from)
  if (event.type === 'model.responded')
    Object.assign(span, { outcome: 'ok', node: event.node, tokens: tokensOf(event.usage) })
  else if (event.retryAt === undefined) span.outcome = 'error'
  else span.retries++
  begin(span, span.outcome ? undefined : 'wait', event.at)
}

/** Where one run's time went, from the session's stored events. */
export function waterfallOf(all: readonly StoredEvent[], runId: string): Waterfall {
  const spansByRun = new Map<string, Span[]>([[runId, []]])
  const calls = new Map<string, Span>()
  const childRuns = new Map<Span, string[]>()
  const depths = new Map([[runId, 0]])
  let status = 'running'

  for (const event of all) {
    const above = event.type === 'run.started' && calls.get(event.parent?.callId ?? '')
    if (above) {
      spansByRun.set(event.runId, [])
      depths.set(event.runId, above.depth + 1)
      childRuns.set(above, [...(childRuns.get(above) ?? []), event.runId])
    }
    const spans = spansByRun.get(event.runId)
    if (!spans) continue
    const open = (kind: Span['kind'], name: string): Span => {
      const depth = depths.get(event.runId) ?? 0
      const span = { key: `${event.seq}`, kind, name, depth, tokens: 0, retries: 0, segments: [], events: [] }
      spans.push(span)
      return span
    }
    const retried = spans.findLast(({ kind, outcome }) => kind === 'model' && !outcome)
    if (event.type === 'call.proposed') calls.set(event.callId, open('call', event.name))
    const call = 'callId' in event && calls.get(event.callId)
    if (call) {
      call.events.push(event)
      traceCall(call, event)
    } else if ('model' in event) {
      const request = retried ?? open('model', event.model)
      request.events.push(event)
      traceRequest(request, event)
    } else if (event.type === 'run.ended') {
      if (retried) begin(Object.assign(retried, { outcome: 'cancelled' }), undefined, event.at)
      if (event.runId === runId) status = event.status
    }
  }

  const flatten = (id: string): Span[] =>
    (spansByRun.get(id) ?? []).flatMap((span) => [span, ...(childRuns.get(span) ?? []).flatMap(flatten)])
  const spans = flatten(runId)
  const asks = ({ segments }: Span): boolean => segments.some(({ kind, to }) => kind === 'person' && to === undefined)
  if (status === 'running' && spans.some(asks)) status = 'asking'
  return { spans, events: all.filter((event) => spansByRun.has(event.runId)), status }
}
