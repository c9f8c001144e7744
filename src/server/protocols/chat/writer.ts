import type { JsonObject } from '../../../core/json.js'
import type { FilePart } from '../../../core/messages.js'
import type { TurnUpdate } from '../updates.js'
import type { Wait } from '../waits.js'
import { type Part, partIdOf } from './request.js'
import { StreamedText } from './streamed-text.js'

type Chunk = { readonly type: string; readonly [field: string]: unknown }
type Chunks = Generator<Chunk>
type Kind = 'text' | 'reasoning'

const STARTED_OVER = 'The model failed and began its answer again. Resume the stream, or regenerate, to get it.'

/**
 * Turns updates into the chunks of a UI message stream. A call is marked `providerExecuted` unless it waits for the
 * client. So `onToolCall` never sees a call that is invalid, unapproved, already answered or run by the server.
 */
export class ChatWriter {
  /** The client's tool parts, by call id. */
  readonly #parts: Map<string | undefined, Partial<Part>>
  readonly #streaming = new Map<string, string>()
  #texts = { text: new StreamedText(), reasoning: new StreamedText() }
  readonly #open = new Set<Kind>()
  #step: string | undefined

  constructor(known: readonly Part[]) {
    this.#parts = new Map(known.map((part) => [part.toolCallId, part]))
  }

  *write(update: TurnUpdate): Chunks {
    switch (update.type) {
      case 'step':
        return yield* this.#startStep(update.id)
      case 'text':
      case 'reasoning':
        return yield* this.#say(update.type, update.text)
      case 'arguments':
        if (!this.#streaming.has(update.callId))
          yield { type: 'tool-input-start', ...this.#call(update.callId, update.name) }
        this.#streaming.set(update.callId, update.name)
        return yield { type: 'tool-input-delta', toolCallId: update.callId, inputTextDelta: update.text }
      case 'retry':
        for (const streamed of Object.values(this.#texts)) streamed.retry()
        return yield* this.#dropCalls()
      case 'replied':
        if (this.#texts.text.isAhead) return yield { type: 'error', errorText: STARTED_OVER }
        yield* this.#endTexts()
        for (const { url, title } of update.sources ?? [])
          if (url) yield { type: 'source-url', sourceId: url, url, title }
        return yield* (update.files ?? []).map(fileChunk)
      case 'call':
        this.#streaming.delete(update.callId)
        this.#parts.set(update.callId, { state: 'input-available', providerExecuted: true })
        return yield { type: 'tool-input-available', ...this.#call(update.callId, update.name), input: update.input }
      case 'progress':
        if (!this.#parts.has(update.callId)) return
        return yield { type: 'data-progress', data: { callId: update.callId, data: update.data }, transient: true }
      case 'result':
        return yield* this.#result(update)
      case 'end':
        return yield* this.#end(update)
    }
  }

  *#say(kind: Kind, text: string): Chunks {
    const streamed = this.#texts[kind]
    let delta = streamed.add(text)
    if (delta === undefined) {
      // The protocol cannot remove text, and the new answer must not be appended to the old. A resumed stream has only
      // the new answer.
      if (kind === 'text') return yield { type: 'error', errorText: STARTED_OVER }
      if (this.#open.delete(kind)) yield { type: 'reasoning-end', id: this.#step }
      delta = streamed.startOver() + streamed.add(text)
    }
    if (!this.#open.has(kind)) yield { type: `${kind}-start`, id: this.#step, providerMetadata: this.#stepMetadata() }
    this.#open.add(kind)
    if (delta) yield { type: `${kind}-delta`, id: this.#step, delta }
  }

  *#result({
    callId: toolCallId,
    outcome,
    output = null,
    error,
    files = [],
  }: Extract<TurnUpdate, { type: 'result' }>): Chunks {
    const part = this.#parts.get(toolCallId)
    if (!part || (part.providerExecuted && part.state?.startsWith('output-'))) return
    const call = { toolCallId, providerExecuted: true }
    if (outcome === 'ok') yield { type: 'tool-output-available', ...call, output }
    else if (outcome === 'denied' && part.approval?.approved === false) yield { type: 'tool-output-denied', toolCallId }
    else yield { type: 'tool-output-error', ...call, errorText: error ?? outcome }
    if (part.providerExecuted) yield* files.map(fileChunk)
  }

  *#end({
    result: { status, error, truncated, output, warnings },
    waits,
  }: Extract<TurnUpdate, { type: 'end' }>): Chunks {
    // Marks answered questions as `providerExecuted`, so that the client does not send them again.
    for (const [toolCallId, { state, providerExecuted, output, errorText }] of this.#parts) {
      if (toolCallId?.endsWith('-question') && state?.startsWith('output-') && !providerExecuted)
        yield { type: `tool-${state}`, toolCallId, output: output ?? null, errorText, providerExecuted: true }
    }
    // The client submits when every call of its last step is answered. So questions from running calls and child runs
    // get their own step.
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
    this.#texts = { text: new StreamedText(), reasoning: new StreamedText() }
    yield { type: 'start-step' }
  }

  *#endStep(): Chunks {
    yield* this.#endTexts()
    yield* this.#dropCalls()
    if (this.#step) yield { type: 'finish-step' }
  }

  *#endTexts(): Chunks {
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
    return { toolCallId, toolName, providerExecuted: true, providerMetadata: this.#stepMetadata() }
  }

  #stepMetadata(): JsonObject | undefined {
    return this.#step === undefined ? undefined : { toolyard: { step: this.#step } }
  }
}

function fileChunk({ mediaType, data, url }: FilePart): Chunk {
  return { type: 'file', mediaType, url: url ?? `data:${mediaType};base64,${data}` }
}
