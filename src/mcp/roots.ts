import { basename } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { ListRootsResult } from '@modelcontextprotocol/client'
import { rootOf, type Settings } from './options.js'

/** The answer to a server's `roots/list`. */
export function listRoots({ roots = [] }: Settings): ListRootsResult {
  const urls = roots.map((root) => rootOf(root))
  return { roots: urls.map((url) => ({ uri: url.href, name: basename(fileURLToPath(url)) })) }
}
