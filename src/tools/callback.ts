import { ToolyardError } from '../core/errors.js'
import type { Tool } from '../core/tool.js'
import { digestOf } from '../support/digest.js'
import { checkOptions } from '../support/options.js'
import { ENDPOINT_RULES, type Endpoint, postSigned } from '../support/signed-post.js'

export interface CallbackOptions extends Endpoint {}

/** Each call that is handed to the client is also POSTed to `url`, signed, until it gets a 2xx or the call ends. */
export function withCallback<Wrapped extends Tool>(tool: Wrapped, options: CallbackOptions): Wrapped {
  const { url = null, secret = null } = options ?? {}
  checkOptions({ ...options, url, secret }, ENDPOINT_RULES, { prefix: 'withCallback.' })
  if (tool.execute && !tool.eitherSide) {
    const message = 'withCallback needs a tool that can go to the client: leave out execute, or set eitherSide.'
    throw new ToolyardError('invalid-option', message)
  }
  return { ...tool, connectionHash: digestOf(tool.connectionHash, url, secret), announce: postingTo(options) }
}

/** @internal */
export function postingTo({ url, secret }: CallbackOptions): NonNullable<Tool['announce']> {
  return ({ id, name, input, token, deadline }, { threadId, runId, abortSignal }) => {
    const payload = { type: 'call.pending', toolCall: { id, name, args: input }, threadId, runId, deadline, token }
    return postSigned('callback', { url, secret }, { id, payload, signal: abortSignal })
  }
}
