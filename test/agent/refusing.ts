import { filesOf } from '../../src/core/messages.js'
import { type ModelRequest, ToolyardError } from '../../src/index.js'
import { type ScriptedReply, scriptedModel } from '../../src/testing/index.js'

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=='

export const picture = (name: string) => ({ type: 'file', mediaType: 'image/png', name, data: PNG }) as const
export const filesIn = ({ messages }: ModelRequest) => messages.flatMap(filesOf).map(({ name }) => name)
export const isSummary = ({ instructions }: ModelRequest) => instructions?.includes('You write the notes') === true

/** All that the request's messages say, as one line. */
export const said = ({ messages }: ModelRequest) =>
  JSON.stringify(messages.map((message) => [message.content, 'calls' in message && message.calls]))

interface Options {
  status?: number
  words?: string
  answer?: (request: ModelRequest) => ScriptedReply
}

/** A model that refuses some requests, by default in words that say nothing of the cause. */
export function refusing(refuses: (request: ModelRequest) => boolean, options: Options = {}) {
  const { status = 400, words = '请求有误', answer = () => 'ok' } = options
  const code = status === 500 ? 'unavailable' : 'bad-request'
  return scriptedModel((request) => {
    if (refuses(request)) return new ToolyardError(code, words, { providerStatus: status, retryable: status === 500 })
    return isSummary(request) ? 'NOTES' : answer(request)
  })
}
