import { z } from 'zod'
import type { AgentEvent } from '../../core/events/index.js'
import type { Journal } from '../../core/store/journal.js'
import { followStored } from '../../runtime/following/follow.js'
import { pageWithContent } from '../../support/content.js'
import { identify } from '../auth/identify.js'
import { whileAllowed } from '../auth/recheck.js'
import type { Caller } from '../config.js'
import { ownSession, prepareMessage, servedFor } from '../conversation.js'
import { route } from '../http/route.js'
import {
  AnyObject,
  ClientTools,
  FileInput,
  Flag,
  Id,
  MOST_PARTS,
  Outcome,
  PageQuery,
  pageOf,
  RunResult,
  Time,
  wholeNumber,
} from '../http/schemas.js'
import { splicedJson } from '../http/spliced.js'
import type { Frame } from '../http/sse.js'
import { readMessages } from '../message-view.js'
import { eventFor } from '../redact.js'
import { startRun, streamTo } from '../runs.js'
import { readableSession } from '../thread-access.js'

const EVENTS_PER_PAGE = 1000
const Seq = wholeNumber(0)

const NewMessage = z
  .strictObject({
    content: z.union([
      z.string(),
      z.array(z.union([z.object({ type: z.literal('text'), text: z.string() }), FileInput])).max(MOST_PARTS),
    ]),
    tools: ClientTools.optional().describe('Tools that the client runs, for the run that takes this message'),
    onBusy: z.enum(['steer', 'queue', 'interrupt', 'reject']).optional(),
    metadata: AnyObject.optional(),
    config: AnyObject.optional().describe("The service layer of the tools' configuration. Admins only"),
  })
  .meta({ id: 'NewMessage' })

const Message = z
  .object({
    seq: z.number(),
    at: Time,
    runId: z.string(),
    role: z.enum(['user', 'assistant', 'system', 'tool']),
    content: z.string(),
    files: z.array(FileInput).optional(),
    calls: z.array(z.object({ id: z.string(), name: z.string(), input: z.unknown() })).optional(),
    callId: z.string().optional(),
    outcome: Outcome.optional(),
    stopped: z.literal(true).optional().describe('The run was stopped while the model wrote this'),
  })
  .meta({ id: 'Message' })

const Event = z.looseObject({ type: z.string(), runId: z.string(), seq: z.number(), at: Time }).meta({ id: 'Event' })

async function* framesOf(journal: Journal, caller: Caller, events: AsyncIterable<AgentEvent>): AsyncGenerator<Frame> {
  for await (const event of events) {
    const id = 'seq' in event ? event.seq : undefined
    yield event.stored
      ? { id, pieces: splicedJson(journal, (fill) => eventFor(caller, fill(event))) }
      : { id, data: eventFor(caller, event) }
  }
}

export const messageRoutes = [
  route({
    method: 'post',
    path: '/api/sessions/{sessionCode}/messages',
    summary: 'Send a message. With wait, the answer is its result; with stream, its events',
    access: 'user',
    query: z.object({ wait: Flag.optional(), stream: Flag.optional() }),
    headers: z.object({ 'idempotency-key': Id.optional() }),
    body: NewMessage,
    replies: [
      [202, z.object({ runId: z.string() })],
      [200, RunResult],
      [200, 'text/event-stream'],
    ],
    refusals: [409],
    async handle({ services, caller, params, query, body: { content, tools, ...options }, context }) {
      const session = await ownSession(services, caller, params.sessionCode)
      const id = context.req.header('idempotency-key')
      const incoming = await prepareMessage(services, caller, session, {
        ...options,
        id,
        input: { role: 'user', content },
        clientTools: tools,
      })
      const { runtime } = servedFor(services, session.agent)
      if (query.stream)
        return streamTo(services, caller, async () => {
          const { storedEvents } = await startRun(services, caller, runtime, incoming, 'events')
          return () => framesOf(runtime.deps.journal, caller, storedEvents)
        })
      const { runId, result } = await startRun(services, caller, runtime, incoming, query.wait ? 'result' : 'nothing')
      return query.wait ? result.then((whole) => Response.json(whole)) : { runId }
    },
  }),
  route({
    method: 'get',
    path: '/api/sessions/{sessionCode}/messages',
    summary: "List a session's messages, oldest first",
    access: 'user',
    query: PageQuery.extend({ cursor: Seq.optional() }),
    replies: [[200, pageOf(Message)]],
    async handle({ services, caller, params, query }) {
      const { id } = await readableSession(services, caller, params.sessionCode)
      return readMessages(services.backend.store.journal, id, query.cursor ?? 0, query.limit ?? 200)
    },
  }),
  route({
    method: 'get',
    path: '/api/sessions/{sessionCode}/events',
    summary: "Follow a session's events, from the start or from Last-Event-ID",
    access: 'user',
    query: z.object({ after: Seq.optional() }),
    headers: z.object({
      'last-event-id': z
        .string()
        .regex(/^\d{0,15}$/, 'must be the id of an event')
        .optional(),
    }),
    replies: [[200, 'text/event-stream']],
    async handle({ services, caller, params, query, context }) {
      const { id, agent } = await readableSession(services, caller, params.sessionCode)
      const after = Number(context.req.header('last-event-id') || (query.after ?? 0))
      const { runtime } = servedFor(services, agent)
      const follow = (signal: AbortSignal) => followStored(runtime.deps, id, { after, live: true, signal })
      const check = async () => readableSession(services, await identify(services, context), id)
      return streamTo(
        services,
        caller,
        async () => (signal) => framesOf(runtime.deps.journal, caller, whileAllowed(check, signal, follow)),
      )
    },
  }),
  route({
    method: 'get',
    path: '/api/sessions/{sessionCode}/journal',
    summary: "List a session's stored events, oldest first",
    access: 'user',
    query: PageQuery.extend({ cursor: Seq.optional() }),
    replies: [[200, pageOf(Event)]],
    async handle({ services, caller, params, query: { cursor = 0, limit = EVENTS_PER_PAGE } }) {
      const { id } = await readableSession(services, caller, params.sessionCode)
      const { journal } = services.backend.store
      const events = await journal.read(id, cursor, limit + 1)
      const page = await pageWithContent(journal, events.slice(0, limit), (event, fill) =>
        eventFor(caller, fill(event)),
      )
      return {
        items: page,
        nextCursor: events.length > page.length ? String(cursor + page.length) : undefined,
      }
    },
  }),
]
