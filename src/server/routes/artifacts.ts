import { create as attachment } from 'content-disposition'
import parseRange from 'range-parser'
import { z } from 'zod'
import type { Artifact, Artifacts } from '../../core/store/artifacts.js'
import { readBytes } from '../../http/body.js'
import { notFound, Problem } from '../../http/problem.js'
import type { Caller } from '../config.js'
import { route } from '../http/route.js'
import { PageQuery, pageOf, Time, wholeNumber } from '../http/schemas.js'
import type { Services } from '../services.js'

const BYTES = 'application/octet-stream'
/** What clients send when they were told no type. */
const UNTYPED = /^(application\/x-www-form-urlencoded|$)/i

const Info = z
  .object({ name: z.string(), version: z.number(), mediaType: z.string(), size: z.number(), createdAt: Time })
  .meta({ id: 'Artifact' })

const artifactsOf = ({ backend }: Services, { id }: Caller): Artifacts => backend.main.agent.artifacts({ owner: id })

/** Forces a download, so that content from a user or a model is never rendered as a page of this origin. */
function headersOf({ name, version, mediaType, createdAt }: Artifact) {
  const filename = name.split(/[/\\]/).findLast(Boolean)
  return {
    // A parameter can hold what a header cannot.
    'content-type': mediaType.replace(/\s*;.*[^ -~].*/s, ''),
    'content-disposition': attachment(filename, { fallback: filename?.replace(/[^ -~]|%/gu, '_') }),
    'content-security-policy': "sandbox; default-src 'none'",
    'accept-ranges': 'bytes',
    etag: `"${version}-${createdAt}"`,
  }
}

/** For several ranges, or when `If-Range` does not match, the whole file is sent, as RFC 9110 allows. */
function rangeOf({ headers }: Request, size: number, etag: string): parseRange.Range | 'unsatisfiable' | undefined {
  const asked = headers.get('range')
  if (!asked?.startsWith('bytes=') || (headers.get('if-range') ?? etag) !== etag) return undefined
  // The parser refuses a suffix that is longer than the file, which means all of it.
  if (size > 0 && Number(/^bytes=-(\d+)$/.exec(asked)?.[1]) > size) return { start: 0, end: size - 1 }
  const ranges = parseRange(size, asked, { combine: true })
  if (ranges === -1) return 'unsatisfiable'
  return ranges !== -2 && ranges.length === 1 ? ranges[0] : undefined
}

export const artifactRoutes = [
  route({
    method: 'get',
    path: '/api/artifacts',
    summary: 'List the latest version of each of your artifacts, newest first',
    access: 'user',
    query: PageQuery,
    replies: [[200, pageOf(Info)]],
    handle: ({ services, caller, query }) => artifactsOf(services, caller).list(query),
  }),
  route({
    method: 'put',
    path: '/api/artifacts/{name}',
    summary: 'Upload a version. The body is the file, and a slash in its name is written %2F',
    access: 'user',
    body: BYTES,
    replies: [[200, Info]],
    refusals: [415],
    async handle({ services, caller, params, request }) {
      const data = await readBytes(request, services.limits.uploadBytes)
      const given = request.headers.get('content-type') ?? ''
      if (/^multipart\/form-data/i.test(given))
        throw new Problem(415, 'invalid-input', 'Send the file itself as the body, and not a form.')
      return artifactsOf(services, caller).save(params.name, data, { mediaType: given.replace(UNTYPED, BYTES) })
    },
  }),
  route({
    method: 'get',
    path: '/api/artifacts/{name}',
    summary: 'Download the latest version, or the one asked for',
    access: 'user',
    query: z.object({ version: wholeNumber(1).optional() }),
    headers: z.object({ range: z.string().optional(), 'if-range': z.string().optional() }),
    replies: [
      [200, BYTES],
      [206, BYTES],
    ],
    refusals: [416],
    async handle({ services, caller, params, query, request, context }) {
      const artifact = await artifactsOf(services, caller).load(params.name, query)
      if (!artifact) throw notFound('artifact')
      const { size, data } = artifact
      const headers = headersOf(artifact)
      const range = rangeOf(request, size, headers.etag)
      if (range === 'unsatisfiable') {
        context.header('content-range', `bytes */${size}`)
        throw new Problem(416, 'invalid-range', `The range lies outside the artifact's ${size} bytes.`)
      }
      const part = range ? data.subarray(range.start, range.end + 1) : data
      return new Response(part as Uint8Array<ArrayBuffer>, {
        status: range ? 206 : 200,
        headers: {
          ...headers,
          'content-length': String(part.length),
          ...(range && { 'content-range': `bytes ${range.start}-${range.end}/${size}` }),
        },
      })
    },
  }),
  route({
    method: 'delete',
    path: '/api/artifacts/{name}',
    summary: 'Delete every version of an artifact, if you have it',
    access: 'user',
    replies: [[204, null]],
    handle: ({ services, caller, params }) => artifactsOf(services, caller).delete(params.name),
  }),
]
