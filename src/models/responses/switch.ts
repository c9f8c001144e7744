// When a model that is set up for chat completions is asked through the Responses API.
import { ToolyardError } from '../../core/errors.js'
import type { Model, ModelRequest } from '../../core/model.js'
import type { ModelSettings } from '../settings.js'

export type Respond = Model['respond']

const OWN_HOST = /(\/\/|\.)(api\.openai\.com|(openai|cognitiveservices|services\.ai)\.azure\.(com|us))$/
/** GPT-5.6 and later. Azure writes GPT-3.5 as `gpt-35`. */
const REASONS_BY_DEFAULT = /^gpt-(5\.([6-9]|\d\d)|[6-9]|[12]\d)(?!\d)/i
const POINTS_TO_RESPONSES =
  /v1\/responses|(use|in|via|to) \W?\/responses|responses\W? (api|endpoint|接口)|tools with reasoning|not a chat model|chatCompletion operation does not work/i
const NO_SUCH_PATH: readonly unknown[] = [404, 405, 501]
const SUMMARY_REFUSED = /reasoning.summar/i
const ECHO_REFUSED = /encrypted.content|required .{0,20}item|item with id/i

/** A gateway may lack the Responses API, or translate for itself, so only OpenAI's and Azure's own hosts count. */
export function isKnownToNeedResponses(origin: string, { name, providerOptions }: ModelSettings): boolean {
  return OWN_HOST.test(origin) && REASONS_BY_DEFAULT.test(name) && providerOptions?.reasoning_effort !== 'none'
}

/** Asks through `chat` until the model needs the Responses API, and remembers when it does. */
export function withResponses(
  chat: Respond,
  create: (summaries: boolean) => Respond,
  neededForTools: boolean,
): Respond {
  const responses = withoutRefusedExtras(create)
  let expected = neededForTools
  let switched = false

  return async (request, options) => {
    let chatRefusal: ToolyardError | undefined
    if (!switched && !(expected && request.tools.length > 0)) {
      try {
        return await chat(request, options)
      } catch (error) {
        if (!isRefusal(error) || !POINTS_TO_RESPONSES.test(error.message)) throw error
        chatRefusal = error
      }
    }
    try {
      const reply = await responses(request, options)
      switched = true
      return reply
    } catch (error) {
      if (!isRefusal(error) || !NO_SUCH_PATH.includes(error.providerStatus)) throw error
      switched = false
      expected = false
      if (!chatRefusal) return chat(request, options)
      const message = `${chatRefusal.message} The Responses API was tried too: ${error.message}`
      throw new ToolyardError('bad-request', message, { providerStatus: error.providerStatus })
    }
  }
}

/** Summaries and earlier reasoning are our own additions, so a request must not fail because of them. */
function withoutRefusedExtras(create: (summaries: boolean) => Respond): Respond {
  let detailed: Respond | undefined
  let plain: Respond | undefined

  // Only a verified organisation may ask for summaries.
  const ask: Respond = async (request, options) => {
    if (plain) return plain(request, options)
    detailed ??= create(true)
    try {
      return await detailed(request, options)
    } catch (error) {
      if (!isRefusal(error) || !SUMMARY_REFUSED.test(error.message)) throw error
      plain ??= create(false)
      return plain(request, options)
    }
  }

  // Reasoning that was encrypted for another organisation or Azure resource cannot be read.
  const unreadable = new WeakSet<object>()
  const readable = (request: ModelRequest): ModelRequest => {
    if (!request.messages.some((message) => unreadable.has(message))) return request
    const messages = request.messages.map((each) => (unreadable.has(each) ? { ...each, echo: undefined } : each))
    return { ...request, messages }
  }

  return async (request, options) => {
    try {
      return await ask(readable(request), options)
    } catch (error) {
      if (!isRefusal(error) || !ECHO_REFUSED.test(error.message)) throw error
      const echoed = request.messages.filter((each) => each.role === 'assistant' && each.echo && !unreadable.has(each))
      if (echoed.length === 0) throw error
      for (const message of echoed) unreadable.add(message)
      return ask(readable(request), options)
    }
  }
}

function isRefusal(error: unknown): error is ToolyardError {
  return error instanceof ToolyardError && error.providerStatus !== undefined
}
