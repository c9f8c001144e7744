import { ToolyardError } from '../../core/errors.js'
import type { Model, ModelReply, ModelRequest, RespondOptions } from '../../core/model.js'
import { proxiesInEnvironment, sharedDispatcher } from '../dispatcher.js'
import { Exchange } from '../exchange.js'
import { publicError } from '../public-error.js'
import type { ModelSettings } from '../settings.js'
import { timeLimitsOf } from '../time-limits.js'
import { endpointOf } from './endpoint.js'
import { type Preset, presetForModel } from './presets.js'
import { ReplyBuilder } from './reply.js'
import { RequestWriter } from './request.js'
import { ResponseReader } from './response.js'

/** A model behind the chat-completions protocol. */
export function chatModel(provider: string, preset: Preset, settings: ModelSettings): Model {
  const id = `${provider}:${settings.name}`
  const { origin, path, headers, secrets } = endpointOf(preset, settings)
  const isOwn = (model = ''): boolean => (preset.anyServer ? model === id : model.startsWith(`${provider}:`))
  const writer = new RequestWriter(presetForModel(preset, settings.name), settings, isOwn)
  const limits = timeLimitsOf(settings)
  const proxies = proxiesInEnvironment()

  async function respond(request: ModelRequest, { abortSignal, onDelta }: RespondOptions): Promise<ModelReply> {
    try {
      const dispatcher = await sharedDispatcher(proxies)
      abortSignal.throwIfAborted()
      const { body, names } = writer.write(request)
      const exchange = new Exchange(new ResponseReader(new ReplyBuilder(names, onDelta)), limits, abortSignal)
      // undici's own limits would cut a slow model at 300 s. The exchange keeps ours.
      dispatcher.dispatch({ origin, path, method: 'POST', headers, body, headersTimeout: 0, bodyTimeout: 0 }, exchange)
      return await exchange.result
    } catch (error) {
      const ours = error instanceof ToolyardError && error !== abortSignal.reason
      throw ours ? publicError(error, `${id} at ${origin}`, secrets) : error
    }
  }

  return { id, maxRetries: settings.maxRetries, respond }
}
