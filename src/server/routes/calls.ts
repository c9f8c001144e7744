import { z } from 'zod'
import { submit } from '../../agent/answers.js'
import { envelopeOf } from '../../core/events/envelope.js'
import { pendingCall } from '../../core/result.js'
import type { CallRow, Page } from '../../core/store/journal.js'
import { readJson } from '../../http/body.js'
import { notFound, receiptOf } from '../../http/problem.js'
import { loadCalls } from '../../runtime/loading/call.js'
import { digest } from '../../support/digest.js'
import { authoriseCall } from '../call-access.js'
import type { Caller } from '../config.js'
import { inSessions, servedFor } from '../conversation.js'
import { route } from '../http/route.js'
import {
  CallCursor,
  Envelope,
  FileInput,
  Flag,
  Id,
  MOST_PARTS,
  PageQuery,
  PendingCall,
  pageOf,
  Receipt,
  Time,
} from '../http/schemas.js'
import { resumeRun } from '../runs.js'
import type { Services } from '../services.js'

const CallSchema = z
  .object({
    id: z.string(),
    sessionCode: z.string(),
    branch: z.string(),
    owner: z.object({ id: z.string(), name: z.string().optional() }),
    name: z.string(),
    input: z.unknown(),
    state: z.enum(['proposed', 'gated', 'ready', 'running', 'waiting', 'settled']),
    side: z.enum(['server', 'client']).optional(),
    proposedAt: Time,
    pending: PendingCall.optional(),
    envelope: Envelope.optional(),
  })
  .meta({ id: 'Call' })

/** An approver is shown what they decide on, and not what came of it. */
async function detailed(
  services: Services,
  viewer: Caller,
  rows: Page<CallRow>,
): Promise<Page<z.infer<typeof CallSchema>>> {
  const page = await loadCalls(services.backend.store.journal, rows)
  const calls = []
  for (const { row, call } of page.items) {
    const { id, threadId, owner = '' } = row
    const { name, input, placement, proposedAt, settlement } = call
    const owns = owner === viewer.id
    calls.push({
      id,
      threadId,
      owner: { id: owner, name: owns ? undefined : (await services.users.get(owner))?.name },
      name,
      input,
      state: call.state,
      side: placement?.side,
      proposedAt,
      pending: owns || call.state === 'gated' ? pendingCall(call) : undefined,
      envelope: owns && settlement ? envelopeOf(settlement) : undefined,
    })
  }
  return { ...page, items: await inSessions(services, calls) }
}

export const callRoutes = [
  route({
    method: 'get',
    path: '/api/calls',
    summary: 'List your calls, newest first. With pending, your inbox: all that waits for you, in any session',
    access: 'user',
    query: PageQuery.extend({
      cursor: CallCursor.optional(),
      pending: Flag.optional(),
      name: Id.optional(),
      sessionCode: Id.optional(),
    }),
    replies: [[200, pageOf(CallSchema)]],
    async handle({ services, caller, query: { pending, sessionCode: threadId, ...query } }) {
      const whose = pending ? { pending, inboxOf: caller } : { owner: caller.id }
      const page = await services.backend.store.journal.calls({ ...query, threadId, withBranches: true, ...whose })
      return detailed(services, caller, page)
    },
  }),
  route({
    method: 'get',
    path: '/api/calls/{id}',
    summary: 'Get a call',
    access: 'user',
    replies: [[200, CallSchema]],
    async handle({ services, caller, params }) {
      const { row } = await authoriseCall(services, caller, params.id, 'see')
      const [call] = (await detailed(services, caller, { items: [row] })).items
      if (!call) throw notFound('call')
      return call
    },
  }),
  route({
    method: 'post',
    path: '/api/calls/{id}/claim',
    summary: 'Claim a call before running it, so that no other client does',
    access: 'user',
    body: z.strictObject({ claimant: Id }),
    replies: [[200, Receipt]],
    refusals: [409, 410],
    async handle({ services, caller, params, body }) {
      const { runtime, row } = await authoriseCall(services, caller, params.id, 'answer')
      return receiptOf(
        await runtime.use({ threadId: row.threadId, kind: 'call', id: row.id }, (thread) =>
          submit(runtime, thread, { type: 'claim', callId: row.id, ...body }, []),
        ),
      )
    },
  }),
  route({
    method: 'post',
    path: '/api/calls/{id}/result',
    summary: "Send a call's result",
    access: 'user',
    body: z.strictObject({
      output: z.unknown().refine((output) => output !== undefined, 'is missing. For no result, send null'),
      isError: z.boolean().optional(),
      files: z.array(FileInput).max(MOST_PARTS).optional(),
    }),
    replies: [[200, Receipt]],
    refusals: [409, 410],
    async handle({ services, caller, params, body: { output, ...options } }) {
      const { agent, row } = await authoriseCall(services, caller, params.id, 'answer')
      const answer = () => agent.resolve(params.id, output, { ...options, by: caller.name })
      return receiptOf(await resumeRun(services, row, answer))
    },
  }),
  route({
    method: 'post',
    path: '/api/calls/{id}/approve',
    summary: 'Approve a call, as it is or with another input',
    access: 'user',
    body: z.strictObject({ input: z.unknown().optional() }),
    replies: [[200, Receipt]],
    refusals: [409, 410],
    async handle({ services, caller, params, body }) {
      const { agent, row } = await authoriseCall(services, caller, params.id, 'decide')
      const answer = () => agent.approve(params.id, { ...body, by: caller.name })
      return receiptOf(await resumeRun(services, row, answer))
    },
  }),
  route({
    method: 'post',
    path: '/api/calls/{id}/deny',
    summary: 'Deny a call',
    access: 'user',
    body: z.strictObject({ reason: z.string().max(10_000).optional() }),
    replies: [[200, Receipt]],
    refusals: [409, 410],
    async handle({ services, caller, params, body }) {
      const { agent, row } = await authoriseCall(services, caller, params.id, 'decide')
      const answer = () => agent.deny(params.id, { ...body, by: caller.name })
      return receiptOf(await resumeRun(services, row, answer))
    },
  }),
  route({
    method: 'post',
    path: '/api/callbacks/{id}/{token}',
    summary: "Answer one call with its token. The whole body is the result, or the provider's report on a job",
    access: 'public',
    body: 'application/json',
    replies: [[200, Receipt]],
    refusals: [409, 410, 429],
    async handle({ services, params: { id, token }, request, admit }) {
      const row = await services.backend.store.journal.call(id)
      if (!row) throw notFound('call')
      // Each token has its own count, so that wrong tokens cannot lock the provider out.
      services.callbacks.take(`${row.id}:${digest(token)}`)
      const output = await readJson({ request, admit }, services.limits.bodyBytes)
      const answer = () => servedFor(services, row.agent).agent.resolve(id, output, { token, by: 'callback' })
      // The provider may not retry, so a callback is accepted even when its user is at the limit on runs.
      return receiptOf(await resumeRun(services, row, answer, true))
    },
  }),
]
