import type { Receipt } from '../core/accept.js'
import type { PublicEvent } from '../core/events/public.js'
import type { RunResult } from '../core/result.js'
import type { Page, PageQuery } from '../core/store/journal.js'
import { unlessAborted } from '../support/abort.js'
import { type FollowOptions, followEvents } from './events.js'
import { api, type Connection, randomId, request } from './http.js'
import { type ClientTools, type RunCall, watchPendingCalls } from './tools.js'
import type { Content, SendOptions, Session, SessionDetail, SessionMessage } from './types.js'

export interface Sessions {
  create(opening?: { readonly roleId?: string; readonly agent?: string; readonly title?: string }): Promise<Session>
  list(query?: PageQuery): Promise<Page<Session>>
  get(sessionCode: string): Promise<SessionDetail>
  rename(sessionCode: string, title: string): Promise<Session>
  end(sessionCode: string): Promise<Session>
  delete(sessionCode: string): Promise<void>
  /** Stops the run under way. */
  cancel(sessionCode: string): Promise<Receipt>
  messages(sessionCode: string, query?: PageQuery): Promise<Page<SessionMessage>>
  /** Resolves once the message is stored. Read the answer with `events`. */
  send(sessionCode: string, content: Content, options?: SendOptions): Promise<{ readonly runId: string }>
  /** Sends a message and runs this client's tools, until the run ends or waits on something else. */
  generate(sessionCode: string, content: Content, options?: SendOptions): Promise<RunResult>
  /** The session's events, reconnecting as needed. This client's tools run for as long as it is read. */
  events(sessionCode: string, options?: FollowOptions): AsyncIterable<PublicEvent>
}

export function sessionsOf(connection: Connection, tools: ClientTools, runCall: RunCall): Sessions {
  const declared = Object.entries(tools).flatMap(([name, { description, inputSchema }]) =>
    inputSchema ? { name, description, inputSchema } : [],
  )
  const get: Sessions['get'] = (code) => request(connection, 'GET', api`sessions/${code}`)

  function post<Reply>(
    code: string,
    content: Content,
    { id = randomId(), signal, ...options }: SendOptions,
    wait?: true,
  ): Promise<Reply> {
    const body = { content, tools: declared.length > 0 ? declared : undefined, ...options }
    const headers = { 'idempotency-key': id }
    return request(connection, 'POST', api`sessions/${code}/messages`, {
      body,
      headers,
      query: { wait },
      signal,
      repeatable: true,
    })
  }

  return {
    create: (body = {}) => request(connection, 'POST', api`sessions`, { body }),
    list: (query) => request(connection, 'GET', api`sessions`, { query }),
    get,
    rename: (code, title) => request(connection, 'PATCH', api`sessions/${code}`, { body: { title } }),
    end: (code) => request(connection, 'PUT', api`sessions/${code}/end`, { repeatable: true }),
    delete: (code) => request(connection, 'DELETE', api`sessions/${code}`),
    cancel: (code) => request(connection, 'POST', api`sessions/${code}/cancel`),
    messages: (code, query) => request(connection, 'GET', api`sessions/${code}/messages`, { query }),
    send: (code, content, options = {}) => post(code, content, options),
    async generate(code, content, { id = randomId(), ...options } = {}) {
      for (let lost = ''; ; ) {
        const run = await post<RunResult>(code, content, { ...options, id }, true)
        const ours = run.pending.filter(({ name, waitingFor }) => waitingFor === 'result' && Object.hasOwn(tools, name))
        const answered = await unlessAborted(Promise.all(ours.map((call) => runCall(code, call))), options.signal)
        if (answered.includes(true)) continue
        // A call that could not be claimed may have been answered meanwhile, so the run is asked for once more.
        const ids = ours.map((call) => call.id).join()
        if (!ids || ids === lost) return run
        lost = ids
      }
    },
    async *events(code, options = {}) {
      const watcher = watchPendingCalls(code, tools, runCall, get)
      const onConnection = (connected: boolean): void => {
        if (connected) watcher.refresh()
        options.onConnection?.(connected)
      }
      try {
        for await (const event of followEvents(connection, api`sessions/${code}/events`, {
          ...options,
          onConnection,
        })) {
          if (event.type === 'call.suspended' && event.question) watcher.refresh()
          yield event
        }
      } finally {
        watcher.stop()
      }
    },
  }
}
