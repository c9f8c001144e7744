import { AsyncLocalStorage } from 'node:async_hooks'
import type { ElicitRequestParams, ElicitResult } from '@modelcontextprotocol/client'

/** An elicitation request from a server of an older protocol revision. It stays open until it is answered. */
export interface Question {
  readonly params: ElicitRequestParams
  /** Fires when the server stops waiting, or the connection is lost. */
  readonly withdrawn: AbortSignal
  answer(result: ElicitResult): void
  refuse(error: Error): void
}

export interface OpenCall {
  readonly threadId: string
  /** Whether this call already has an unanswered question. */
  readonly isAsking: boolean
  ask(question: Question): void
}

/** Over HTTP a question comes on its call's own stream, and so in that call's async context. */
const currentCall = new AsyncLocalStorage<OpenCall>()

/** Finds the tool call that an elicitation request belongs to. Older protocol revisions do not identify the call. */
export class ElicitationRouter {
  readonly #calls = new Set<OpenCall>()
  #queued: Question[] = []

  constructor(private readonly hasStreamPerCall: boolean) {}

  async track<Value>(call: OpenCall, send: () => Promise<Value>): Promise<Value> {
    this.#calls.add(call)
    try {
      return await (this.hasStreamPerCall ? currentCall.run(call, send) : send())
    } finally {
      this.#calls.delete(call)
      this.#assign()
    }
  }

  route(params: ElicitRequestParams, withdrawn: AbortSignal): Promise<ElicitResult> {
    return new Promise((answer, refuse) => {
      const question = { params, withdrawn, answer, refuse }
      const call = currentCall.getStore()
      if (call && this.#calls.has(call)) return call.ask(question)
      this.#queued.push(question)
      this.#assign()
    })
  }

  /**
   * A call that has asked cannot end before it is answered. So questions are queued until there are as many as open
   * calls. If those calls belong to different threads, the questions are refused, so that no thread sees another's.
   */
  #assign(): void {
    this.#queued = this.#queued.filter(({ withdrawn }) => !withdrawn.aborted)
    const candidates = [...this.#calls].filter(({ isAsking }) => !isAsking)
    if (this.#queued.length < candidates.length) return
    const threads = new Set(candidates.map(({ threadId }) => threadId))
    this.#queued.splice(0).forEach((question, index) => {
      if (threads.size === 1) candidates[index % candidates.length]?.ask(question)
      else
        question.refuse(new Error('The client cannot tell which call this question belongs to. Call the tool again.'))
    })
  }
}
