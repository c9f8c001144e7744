import { STATUS_CODES } from 'node:http'
import type { Receipt } from '../core/accept.js'
import type { Issue } from '../core/errors.js'
import { type ErrorCode, ToolyardError } from '../core/errors.js'
import { clip, clipIssues } from '../schema/issues.js'

/** A refusal may quote the request, and must not send megabytes of it back. */
export const MAX_DETAIL = 5000

interface Extras {
  /** What is wrong, field by field. */
  readonly errors?: readonly Issue[]
  readonly retryAfterMs?: number
}

/** A refusal, which is sent as an RFC 9457 problem. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    detail: string,
    readonly extras: Extras = {},
  ) {
    super(clip(detail, MAX_DETAIL))
  }

  toResponse(requestId: string): Response {
    const { status, code, message: detail, extras } = this
    const body = {
      type: 'about:blank',
      title: STATUS_CODES[status],
      status,
      code,
      detail,
      errors: extras.errors && clipIssues(extras.errors),
      requestId,
    }
    const headers = {
      'content-type': 'application/problem+json',
      ...(status === 401 && { 'www-authenticate': 'Bearer' }),
      ...(extras.retryAfterMs !== undefined && { 'retry-after': String(Math.ceil(extras.retryAfterMs / 1000)) }),
    }
    return new Response(JSON.stringify(body), { status, headers })
  }
}

/** What belongs to someone else looks the same as what does not exist. */
export const notFound = (what: string): Problem => new Problem(404, 'not-found', `There is no such ${what}.`)
export const forbidden = (detail: string): Problem => new Problem(403, 'forbidden', detail)
export const invalidField = (path: string, message: string): Problem =>
  new Problem(422, 'invalid-input', `${path}: ${message}`, { errors: [{ path, message }] })

const STATUS_OF: Partial<Record<ErrorCode, number>> = {
  'invalid-option': 422,
  'invalid-input': 422,
  blocked: 422,
  'too-large': 413,
  'unknown-thread': 404,
  'wrong-agent': 404,
  'wrong-owner': 404,
  busy: 409,
  closed: 503,
}

/** The client sees only messages about its own request. Details of store errors and bugs go to the log. */
export function problemOf(error: unknown): Problem {
  if (error instanceof Problem) return error
  const code = error instanceof ToolyardError ? error.code : 'internal'
  const status = STATUS_OF[code]
  if (status === 422) {
    const { message, issues = [{ path: '', message }] } = error as ToolyardError
    return new Problem(status, code, message, { errors: issues })
  }
  if (status) return new Problem(status, code, (error as Error).message)
  if (code === 'toolset-failed') return new Problem(502, code, 'Some of the tools cannot be reached now.')
  if (code.startsWith('store-')) return new Problem(503, code, 'The store cannot be used now.', { retryAfterMs: 1000 })
  return new Problem(500, 'internal', 'Something went wrong. The log has more, under this request id.')
}

const REFUSALS = {
  conflict: [409, 'The call has another answer, or does not wait for this kind.'],
  expired: [410, "The call's deadline has passed."],
  invalid: [422, 'The answer does not fit its schema. The call still waits.'],
  'unknown-call': [404, 'There is no such call.'],
} as const

/**
 * Returns an `accepted` or `duplicate` receipt. For any other status, it throws a problem with that status as its code.
 */
export function receiptOf({ status, issues }: Receipt): { readonly status: 'accepted' | 'duplicate' } {
  if (status === 'accepted' || status === 'duplicate') return { status }
  const [httpStatus, detail] = REFUSALS[status]
  throw new Problem(httpStatus, status, detail, { errors: issues })
}
