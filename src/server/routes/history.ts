import { z } from 'zod'
import { failureOf } from '../../core/errors.js'
import { DEFAULTS, LIMITS } from '../../core/limits.js'
import type { RecordedStep } from '../../core/recording.js'
import { forbidden, invalidField, Problem } from '../../http/problem.js'
import { type RecordedRequest, readRequests } from '../../runtime/loading/requests.js'
import { exportThread } from '../../runtime/replay/export.js'
import { replayRecording } from '../../runtime/replay/replay.js'
import { roomAfter } from '../../support/content.js'
import { Semaphore } from '../../support/semaphore.js'
import { branchOf } from '../conversation.js'
import { route } from '../http/route.js'
import { AnyObject, BranchQuery, Id, PageQuery, pageOf, Time, wholeNumber } from '../http/schemas.js'
import { countRun } from '../runs.js'
import { readableSession, requireThreadReader } from '../thread-access.js'

const REQUESTS_PER_PAGE = 50

const Failure = z.object({ code: z.string(), message: z.string() })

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
    error: Failure.optional(),
    endSeq: z.number().optional().describe('Of the event that ended it'),
    elapsedMs: z.number().optional(),
    unrecorded: z.literal(true).optional().describe('Version 0.1.0 made this request, and kept only its outcome'),
  })
  .meta({ id: 'ModelRequest' })

const Recording = z
  .looseObject({ format: z.string(), version: z.number(), threadId: z.string(), steps: z.array(AnyObject) })
  .meta({ id: 'Recording' })

const Reply = z.looseObject({
  text: z.string(),
  calls: z.array(z.looseObject({ name: z.string(), input: z.unknown() })),
})

const ReplayedStep = z
  .object({
    step: z.number(),
    seq: z.number().describe("Of the recorded reply's event"),
    same: z.boolean(),
    model: z.string().optional(),
    recorded: Reply,
    replayed: Reply.optional(),
    error: Failure.optional(),
    invalidCalls: z.number(),
    elapsedMs: z.number(),
  })
  .meta({ id: 'ReplayedStep' })

const Replay = z
  .object({ same: z.boolean(), differences: z.array(ReplayedStep), steps: z.array(ReplayedStep), usage: AnyObject })
  .meta({ id: 'Replay' })

export const historyRoutes = [
  route({
    method: 'get',
    path: '/api/sessions/{sessionCode}/requests',
    summary: "List a session's model requests, oldest first. It needs the permission threads:read",
    access: 'user',
    query: PageQuery.extend({ cursor: wholeNumber(0).optional(), ...BranchQuery.shape }),
    replies: [[200, pageOf(ModelRequest)]],
    refusals: [403],
    async handle({ services, caller, params, query: { branch, cursor, limit = REQUESTS_PER_PAGE } }) {
      const id = await branchOf(services, await readableSession(services, caller, params.sessionCode), branch)
      requireThreadReader(caller)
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
  route({
    method: 'get',
    path: '/api/sessions/{sessionCode}/export',
    summary: 'Export a session as a recording. It needs the permission threads:read',
    access: 'user',
    query: BranchQuery.extend({ mask: z.string().optional().describe('Fields to mask, with commas between them') }),
    replies: [[200, Recording]],
    refusals: [403],
    async handle({ services, caller, params, query }) {
      const id = await branchOf(services, await readableSession(services, caller, params.sessionCode), query.branch)
      requireThreadReader(caller)
      return exportThread(services.backend.store.journal, id, { mask: query.mask?.match(/[^\s,]+/g) ?? [] })
    },
  }),
  route({
    method: 'post',
    path: '/api/sessions/{sessionCode}/replay',
    summary: "Put a session's steps to a model again. No tool runs. It needs the permission threads:read",
    access: 'user',
    body: z.strictObject({
      ...BranchQuery.shape,
      model: Id.optional().describe("One of the server's models. By default, the one that each step would have today"),
      from: z.int().min(0).optional().describe('Only replies with this seq or a later one'),
      to: z.int().min(0).optional().describe('Only replies with this seq or an earlier one'),
    }),
    replies: [[200, Replay]],
    refusals: [403, 502, 503],
    async handle({ services, caller, params, body, request: { signal } }) {
      const { branch, model: name, from = 0, to = Infinity } = body
      const { backend } = services
      const session = await readableSession(services, caller, params.sessionCode)
      requireThreadReader(caller)
      const { agent } = session
      const deps = backend.agents.get(agent)?.runtime.deps
      if (!deps) throw new Problem(503, 'no-agent', `This server lacks the agent "${agent}".`)
      const choice = name === undefined ? undefined : backend.models.get(name)
      if (name !== undefined && !choice) throw invalidField('model', "is not one of this server's models")
      if (choice?.permission && !caller.permissions.includes(choice.permission))
        throw forbidden(`This model needs the permission "${choice.permission}".`)
      const recording = await exportThread(deps.journal, await branchOf(services, session, branch), {})
      const includes = ({ seq }: RecordedStep): boolean => seq >= from && seq <= to
      if (recording.steps.filter(includes).length > LIMITS.replayedSteps)
        throw invalidField('to', `the limit is ${LIMITS.replayedSteps} steps at a time, so narrow from and to`)
      const release = await countRun(services, caller.id)
      const permits = new Semaphore(DEFAULTS.replayConcurrency)
      try {
        return await replayRecording(deps, recording, { models: choice?.models, permits, includes, signal })
      } catch (error) {
        const { code, message } = failureOf(error)
        throw new Problem(502, code, message)
      } finally {
        release()
      }
    },
  }),
]
