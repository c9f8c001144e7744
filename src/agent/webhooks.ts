import type { Awaitable } from '../core/context.js'
import { ToolyardError } from '../core/errors.js'
import type { Page } from '../core/store/journal.js'
import type { DeliveryQuery } from '../core/store/outbox.js'
import {
  type Delivery,
  type Subscription,
  WEBHOOK_TYPES,
  type WebhookEvent,
  type WebhookType,
} from '../core/webhooks.js'
import { type Hook, Sender, type SenderOptions } from '../runtime/webhooks/sender.js'
import { digest } from '../support/digest.js'
import { checkOptions, is } from '../support/options.js'
import { ENDPOINT_RULES, type Endpoint, postSigned } from '../support/signed-post.js'

interface FunctionHook {
  /** A throw is a failed delivery. `id` is the same at every try. */
  send(event: WebhookEvent, context: { readonly id: string; readonly abortSignal: AbortSignal }): Awaitable<unknown>
}

export type Webhook = (Endpoint | FunctionHook) & {
  /** What its deliveries are stored under. By default a hash of the URL, or the function's place among the functions. */
  readonly name?: string
  /** By default, all. */
  readonly types?: readonly WebhookType[]
}

export interface Webhooks {
  /** This agent's deliveries whose last try failed, newest first. */
  failed(query?: Omit<DeliveryQuery, 'agent'>): Promise<Page<Delivery>>
  /** Sends a failed delivery again, with the same id and another day of retries. False if there is no such delivery. */
  resend(id: string): Promise<boolean>
}

const POLL_MS = 500
const COMMON_RULES = { name: is.id, types: is.listOf(is.oneOf(...WEBHOOK_TYPES)) }

/** @internal Checks the `webhooks` option. */
export function readHooks(webhooks: readonly Webhook[]): (Hook & Pick<Subscription, 'types'>)[] {
  const names = new Set<string>()
  let functions = 0
  return webhooks.map((given, index) => {
    const prefix = `webhooks[${index}].`
    let hook: Hook
    if ('send' in given) {
      checkOptions({ ...given, send: given.send ?? null }, { ...COMMON_RULES, send: is.function }, { prefix })
      hook = { name: given.name ?? `function-${++functions}`, send: (event, context) => given.send(event, context) }
    } else {
      const required = { url: given.url ?? null, secret: given.secret ?? null }
      checkOptions({ ...given, ...required }, { ...COMMON_RULES, ...ENDPOINT_RULES, send: is.function }, { prefix })
      hook = {
        // An address may hold a token, so it is never stored.
        name: given.name ?? `url-${digest(given.url).slice(0, 12)}`,
        send: (payload, { id, abortSignal: signal }) => postSigned('receiver', given, { id, payload, signal }),
      }
    }
    if (names.has(hook.name))
      throw new ToolyardError(
        'invalid-option',
        `${prefix}name: another hook has this name or URL. Give each its own name.`,
      )
    names.add(hook.name)
    return { ...hook, types: given.types ?? WEBHOOK_TYPES }
  })
}

/** @internal An agent's hooks in this process. Only a worker sends unasked. */
export class AgentWebhooks implements Webhooks {
  readonly subscriptions: readonly Subscription[]
  readonly #options: SenderOptions
  readonly #senders: readonly Sender[]
  readonly #isWorker: boolean
  readonly #timer: NodeJS.Timeout | undefined

  constructor(webhooks: readonly Webhook[], isWorker: boolean, options: SenderOptions) {
    const hooks = readHooks(webhooks)
    this.subscriptions = hooks.map(({ name, types }) => ({ hook: name, types: [...types] }))
    this.#options = options
    this.#senders = hooks.map((hook) => new Sender(hook, options))
    this.#isWorker = isWorker
    if (isWorker && hooks.length > 0) this.#timer = setInterval(() => this.wake(), POLL_MS).unref()
  }

  wake(): void {
    if (this.#isWorker) for (const sender of this.#senders) sender.wake()
  }

  async sendDue(): Promise<void> {
    for (const sender of this.#senders) sender.wake()
    await Promise.all(this.#senders.map((sender) => sender.flush()))
  }

  async failed(query: Omit<DeliveryQuery, 'agent'> = {}): Promise<Page<Delivery>> {
    checkOptions(query, { hook: is.id, limit: is.positive, cursor: is.text })
    const { outbox, agent } = this.#options
    return outbox.failed({ ...query, agent })
  }

  async resend(id: string): Promise<boolean> {
    const { outbox, clock } = this.#options
    const isFound = is.id.test(id) && (await outbox.resend(id, clock.now()))
    this.wake()
    return isFound
  }

  async close(drainMs: number): Promise<void> {
    clearInterval(this.#timer)
    await Promise.all(this.#senders.map((sender) => sender.close(drainMs)))
  }
}
