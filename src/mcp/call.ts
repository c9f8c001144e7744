import { randomUUID } from 'node:crypto'
import {
  type Tool as Definition,
  type ElicitRequestParams,
  type ElicitResult,
  type InputRequiredResult,
  isSpecType,
} from '@modelcontextprotocol/client'
import { LRUCache } from 'lru-cache'
import type { Answer } from '../core/events/call.js'
import type { Json, JsonObject } from '../core/json.js'
import { type Suspension, type ToolContext, ToolResult, type Wake } from '../core/tool.js'
import { Flight, MAY_HAVE_RUN } from './flight.js'
import type { Link } from './link.js'
import { questionOf, replyOf } from './questions.js'
import { resultOf } from './results.js'
import type { Question } from './switchboard.js'

const MOST_ROUNDS = 100
/** The pause when a server asks for nothing but to be called again. */
const POLL_MS = 500
/** How long a request may stay open on a connection while its question waits. */
const HOLD_MS = 60 * 60_000

/** A multi round-trip call between two requests. All of it is in the journal, so any process can go on. */
interface Round {
  readonly kind: 'round'
  readonly input: JsonObject
  readonly number: number
  readonly requestState?: string
  readonly unanswered: readonly (readonly [key: string, params: ElicitRequestParams])[]
  readonly responses: Readonly<Record<string, ElicitResult>>
  readonly ticket?: string
}

/** A call of an older revision, whose request is still open in the process that holds the ticket. */
interface Held {
  readonly kind: 'held'
  readonly ticket: string
}

type Outcome = ToolResult<unknown> | Suspension

/**
 * A wake is repeated after a crash, and cannot tell. So leave to send is journalled first, and can be used once, by
 * the process that gave it. A wake that finds its ticket gone knows that the request may have been sent.
 */
const tickets = new LRUCache<string, true>({ max: 100_000 })
const held = new Map<string, { flight: Flight; question: Question; expiry: NodeJS.Timeout }>()

/** Calls one tool of a server, and turns the server's questions into suspensions. */
export class Caller {
  constructor(
    private readonly link: Link,
    private readonly definition: Definition,
    private readonly isRepeatable: boolean,
  ) {}

  execute(input: JsonObject, context: ToolContext): Promise<Outcome> {
    return this.#send(input, context)
  }

  async resume({ state, answer }: Wake, context: ToolContext): Promise<Outcome> {
    const saved = state as unknown as Round | Held
    if (saved.kind === 'held') return this.#answerHeld(saved, answer, context)
    const [first, ...unanswered] = saved.unanswered
    if (first) {
      const responses = { ...saved.responses, [first[0]]: replyOf(first[1], answer) }
      return this.#suspend({ ...saved, unanswered, responses }, context, 0)
    }
    if (tickets.delete(saved.ticket ?? '') || this.isRepeatable) return this.#send(saved.input, context, saved)
    return this.#doubt('was being sent the answers when the work was interrupted.')
  }

  async #send(input: JsonObject, context: ToolContext, before?: Round): Promise<Outcome> {
    const flight = new Flight(this.link, context.threadId)
    const answers = before && { inputResponses: before.responses, requestState: before.requestState }
    void flight.send(this.definition, { name: this.definition.name, arguments: input, ...answers })
    return this.#follow(flight, context, input, before?.number)
  }

  async #follow(flight: Flight, context: ToolContext, input: JsonObject = {}, rounds = 0): Promise<Outcome> {
    const step = await flight.next(context)
    switch (step.kind) {
      case 'result':
        if (!step.result.isError) context.tookEffect?.()
        return resultOf(step.result, this.definition)
      case 'failure':
        return new ToolResult({ error: step.message, output: step.data, mayHaveRun: step.mayHaveRun })
      case 'round':
        return this.#beginRound(step.round, input, rounds + 1, context)
      case 'question':
        return this.#hold(flight, step.question, context)
    }
  }

  #beginRound(asked: InputRequiredResult, input: JsonObject, number: number, context: ToolContext): Outcome {
    if (number > MOST_ROUNDS) return this.#error(`still wanted more input after ${MOST_ROUNDS} rounds.`)
    const unanswered: [string, ElicitRequestParams][] = []
    for (const [key, request] of Object.entries(asked.inputRequests ?? {})) {
      if (!this.link.settings.elicitation || !isSpecType.ElicitRequest(request)) {
        return this.#error('asked for a kind of input that this client does not give.')
      }
      unanswered.push([key, request.params as ElicitRequestParams])
    }
    const { requestState } = asked
    return this.#suspend({ kind: 'round', input, number, requestState, unanswered, responses: {} }, context, POLL_MS)
  }

  /** Waits for the next answer or, with all of them in, for the ticket to be journalled. */
  #suspend(round: Round, context: ToolContext, afterMs: number): Suspension {
    const params = round.unanswered[0]?.[1]
    if (params) {
      return context.suspend({ state: round as unknown as Json, question: questionOf(this.link.identity.name, params) })
    }
    const ticket = randomUUID()
    tickets.set(ticket, true)
    return context.suspend({ state: { ...round, ticket } as unknown as Json, afterMs })
  }

  #hold(flight: Flight, question: Question, context: ToolContext): Suspension {
    const ticket = randomUUID()
    const expiry = setTimeout(() => {
      held.delete(ticket)
      flight.cancel('nobody answered its question')
    }, HOLD_MS).unref()
    held.set(ticket, { flight, question, expiry })
    return context.suspend({
      state: { kind: 'held', ticket },
      question: questionOf(this.link.identity.name, question.params),
      timeoutMs: HOLD_MS,
    })
  }

  async #answerHeld({ ticket }: Held, answer: Answer | undefined, context: ToolContext): Promise<Outcome> {
    const waiting = held.get(ticket)
    if (!waiting) return this.#doubt('asked its question on a connection that has since been lost.')
    const { flight, question, expiry } = waiting
    held.delete(ticket)
    clearTimeout(expiry)
    const isAwaited = flight.take(question)
    if (isAwaited) question.answer(replyOf(question.params, answer))
    const outcome = await this.#follow(flight, context)
    if (isAwaited || !(outcome instanceof ToolResult)) return outcome
    const { error, content, output } = outcome.parts
    const note = 'The answer was not delivered, because the server had stopped waiting for it.'
    return new ToolResult({
      ...outcome.parts,
      ...(error ? { error: `${note} ${error}` } : { content: `${note}\n${content ?? output}` }),
    })
  }

  #error(what: string): ToolResult<unknown> {
    return new ToolResult({ error: `${this.link.identity.subject} ${what}` })
  }

  #doubt(what: string): ToolResult<unknown> {
    return new ToolResult({ error: `${this.link.identity.subject} ${what} ${MAY_HAVE_RUN}`, mayHaveRun: true })
  }
}
