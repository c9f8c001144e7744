import type { JsonObject } from '../../core/json.js'
import type { FilePart } from '../../core/messages.js'
import type { TurnUpdate } from '../updates.js'
import { noticeOf, type Wait } from '../waits.js'
import { type Part, partIdOf } from './request.js'
import { StreamedText } from './streamed-text.js'

export type Chunk = { readonly type: string; readonly [field: string]: unknown }
type Chunks = Generator<Chunk>
type Kind = 'text' | 'reasoning'

const STARTED_OVER = 'The model failed and began its answer again. Resume the stream, or regenerate, to get it.'

/**
 * Turns updates into the chunks of a UI message stream. A call is marked `providerExecuted` unless it waits for the
 * client. So `onToolCall` never sees a call that is invalid, unapproved, already answered or run by the server.
 */
export class ChatWriter {
  readonly #messageId: string
  /** The client's tool parts, by call id. */
  readonly #parts: Map<string | undefined, Partial<Part>>
  /** The ids of the tool parts in the client's last step. */
  #inLastStep: Set<string | undefined>
  readonly #streaming = new Map<string, string>()
  #texts = { text: new StreamedText(), reasoning: new StreamedText() }
  readonly #open = new Set<Kind>()
  #step: string | undefined

  constructor(messageId: string, known: readonly Part[]) {
    this.#messageId = messageId
    this.#parts = new Map(known.map((part) => [part.toolCallId, part]))
    const lastStep = known.slice(known.findLastIndex(({ type }) => type === 'step-start') + 1)
    this.#inLastStep = new Set(lastStep.flatMap(({ toolCallId }) => toolCallId ?? []))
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
        return yield this.#show(update.callId, update.name, update.input)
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

  *#result({ callId, outcome, output = null, error, files = [] }: Extract<TurnUpdate, { type: 'result' }>): Chunks {
    const parts = this.#partIdsOf(callId).map((id) => [id, this.#parts.get(id) ?? {}] as const)
    const unfinished = parts.filter(([, part]) => !(part.providerExecuted && isFinished(part)))
    for (const [toolCallId, part] of unfinished) {
      const call = { toolCallId, providerExecuted: true }
      const isDenied = outcome === 'denied' && part.approval?.approved === false
      if (outcome === 'ok') yield { type: 'tool-output-available', ...call, output }
      else if (isDenied) yield { type: 'tool-output-denied', toolCallId }
      else yield { type: 'tool-output-error', ...call, errorText: error ?? outcome }
      this.#parts.set(toolCallId, { state: 'output-available', providerExecuted: true })
    }
    if (unfinished.at(-1)?.[1].providerExecuted) yield* files.map(fileChunk)
  }

  *#end({
    result: { status, error, truncated, output, warnings },
    waits,
  }: Extract<TurnUpdate, { type: 'end' }>): Chunks {
    // Marks answered questions as `providerExecuted`, so that the client does not send them again.
    for (const [toolCallId, { state, providerExecuted, output, errorText }] of this.#parts) {
      if (toolCallId?.includes('-question') && state?.startsWith('output-') && !providerExecuted)
        yield { type: `tool-${state}`, toolCallId, output: output ?? null, errorText, providerExecuted: true }
    }
    yield* this.#askAll(waits)
    yield* this.#endStep()
    if (output !== undefined) yield { type: 'data-output', id: 'output', data: output }
    if (warnings?.length) yield { type: 'data-warnings', id: 'warnings', data: warnings }
    if (status === 'failed') yield { type: 'error', errorText: error?.message ?? 'The run failed.' }
    else if (status === 'cancelled') yield { type: 'abort' }
    else yield { type: 'finish', finishReason: status === 'waiting' ? 'tool-calls' : truncated ? 'length' : 'stop' }
  }

  /**
   * The client looks only at its last step, and sends an approval only when every call there is answered or finished.
   * Where that could never happen, what it is asked gets a step of its own.
   */
  *#askAll(waits: readonly Wait[]): Chunks {
    const partOf = (wait: Wait): string | undefined => this.#partIdsOf(partIdOf(wait)).at(-1)
    for (const wait of waits.filter(({ kind }) => kind === 'approver')) {
      // A background call already has its part, in the answer that made it.
      if (!partOf(wait) && !wait.background) yield this.#show(partIdOf(wait), wait.name, wait.input)
      yield { type: 'data-waiting', data: noticeOf(wait), transient: true }
    }
    const own = waits.filter(({ kind }) => kind !== 'approver')
    const ids = new Set(own.map(partOf))
    const others = [...this.#inLastStep].filter((id) => !ids.has(id) && !isFinished(this.#parts.get(id)))
    // An approved call that still waits for its turn would make the client send its approval again and again.
    for (const id of others) {
      const { state, type = '', input } = this.#parts.get(id) ?? {}
      if (id && state === 'approval-responded') yield this.#show(id, type.replace(/^tool-/, ''), input)
    }
    // A call that the client has been handed must not run there twice.
    const isHandedOver = (wait: Wait): boolean => this.#parts.get(partOf(wait) ?? '')?.providerExecuted === false
    const asked = own.filter((wait) => !isHandedOver(wait))
    const isBlocked = others.length > 0 && asked.some(({ kind }) => kind === 'approval')
    const needsStep = isBlocked || asked.some((wait) => !this.#inLastStep.has(partOf(wait)))
    if (needsStep) yield* this.#startStep('questions')
    for (const wait of asked) {
      const base = partIdOf(wait)
      const known = this.#partIdsOf(base)
      const newId = known.length > 0 ? `${base}-asked-${known.length}` : base
      yield* this.#ask(wait, needsStep ? newId : (known.at(-1) ?? base))
    }
  }

  *#ask({ kind, name, input, prompt, schema, callId, background }: Wait, toolCallId: string): Chunks {
    if (kind === 'question') return yield this.#show(toolCallId, 'question', { tool: name, prompt, schema }, false)
    if (kind === 'result') return yield this.#show(toolCallId, name, input, false)
    if (!this.#parts.has(toolCallId)) yield this.#show(toolCallId, name, input)
    // Each answer asks again. The client responds in the first message that has the id, but sends only from its last.
    const approvalId = background ? `${callId}@${this.#messageId}` : callId
    yield { type: 'tool-approval-request', approvalId, toolCallId }
  }

  #show(toolCallId: string, name: string, input: unknown, providerExecuted = true): Chunk {
    this.#parts.set(toolCallId, { state: 'input-available', providerExecuted })
    this.#inLastStep.add(toolCallId)
    return { type: 'tool-input-available', ...this.#call(toolCallId, name), input, providerExecuted }
  }

  /** The parts that the client has of one call, oldest first. */
  #partIdsOf(base: string): string[] {
    const ids: string[] = []
    for (let id = base; this.#parts.has(id); id = `${base}-asked-${ids.length}`) ids.push(id)
    return ids
  }

  *#startStep(id: string): Chunks {
    yield* this.#endStep()
    this.#step = id
    this.#inLastStep = new Set()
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

function isFinished(part: Partial<Part> | undefined): boolean {
  return part?.state?.startsWith('output-') === true
}

export function fileChunk({ mediaType, data, url }: FilePart): Chunk {
  return { type: 'file', mediaType, url: url ?? `data:${mediaType};base64,${data}` }
}
