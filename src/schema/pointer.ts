import { unescape as percentDecoded } from 'node:querystring'
import { followPath } from './issues.js'

/** The keys along a JSON Pointer that is written as a URL's fragment, such as `#/$defs/a%20b`. */
export function keysOf(pointer: string): string[] {
  const [, ...keys] = pointer.split('/')
  return keys.map((key) => percentDecoded(key).replaceAll('~1', '/').replaceAll('~0', '~'))
}

/** What a `$ref` points to, if that is a part of `root`. */
export function referredTo(reference: unknown, root: object): unknown {
  const isLocal = typeof reference === 'string' && /^#(?:\/|$)/.test(reference)
  return isLocal ? followPath(root, keysOf(reference)).value : undefined
}
