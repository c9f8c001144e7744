// A POST that is signed as Standard Webhooks has it. Webhooks and the callbacks of calls are both sent with it.
import { ToolyardError } from '../core/errors.js'
import type { Rule, Rules } from './options.js'

export interface Endpoint {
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

export const ENDPOINT_RULES: Rules<Endpoint> = {
  url: URL_RULE,
  secret: {
    expected: "'whsec_' and then 24 or more bytes in base64, as from `openssl rand -base64 32`",
    test: (value) => typeof value === 'string' && SECRET.test(value.trim()),
  },
}

interface Message {
  /** The same at every try, so that the receiver can drop repeats. */
  readonly id: string
  readonly payload: object
  readonly signal: AbortSignal
}

/** The receiver answered, but not with a 2xx. */
export class Refusal extends ToolyardError {
  readonly status: number

  constructor(what: string, { status, headers }: Response) {
    const after = headers.get('retry-after') ?? ''
    const waitMs = /^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now()
    super('unavailable', `The ${what} answered with status ${status}.`, {
      retryAfterMs: waitMs > 0 ? waitMs : undefined,
    })
    this.status = status
  }
}

export async function postSigned(
  what: string,
  { url, secret }: Endpoint,
  { id, payload, signal }: Message,
): Promise<void> {
  const { Webhook } = await import('standardwebhooks')
  const body = JSON.stringify(payload)
  const now = new Date()
  const response = await fetch(url, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
      'webhook-signature': new Webhook(secret.trim()).sign(id, now, body),
    },
    body,
    // Following a redirect would send the body to an address that the developer never named.
    redirect: 'manual',
    signal,
  }).catch((error: Error) => {
    throw error.cause ?? error
  })
  await response.body?.cancel()
  if (!response.ok) throw new Refusal(what, response)
}
