import type { Client, JSONRPCMessage } from '@modelcontextprotocol/client'
import { isServerError } from './http.js'
import { unchecked } from './unchecked.js'

const MOST_PAGES = 1000
const MOST_TOOLS = 10_000
const UNCHECKED = 'toolyard/tools'

interface Page {
  readonly [UNCHECKED]?: unknown[]
  readonly nextCursor?: unknown
  readonly ttlMs?: unknown
}

export interface ToolList {
  readonly tools: readonly unknown[]
  /** How long the server says that the list stays fresh. */
  readonly ttlMs?: number
}

const ANY_PAGE = unchecked<Page>()

/**
 * Moves the listed tools to a field that the SDK does not validate. It would reject a whole page for one invalid tool.
 */
export function skipToolValidation(message: JSONRPCMessage): void {
  if ('result' in message && Array.isArray(message.result.tools)) {
    Object.assign(message.result, { [UNCHECKED]: message.result.tools, tools: [] })
  }
}

/** Every page of the server's tools, unchecked. A cursor that was seen before ends the list. */
export async function listTools(client: Client, limitMs: number): Promise<ToolList> {
  if (!client.getServerCapabilities()?.tools) return { tools: [] }
  const deadline = Date.now() + limitMs
  const cursors = new Set<string>()
  let tools: unknown[] = []
  let ttlMs: number | undefined
  for (let cursor: string | undefined; ; ) {
    const timeout = deadline - Date.now()
    if (timeout <= 0) throw new Error(`the list did not end within ${limitMs} ms`)
    const params = cursor === undefined ? {} : { cursor }
    const page = await client.request({ method: 'tools/list', params }, ANY_PAGE, { timeout }).catch((error): Page => {
      // Some servers write an empty cursor for none, and refuse it when it is sent back.
      if (cursor === '' && isServerError(error)) return { [UNCHECKED]: [] }
      throw error
    })
    if (typeof page.ttlMs === 'number') ttlMs = Math.min(page.ttlMs, ttlMs ?? Infinity)
    if (!page[UNCHECKED]) throw new Error('its answer holds no list')
    tools = tools.concat(page[UNCHECKED])
    if (tools.length > MOST_TOOLS) throw new Error(`it has more than ${MOST_TOOLS} tools`)
    cursor = typeof page.nextCursor === 'string' ? page.nextCursor : undefined
    if (cursor === undefined || cursors.has(cursor)) return { tools, ttlMs }
    if (cursors.add(cursor).size >= MOST_PAGES) throw new Error(`the list did not end within ${MOST_PAGES} pages`)
  }
}
