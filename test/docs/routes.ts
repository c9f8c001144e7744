import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { type Page, ROOT } from './pages.js'
import { commandsOf } from './shell.js'

/** The methods of each path. Another test holds this document to the server. */
const ROUTES: Record<string, object> = JSON.parse(readFileSync(join(ROOT, 'api/openapi.json'), 'utf8')).paths

/** Checks `curl` lines, and inline code such as `GET /api/roles/{id}`. */
export function routeProblems(page: Page): string[] {
  return commandsOf(page).flatMap(({ line, words }) => {
    const request = requestOf(words)
    if (!request) return []
    const { method, path } = request
    const exists = Object.entries(ROUTES).some(
      ([route, methods]) =>
        method.toLowerCase() in methods && new RegExp(`^${route.replace(/\{\w+\}/g, '[^/]+')}$`).test(path),
    )
    return exists ? [] : `${page.path}:${line}: the server has no route ${method} ${path}`
  })
}

function requestOf([first = '', ...rest]: readonly string[]): { method: string; path: string } | undefined {
  if (/^(GET|POST|PUT|PATCH|DELETE)$/.test(first) && rest[0]?.startsWith('/api/')) {
    return { method: first, path: rest[0].replace(/\?.*/, '') }
  }
  if (first !== 'curl' || rest.length === 0) return undefined
  const path = rest
    .map((word) => word.match(/^(?:https?:\/\/|localhost|127\.|\$)[^/\s]*(\/[^?\s]*)/)?.[1])
    .find(Boolean)
  const named = rest.find((_, index) => /^(-\w*X|--request)$/.test(rest[index - 1] ?? ''))
  const hasBody = rest.some((word) => /^(-d|--data|--json)/.test(word))
  return { method: named ?? (hasBody ? 'POST' : 'GET'), path: path ?? '' }
}
