// Chooses between chat completions and the Responses API for each request.
import { ToolyardError } from '../../core/errors.js'
import type { Model, ModelRequest } from '../../core/model.js'
import { reasonsByDefault } from '../chat/presets.js'
import { copyError } from '../failures.js'
import type { ModelSettings } from '../settings.js'
import { hasItems } from './echo.js'

export type Respond = Model['respond']

/** How sure we are, from its settings, that a model needs the Responses API to use tools. */
export type ResponsesNeed = 'certain' | 'likely' | 'unknown'

const OWN_HOST = /(\/\/|\.)(api\.openai\.com|(openai|cognitiveservices|services\.ai)\.azure\.(com|us))$/
const POINTS_TO_RESPONSES = [
  /(v1|\s|['"`])\/responses|responses\W? ?(api|endpoint|接口)/i,
  /tools with reasoning|(tool|工具).{0,80}reasoning.effort|reasoning.effort.{0,80}(tool|工具)/i,
  /not a chat model|chatCompletion operation does not work|requested operation is unsupported/i,
]
const NO_SUCH_PATH: readonly unknown[] = [404, 405, 501]
const SUMMARY_REFUSED = /reasoning.summar/i

/** A gateway may lack the Responses API, or translate for itself, so only OpenAI's and Azure's own hosts are certain. */
export function needForResponses(origin: string, settings: ModelSettings): ResponsesNeed {
  if (!reasonsByDefault(settings)) return 'unknown'
  return OWN_HOST.test(origin) ? 'certain' : 'likely'
}

interface Clients {
  readonly id: string
  readonly need: ResponsesNeed
  /** Whether the provider is `openai` or `azure`. Its server may then have only the Responses API. */
  readonly isOpenAI: boolean
  readonly chat: Respond
  responses(summaries: boolean): Respond
}

/** Asks through chat completions until the model needs the Responses API, and remembers when it does. */
export function withResponses({ id, need, isOpenAI, chat, responses: create }: Clients): Respond {
  const responses = withoutRefusedSummaries(create)
  /** What earlier requests have shown about this server's Responses API. */
  let known: 'works' | 'missing' | 'needless' | undefined
  /** The chat completions error that pointed to the Responses API. Errors quote it until that API has answered. */
  let chatRefusal: ToolyardError | undefined

  function startsWithResponses({ tools, messages }: ModelRequest): boolean {
    if (known === 'works' || (chatRefusal && tools.length > 0)) return true
    if (known) return false
    // After a restart, the thread says which API wrote its last reply.
    const last = messages.findLast((message) => message.role === 'assistant')
    return (need === 'certain' && tools.length > 0) || (last?.model === id && hasItems(last))
  }

  /** A gateway may put the provider's refusal in its own words, or hide it. */
  function isWorthTrying(refusal: ToolyardError, { tools }: ModelRequest): boolean {
    if (lacksPath(refusal)) return isOpenAI || need !== 'unknown'
    return !known && need !== 'unknown' && tools.length > 0 && refusal.code === 'bad-request'
  }

  const askResponses: Respond = async (request, options) => {
    try {
      const reply = await responses(request, options)
      known = 'works'
      chatRefusal = undefined
      return reply
    } catch (error) {
      if (lacksPath(error)) {
        known = 'missing'
        chatRefusal = undefined
      }
      throw error
    }
  }

  const responsesFirst: Respond = (request, options) =>
    askResponses(request, options).catch(async (error: unknown) => {
      if (!isRefusal(error)) throw error
      if (!lacksPath(error)) throw chatRefusal ? copyError(error, { message: quoted(chatRefusal, error) }) : error
      return chat(request, options).catch((refusal: unknown) => {
        throw isRefusal(refusal) ? both(refusal, error, refusal) : refusal
      })
    })

  const chatFirst: Respond = async (request, options) => {
    try {
      const reply = await chat(request, options)
      if (request.tools.length > 0) known ??= 'needless'
      return reply
    } catch (refusal) {
      if (!isRefusal(refusal)) throw refusal
      const points = POINTS_TO_RESPONSES.some((words) => words.test(refusal.message))
      if (points) chatRefusal = refusal
      else if (!isWorthTrying(refusal, request)) throw refusal
      return askResponses(request, options).catch((error: unknown) => {
        if (!(error instanceof ToolyardError) || options.abortSignal.aborted) throw error
        throw both(refusal, error, points || lacksPath(refusal) ? error : refusal)
      })
    }
  }

  return (request, options) => (startsWithResponses(request) ? responsesFirst : chatFirst)(request, options)
}

/** Only a verified organisation may ask for summaries. They are our own addition, so they must not fail a request. */
function withoutRefusedSummaries(create: Clients['responses']): Respond {
  let detailed: Respond | undefined
  let plain: Respond | undefined
  return async (request, options) => {
    if (plain) return plain(request, options)
    detailed ??= create(true)
    try {
      return await detailed(request, options)
    } catch (error) {
      if (!isRefusal(error) || !SUMMARY_REFUSED.test(error.message)) throw error
      plain ??= create(false)
      return plain(request, options).catch((again: unknown) => {
        throw isRefusal(again) ? copyError(again, { extraRequests: 1 }) : again
      })
    }
  }
}

/** Joins the messages of both errors. `decisive` gives the code, which decides on retries and recovery. */
function both(chat: ToolyardError, responses: ToolyardError, decisive: ToolyardError): ToolyardError {
  return copyError(decisive, { message: quoted(chat, responses), extraRequests: responses.extraRequests + 1 })
}

function quoted(chat: ToolyardError, responses: ToolyardError): string {
  return `${chat.message} The Responses API was tried too: ${responses.message}`
}

/** An item of the history that the provider cannot find is a 404 too. */
function lacksPath(error: unknown): boolean {
  return isRefusal(error) && NO_SUCH_PATH.includes(error.providerStatus) && !/item with id/i.test(error.message)
}

function isRefusal(error: unknown): error is ToolyardError {
  return error instanceof ToolyardError && error.providerStatus !== undefined
}
