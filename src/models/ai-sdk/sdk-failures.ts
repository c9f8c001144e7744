import { messageOf, ToolyardError } from '../../core/errors.js'
import { isRecord } from '../../core/json.js'
import { parseJson } from '../arguments.js'
import {
  badReply,
  badRequest,
  networkFailure,
  providerFailure,
  type ResponseHeaders,
  reportsFailure,
} from '../failures.js'
import type { Warning } from './spec.js'

const DEEPEST_CAUSE = 8
const UNREADABLE = /TypeValidation|JSONParse|InvalidResponseData|EmptyResponseBody|NoContentGenerated/
const REFUSED = /InvalidArgument|InvalidPrompt|UnsupportedFunctionality|NoSuchModel/
const DROPPED_TOOLS = /^toolChoice$|provider-defined tool|^tool | tool$/

/** What a model threw or streamed, as one of our errors. */
export function sdkFailure(error: unknown): ToolyardError {
  const causes = causesOf(error)
  const ours = causes.find((cause) => cause instanceof ToolyardError)
  if (ours) return ours
  if (!(error instanceof Error))
    return providerFailure(isRecord(error) && isRecord(error.response) ? error.response : error)
  const { statusCode, responseBody, responseHeaders, value } = error as Error & Record<string, unknown>
  const body = typeof responseBody === 'string' ? (parseJson(responseBody) ?? responseBody) : value
  const status = typeof statusCode === 'number' ? statusCode : 200
  if (status >= 300 || (isRecord(body) && reportsFailure(body))) {
    return providerFailure(body || error.message, status, responseHeaders as ResponseHeaders | undefined)
  }
  const said = causes.map(messageOf).join(': ')
  if (/LoadAPIKey|LoadSetting/.test(error.name) || /credentials/i.test(error.message))
    return new ToolyardError('auth', said)
  if (REFUSED.test(error.name)) return badRequest(said)
  const broken = causes.findLast((cause) => isRecord(cause) && (cause.syscall || /^UND_|CERT/.test(`${cause.code}`)))
  if (broken) return networkFailure(broken)
  if (UNREADABLE.test(error.name) || statusCode === 200) return badReply(`The reply cannot be read: ${said}`)
  return providerFailure(said)
}

function causesOf(error: unknown): unknown[] {
  const causes = [error]
  for (let last = error; isRecord(last) && last.cause && causes.length < DEEPEST_CAUSE; last = last.cause) {
    causes.push(last.cause)
  }
  return causes
}

/** Packages leave out the tools and the tool choice that a model cannot take, and only warn. */
export function checkWarnings(warnings: readonly Warning[] = []): void {
  const dropped = warnings.find(({ type, feature = '' }) => type === 'unsupported' && DROPPED_TOOLS.test(feature))
  if (!dropped) return
  const reason = dropped.details?.split(/(?<=\.) /)[0] ?? ''
  throw badRequest(`This model cannot honour the request's ${dropped.feature}. ${reason}`.trim())
}
