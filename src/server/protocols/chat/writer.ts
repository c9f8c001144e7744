import type { JsonObject } from '../../../core/json.js'
import type { FilePart } from '../../../core/messages.js'
import type { Beat } from '../beats.js'
import type { Wait } from '../waits.js'
import { Passage } from './passage.js'
import { type Part, partIdOf } from './request.js'

type Chunk = { readonly type: string; readonly [field: string]: unknown }
type Chunks = Generator<Chunk>
type Kind = 'text' | 'reasoning'

const STARTED_OVER = 'The model failed and began its answer again. Resume the stream, or regenerate, to get it.'

/**
 * Turns beats into the chunks of a UI message stream. A call is marked `providerExecuted` except while it waits for
 * the client, so `onToolCall` never sees one that is invalid, unapproved, answered or the server's.
 */
export class ChatWriter {
  /** The client's tool parts, by call id. */
  readonly #parts: Map<string | undefined, Partial<Part>>
  readonly #streaming = new Map<string, string>()
  #passages = { text: new Passage(), reasoning: new Passage() }
  readonly #open = new Set<Kind>()
  #step: string | undefined

  constructor(known: readonly Part[]) {
    this.#parts = new Map(known.map((part) => [part.toolCallId, part]))
  }

  *write(beat: Beat): Chunks {
    switch (beat.type) {
      case 'step':
        return yield* this.#startStep(beat.id)
      case 'text':
      case 'reasoning':
        return yield* this.#say(beat.type, beat.text)
      case 'arguments':
        if (!this.#streaming.has(beat.callId)) yield { type: 'tool-input-start', ...this.#call(beat.callId, beat.name) }
        this.#streaming.set(beat.callId, beat.name)
        return yield { type: 'tool-input-delta', toolCallId: beat.callId, inputTextDelta: beat.text }
      case 'retry':
        for (const passage of Object.values(this.#passages)) passage.retry()
        return yield* this.#dropCalls()
      case 'replied':
        if (this.#passages.text.isAhead) return yield { type: 'error', errorText: STARTED_OVER }
        yield* this.#endPassages()
        for (const { url, title } of beat.sources ?? [])
          if (url) yield { type: 'source-url', sourceId: url, url, title }
        return yield* (beat.files ?? []).map(fileChunk)
      case 'call':
        this.#streaming.delete(beat.callId)
        this.#parts.set(beat.callId, { state: 'input-available', providerExecuted: true })
        return yield { type: 'tool-input-available', ...this.#call(beat.callId, beat.name), input: beat.input }
      case 'progress':
        if (!this.#parts.has(beat.callId)) return
        return yield { type: 'data-progress', data: { callId: beat.callId, data: beat.data }, transient: true }
      case 'result':
        return yield* this.#result(beat)
      case 'rest':
        return yield* this.#rest(beat)
    }
  }

  *#say(kind: Kind, text: string): Chunks {
    const passage = this.#passages[kind]
    let delta = passage.add(text)
    if (delta === undefined) {
      // No chunk takes text back, and the new answer must not be added to the old. A replay has only the new one.
      if (kind === 'text') return yield { type: 'error', errorText: STARTED_OVER }
      if (this.#open.delete(kind)) yield { type: 'reasoning-end', id: this.#step }
      delta = passage.startOver() + passage.add(text)
    }
    if (!this.#open.has(kind)) yield { type: `${kind}-start`, id: this.#step, providerMetadata: this.#stamp() }
    this.#open.add(kind)
    if (delta) yield { type: `${kind}-delta`, id: this.#step, delta }
  }

  *#result({
    callId: toolCallId,
    outcome,
    output = null,
    error,
    files = [],
  }: Extract<Beat, { type: 'result' }>): Chunks {
    const part = this.#parts.get(toolCallId)
    if (!part || (part.providerExecuted && part.state?.startsWith('output-'))) return
    const call = { toolCallId, providerExecuted: true }
    if (outcome === 'ok') yield { type: 'tool-output-available', ...call, output }
    else if (outcome === 'denied' && part.approval?.approved === false) yield { type: 'tool-output-denied', toolCallId }
    else yield { type: 'tool-output-error', ...call, errorText: error ?? outcome }
    if (part.providerExecuted) yield* files.map(fileChunk)
  }

  *#rest({ result: { status, error, truncated, output, warnings }, waits }: Extract<Beat, { type: 'rest' }>): Chunks {
    // A question that was answered must stop counting as a reason to send again.
    for (const [toolCallId, { state, providerExecuted, output, errorText }] of this.#parts) {
      if (toolCallId?.endsWith('-question') && state?.startsWith('output-') && !providerExecuted)
        yield { type: `tool-${state}`, toolCallId, output: output ?? null, errorText, providerExecuted: true }
    }
    // The client sends once its last step is answered, so what an unfinished call asks gets a step of its own.
    const isInner = (wait: Wait): boolean =>
      (wait.ofChild || wait.kind === 'question') && !this.#parts.has(partIdOf(wait))
    const inner = waits.filter(isInner)
    for (const wait of waits) if (!inner.includes(wait)) yield* this.#ask(wait)
    if (inner.length > 0) yield* this.#startStep('questions')
    for (const wait of inner) yield* this.#ask(wait)
    yield* this.#endStep()
    if (output !== undefined) yield { type: 'data-output', id: 'output', data: output }
    if (warnings?.length) yield { type: 'data-warnings', id: 'warnings', data: warnings }
    if (status === 'failed') yield { type: 'error', errorText: error?.message ?? 'The run failed.' }
    else if (status === 'cancelled') yield { type: 'abort' }
    else yield { type: 'finish', finishReason: status === 'waiting' ? 'tool-calls' : truncated ? 'length' : 'stop' }
  }

  *#ask(wait: Wait): Chunks {
    const { kind, name, input, prompt, schema, callId, approvers, deadline } = wait
    const toolCallId = partIdOf(wait)
    const part = this.#parts.get(toolCallId)
    const call = { type: 'tool-input-available', ...this.#call(toolCallId, name), input }
    if (kind === 'result' || kind === 'question') {
      const question = kind === 'question' && { toolName: 'question', input: { tool: name, prompt, schema } }
      if (part?.providerExecuted !== false) yield { ...call, ...question, providerExecuted: false }
      return
    }
    if (!part) yield call
    if (kind === 'approval') yield { type: 'tool-approval-request', approvalId: callId, toolCallId }
    else yield { type: 'data-waiting', data: { callId, name, approvers, deadline }, transient: true }
  }

  *#startStep(id: string): Chunks {
    yield* this.#endStep()
    this.#step = id
    this.#passages = { text: new Passage(), reasoning: new Passage() }
    yield { type: 'start-step' }
  }

  *#endStep(): Chunks {
    yield* this.#endPassages()
    yield* this.#dropCalls()
    if (this.#step) yield { type: 'finish-step' }
  }

  *#endPassages(): Chunks {
    for (const kind of this.#open) yield { type: `${kind}-end`, id: this.#step }
    this.#open.clear()
  }

  *#dropCalls(): Chunks {
    const errorText = 'The model did not finish this call. It did not run.'
    for (const [id, name] of this.#streaming)
      yield { type: 'tool-input-error', ...this.#call(id, name), input: {}, errorText }
    this.#streaming.clear()
  }

  #call(toolCallId: string, toolName: string): object {
    return { toolCallId, toolName, providerExecuted: true, providerMetadata: this.#stamp() }
  }

  #stamp(): JsonObject | undefined {
    return this.#step === undefined ? undefined : { toolyard: { step: this.#step } }
  }
}

function fileChunk({ mediaType, data, url }: FilePart): Chunk {
  return { type: 'file', mediaType, url: url ?? `data:${mediaType};base64,${data}` }
}
