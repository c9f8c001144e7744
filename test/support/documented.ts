import { expect } from 'vitest'
import { refusalsOf } from '../../src/server/http/openapi.js'
import { ProblemSchema } from '../../src/server/http/schemas.js'
import { ROUTES } from '../../src/server/routes/index.js'

const PATTERNS = ROUTES.map((route) => ({
  route,
  pattern: new RegExp(`^${route.path.replace(/\{\w+\}/g, '[^/]+')}(\\?|$)`),
}))

/** Fails on a status, a media type or a field that the route does not declare, and so the OpenAPI document lacks. */
export async function expectDocumented(method: string, path: string, response: Response): Promise<void> {
  const route = PATTERNS.find(
    ({ route, pattern }) => route.method === method.toLowerCase() && pattern.test(path),
  )?.route
  if (!route) return
  const { status, headers } = response
  const type = headers.get('content-type')?.split(';')[0]
  const label = `${method} ${route.path} answered ${status} with ${type}`
  const declared = route.replies.filter(([one]) => one === status).map(([, content]) => content)
  const isProblem = type === 'application/problem+json'
  if (isProblem && status < 500) expect(refusalsOf(route), label).toContain(status)
  if (!isProblem && declared.some((content) => [null, type, 'application/octet-stream'].includes(content as string)))
    return
  const schema = isProblem ? ProblemSchema : declared.find((content) => typeof content === 'object')
  if (!schema) expect.fail(`${label}, which it does not declare`)
  const body = await response.clone().json()
  // Parsing drops the fields that the schema does not name.
  expect(schema.safeParse(body), label).toEqual({ success: true, data: body })
}
