import { z } from 'zod'
import { LIMITS } from '../../core/limits.js'
import { type RecordedRequest, readRequests } from '../../runtime/loading/requests.js'
import { roomAfter } from '../../support/content.js'
import { route } from '../http/route.js'
import { AnyObject, PageQuery, pageOf, Time, wholeNumber } from '../http/schemas.js'
import { readableSession, requireThreadReader } from '../thread-access.js'

const REQUESTS_PER_PAGE = 50

const ModelRequest = z
  .object({
    seq: z.number(),
    at: Time,
    runId: z.string(),
    purpose: z.enum(['turn', 'recovery', 'summary', 'tool']),
    toolCallId: z.string().optional(),
    model: z.string(),
    settings: AnyObject.optional(),
    instructions: z.string().optional(),
    messages: z.array(AnyObject),
    tools: z.array(AnyObject),
    toolChoice: z.unknown().optional(),
    outputSchema: AnyObject.optional(),
    status: z.enum(['pending', 'answered', 'failed', 'stopped']),
    reply: AnyObject.optional().describe('Of a stopped request, what had been streamed'),
    error: z.object({ code: z.string(), message: z.string() }).optional(),
    endSeq: z.number().optional().describe('Of the event that ended it'),
    elapsedMs: z.number().optional(),
    unrecorded: z.literal(true).optional().describe('Version 0.1.0 made this request, and kept only its outcome'),
  })
  .meta({ id: 'ModelRequest' })

export const historyRoutes = [
  route({
    method: 'get',
    path: '/api/sessions/{sessionCode}/requests',
    summary: "List a session's model requests, oldest first. It needs the permission threads:read",
    access: 'user',
    query: PageQuery.extend({ cursor: wholeNumber(0).optional() }),
    replies: [[200, pageOf(ModelRequest)]],
    refusals: [403],
    async handle({ services, caller, params, query: { cursor, limit = REQUESTS_PER_PAGE } }) {
      requireThreadReader(caller)
      const { id } = await readableSession(services, caller, params.sessionCode)
      const items: RecordedRequest[] = []
      let room: number = LIMITS.pageContentSize
      for await (const request of readRequests(services.backend.store.journal, id, cursor)) {
        const last = items.at(-1)
        room = roomAfter(request, room)
        if (last && (items.length >= limit || room < 0)) return { items, nextCursor: String(last.seq) }
        items.push(request)
      }
      return { items }
    },
  }),
]
