import {
  type CallToolRequestParams,
  type CallToolResult,
  type Tool as Definition,
  type InputRequiredResult,
  isInputRequiredResult,
  specTypeSchemas,
} from '@modelcontextprotocol/client'
import { messageOf, type ToolyardError } from '../core/errors.js'
import type { ToolContext } from '../core/tool.js'
import { authorizationFailure } from '../oauth/authorizer.js'
import { LONGEST_TIMER_MS } from '../support/clock.js'
import type { Connection } from './connection.js'
import type { Connector } from './connector.js'
import type { OpenCall, Question } from './elicitation-router.js'
import { isServerError, wasRejected } from './http.js'
import { MAY_HAVE_RUN } from './results.js'
import type { SavedTask } from './tasks.js'

/** Asks for the result of a task, which revision 2025-11-25 gives as it gives a call's. */
interface TaskParams {
  readonly taskId: string
}

export type RequestState =
  | { readonly kind: 'result'; readonly result: CallToolResult }
  | { readonly kind: 'round'; readonly round: InputRequiredResult }
  | { readonly kind: 'question'; readonly question: Question }
  | {
      readonly kind: 'failure'
      readonly message: string
      readonly data?: unknown
      readonly mayHaveRun: boolean
      readonly unauthorized?: unknown
    }

/** One `tools/call` or `tasks/result` request. If the server asks a question, the request stays open while the call is suspended. */
export class CallRequest implements OpenCall {
  /** Whether the request ended with the server's own error. */
  isRefused = false
  readonly #controller = new AbortController()
  readonly #questions: Question[] = []
  #end?: RequestState
  #errorData?: unknown
  #mayHaveRun = false
  #notify?: () => void
  #onProgress?: (progress: unknown) => void

  constructor(
    private readonly connector: Connector,
    readonly threadId: string,
    /** The task whose result this request fetches. */
    readonly task?: SavedTask,
  ) {}

  get isAsking(): boolean {
    return this.#question !== undefined
  }

  get #question(): Question | undefined {
    return this.#questions.find(({ withdrawn }) => !withdrawn.aborted)
  }

  /** Settles when the request has ended. It never rejects. */
  async send(definition: Definition, params: CallToolRequestParams | TaskParams): Promise<void> {
    try {
      const result = await this.connector.use(
        (connection) => this.#request(connection, definition, params),
        (error, connection) => this.#explain(error, connection),
      )
      this.#end = isInputRequiredResult(result) ? { kind: 'round', round: result } : { kind: 'result', result }
    } catch (error) {
      this.#end = {
        kind: 'failure',
        message: messageOf(error),
        data: this.#errorData,
        mayHaveRun: this.#mayHaveRun,
        unauthorized: authorizationFailure(error),
      }
    }
    this.#notify?.()
  }

  /** Waits, for one attempt of the call, until the request ends or the server asks a question. */
  async next({ abortSignal, emit }: ToolContext): Promise<RequestState> {
    const { idleTimeoutMs } = this.connector.settings
    const idle = setTimeout(() => this.cancel(`no result or progress came for ${idleTimeoutMs} ms`), idleTimeoutMs)
    const cancel = (): void => this.cancel('the call was cancelled')
    if (abortSignal.aborted) cancel()
    abortSignal.addEventListener('abort', cancel)
    this.#onProgress = (progress) => {
      idle.refresh()
      emit(progress)
    }
    while (!this.#end && !this.#question) await new Promise<void>((resolve) => (this.#notify = resolve))
    clearTimeout(idle)
    abortSignal.removeEventListener('abort', cancel)
    this.#onProgress = undefined
    return this.#end ?? { kind: 'question', question: this.#question as Question }
  }

  ask(question: Question): void {
    this.#questions.push(question)
    this.#notify?.()
  }

  /** Removes a question from the queue, and returns whether the server still waits for its answer. */
  take(question: Question): boolean {
    this.#questions.splice(0, this.#questions.indexOf(question) + 1)
    return !this.#end && !question.withdrawn.aborted
  }

  cancel(reason: string): void {
    for (const question of this.#questions.splice(0)) question.answer({ action: 'cancel' })
    this.#controller.abort(reason)
  }

  #request({ client, router }: Connection, definition: Definition, params: CallToolRequestParams | TaskParams) {
    const isModern = client.getProtocolEra() === 'modern'
    const asTask = !isModern && definition.execution?.taskSupport === 'required'
    const options = {
      allowInputRequired: true,
      signal: this.#controller.signal,
      timeout: LONGEST_TIMER_MS,
      onprogress: (progress: unknown) => this.#onProgress?.(progress),
    }
    // The SDK would throw away a result that breaks the output schema.
    const toolDefinition = { ...definition, outputSchema: undefined }
    const send = (): Promise<CallToolResult> =>
      'taskId' in params
        ? client.request({ method: 'tasks/result', params: { ...params } }, specTypeSchemas.CallToolResult, options)
        : client.callTool({ ...params, ...(asTask && { task: {} }) }, { ...options, toolDefinition })
    if (!isModern && 'inputResponses' in params) throw new Error('it no longer speaks the revision in which it asked')
    return isModern || !this.connector.settings.elicitation ? send() : router.track(this, send)
  }

  #explain(error: unknown, connection: Connection): ToolyardError {
    if (isServerError(error)) {
      this.#errorData = error.data
      this.isRefused = true
      return this.connector.failure('answered with an error', error.message)
    }
    const reason = connection.explain(error)
    if (wasRejected(error)) return this.connector.failure('did not take the call', reason)
    this.#mayHaveRun = true
    return this.connector.failure('gave no usable answer', reason, MAY_HAVE_RUN)
  }
}
