import { ToolyardError } from '../core/errors.js'
import { type Authorizer, authorizationFailure } from '../oauth/authorizer.js'
import { Connection } from './connection.js'
import { mayNeedSse } from './http.js'
import { type Identity, identityOf } from './identity.js'
import { isStdio, type McpServer, type Settings } from './options.js'

const LONGEST_REASON = 2000

/** Connects to one server on first use, and reconnects whenever the connection is lost. */
export class Connector {
  readonly identity: Identity
  readonly authorizer: Authorizer | undefined
  readonly #connections = new Set<Connection>()
  #current?: Connection
  #opening?: Promise<Connection>

  constructor(
    private readonly server: McpServer,
    readonly settings: Settings,
  ) {
    this.identity = identityOf(server, settings.name)
    this.authorizer = isStdio(server) ? undefined : server.authorizer
  }

  /** A server does not run a request whose session has expired, so `work` is retried once in a new session. */
  async use<Value>(
    work: (connection: Connection) => Promise<Value>,
    explain: (error: unknown, connection: Connection) => ToolyardError,
    mayRenew = true,
  ): Promise<Value> {
    const connection = this.#current?.isUsable ? this.#current : await this.#connect()
    try {
      return await connection.use(work)
    } catch (error) {
      const hasExpired = connection.hasExpired(error)
      if (hasExpired) connection.retire()
      if (hasExpired && mayRenew) return this.use(work, explain, false)
      throw authorizationFailure(error) ?? explain(error, connection)
    }
  }

  /**
   * The error has no `cause`, which could hold a secret. Redacting comes before truncating, which could split a secret.
   */
  failure(what: string, reason: string, advice = ''): ToolyardError {
    const safe = this.identity.redact(reason).slice(0, LONGEST_REASON).replace(/\.$/, '')
    return new ToolyardError('toolset-failed', `${this.identity.subject} ${what}: ${safe}. ${advice}`.trim())
  }

  retire(): void {
    for (const connection of this.#connections) connection.retire()
  }

  async close(): Promise<void> {
    this.#opening = undefined
    await Promise.all([...this.#connections].map((connection) => connection.close()))
  }

  #connect(): Promise<Connection> {
    if (this.#opening) return this.#opening
    const opening = this.#open(this.server, isSse(this.server) ? 'legacy' : 'auto').finally(() => {
      if (this.#opening === opening) this.#opening = undefined
    })
    this.#opening = opening
    return opening
  }

  async #open(server: McpServer, mode: 'auto' | 'legacy'): Promise<Connection> {
    const connection: Connection = new Connection(server, this.settings, mode, () =>
      this.#connections.delete(connection),
    )
    this.#connections.add(connection)
    try {
      await connection.open()
      this.#current = connection
      return connection
    } catch (error) {
      // Some old servers exit when they are asked which revisions they speak.
      const mayBeOld = mode === 'auto' && connection.hasExited && connection.isUsable
      const mayBeSse = !isStdio(server) && !isSse(server) && mayNeedSse(error)
      const failure = this.failure('could not be started or reached', connection.explain(error))
      void connection.close()
      if (mayBeOld) return this.#open(server, 'legacy')
      if (mayBeSse)
        return this.#open({ ...server, type: 'sse' }, 'legacy').catch((second) =>
          Promise.reject(authorizationFailure(second) ?? failure),
        )
      throw authorizationFailure(error) ?? failure
    }
  }
}

function isSse(server: McpServer): boolean {
  return !isStdio(server) && server.type === 'sse'
}
