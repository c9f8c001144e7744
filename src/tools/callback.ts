import { ToolyardError } from '../core/errors.js'
import type { Tool } from '../core/tool.js'
import { digestOf } from '../support/digest.js'
import { checkOptions, type Rule, type Rules } from '../support/options.js'

export interface CallbackOptions {
  readonly url: string
  /** `whsec_` and then the key in base64, as Standard Webhooks has it. */
  readonly secret: string
}

const SECRET = /^(whsec_)?(?:[A-Za-z\d+/]{4}){8,}(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/

const URL_RULE: Rule = {
  expected: 'an http:// or https:// URL with no user name or password',
  test(value) {
    if (typeof value !== 'string' || !URL.canParse(value)) return false
    const { protocol, username, password } = new URL(value)
    return /^https?:$/.test(protocol) && !username && !password
  },
}

export const CALLBACK_RULES: Rules<CallbackOptions> = {
  url: URL_RULE,
  secret: {
    expected: "'whsec_' and then 24 or more bytes in base64, as from `openssl rand -base64 32`",
    test: (value) => typeof value === 'string' && SECRET.test(value.trim()),
  },
}

/** Each call that is handed to the client is also POSTed to `url`, signed, until it gets a 2xx or the call ends. */
export function withCallback<Wrapped extends Tool>(tool: Wrapped, options: CallbackOptions): Wrapped {
  const { url = null, secret = null } = options ?? {}
  checkOptions({ ...options, url, secret }, CALLBACK_RULES, { prefix: 'withCallback.' })
  if (tool.execute && !tool.eitherSide) {
    const message = 'withCallback needs a tool that can go to the client: leave out execute, or set eitherSide.'
    throw new ToolyardError('invalid-option', message)
  }
  return { ...tool, connectionHash: digestOf(tool.connectionHash, url, secret), announce: postingTo(options) }
}

/** @internal */
export function postingTo({ url, secret }: CallbackOptions): NonNullable<Tool['announce']> {
  return async ({ id, name, input, token, deadline }, { threadId, runId, abortSignal }) => {
    const { Webhook } = await import('standardwebhooks')
    const toolCall = { id, name, args: input }
    const body = JSON.stringify({ type: 'call.pending', toolCall, threadId, runId, deadline, token })
    const now = new Date()
    const response = await fetch(url, {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        // A call has one callback, so the receiver can drop repeats by this id.
        'webhook-id': id,
        'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
        'webhook-signature': new Webhook(secret.trim()).sign(id, now, body),
      },
      body,
      // Following a redirect would send the token to an address that the developer never named.
      redirect: 'manual',
      signal: abortSignal,
    }).catch((error: Error) => {
      throw error.cause ?? error
    })
    await response.body?.cancel()
    if (!response.ok) throw new ToolyardError('unavailable', `The callback answered with status ${response.status}.`)
  }
}
