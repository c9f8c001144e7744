import { Client, type JSONRPCMessage, SdkHttpError } from '@modelcontextprotocol/client'
import { messageOf } from '../core/errors.js'
import { ownManifest } from '../support/package.js'
import { ElicitationRouter } from './elicitation-router.js'
import { HttpTransport, SseTransport } from './http.js'
import { skipToolValidation } from './listing.js'
import { isStdio, type McpServer, type Settings } from './options.js'
import { listRoots } from './roots.js'
import { StdioTransport } from './stdio.js'
import { TASKS_EXTENSION, wrapStartedTask } from './task-messages.js'

const { name, version } = ownManifest()

/** One session with a server. It is never reopened: a new one takes its place. */
export class Connection {
  readonly client: Client
  readonly router: ElicitationRouter
  /** Grows whenever the server's tools may have changed. */
  changes = 0
  isUsable = true
  readonly #transport: StdioTransport | HttpTransport | SseTransport
  #users = 0
  #subscriptionEnded = false
  #closing?: Promise<void>

  constructor(
    server: McpServer,
    private readonly settings: Settings,
    mode: 'auto' | 'legacy',
    private readonly onClosed: () => void,
  ) {
    const changed = (): void => void this.changes++
    this.#transport = isStdio(server)
      ? new StdioTransport(server)
      : new (server.type === 'sse' ? SseTransport : HttpTransport)(server)
    this.#transport.onmessage = (message: JSONRPCMessage) => {
      skipToolValidation(message)
      wrapStartedTask(message)
    }
    this.router = new ElicitationRouter(this.#transport instanceof HttpTransport)
    this.client = new Client(
      { name, version },
      {
        capabilities: {
          ...(settings.elicitation && { elicitation: { form: {}, url: {} } }),
          ...(settings.roots && { roots: {} }),
          extensions: { [TASKS_EXTENSION]: {} },
        },
        // Some old servers never answer an unknown method, so the version probe has a shorter timeout of its own.
        versionNegotiation: { mode, probe: isStdio(server) ? { timeoutMs: settings.connectTimeoutMs / 3 } : {} },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: changed } },
      },
    )
    this.client.onclose = () => this.retire()
    if (settings.roots) this.client.setRequestHandler('roots/list', () => listRoots(settings))
    if (settings.elicitation) {
      this.client.setRequestHandler('elicitation/create', ({ params }, { mcpReq }) =>
        this.router.route(params, mcpReq.signal),
      )
    }
  }

  /** Whether the server's process has ended. */
  get hasExited(): boolean {
    return this.#transport instanceof StdioTransport && this.#transport.exitReason !== undefined
  }

  async open(): Promise<void> {
    const limitMs = this.settings.connectTimeoutMs
    let timer: NodeJS.Timeout | undefined
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`it did not answer within ${limitMs} ms`)), limitMs)
    })
    await Promise.race([this.client.connect(this.#transport, { timeout: limitMs }), late]).finally(() =>
      clearTimeout(timer),
    )
    this.#watch(this.client.autoOpenedSubscription)
  }

  /** From revision 2026-07-28, changes are sent only on a subscription, which ends when the server restarts. */
  async resubscribe(): Promise<void> {
    if (!this.#subscriptionEnded) return
    const listening = this.client.listen({ toolsListChanged: true }, { timeout: this.settings.connectTimeoutMs })
    this.#watch(await listening.catch(() => undefined))
    // Without a subscription, changes would be missed. So invalidate the cached list; the next use subscribes again.
    if (this.#subscriptionEnded) this.changes++
  }

  #watch(subscription: Client['autoOpenedSubscription']): void {
    if (!subscription) return
    this.#subscriptionEnded = false
    void subscription.closed.then(() => {
      this.#subscriptionEnded = true
      this.changes++
    })
  }

  async use<Value>(work: (connection: Connection) => Promise<Value>): Promise<Value> {
    this.#users++
    try {
      return await work(this)
    } finally {
      this.#users--
      if (!this.isUsable) this.retire()
    }
  }

  /** Stops new requests on this connection, and closes it when its open requests have ended. */
  retire(): void {
    this.isUsable = false
    if (this.#users === 0) void this.close()
  }

  close(): Promise<void> {
    this.isUsable = false
    // Deferred, because a transport may report at once that it has closed, which leads here again.
    this.#closing ??= Promise.resolve()
      .then(() => this.#transport.close())
      .then(this.onClosed, this.onClosed)
    return this.#closing
  }

  hasExpired(error: unknown): boolean {
    return !(this.#transport instanceof StdioTransport) && this.#transport.hasExpired(error)
  }

  /** The most specific reason for a failure. It may hold secrets. */
  explain(error: unknown): string {
    const exitReason = this.#transport instanceof StdioTransport && this.#transport.exitReason
    if (exitReason) return exitReason
    if (error instanceof SdkHttpError) return `HTTP ${error.status}: ${error.message}`
    let root = error
    while (root instanceof Error && root.cause instanceof Error) root = root.cause
    return messageOf(root instanceof AggregateError ? root.errors[0] : root)
  }
}
