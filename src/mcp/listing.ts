import type { Client, JSONRPCMessage, StandardSchemaV1 } from '@modelcontextprotocol/client'

const MOST_PAGES = 1000
const MOST_TOOLS = 10_000
const UNCHECKED = 'toolyard/tools'

interface Page {
  readonly [UNCHECKED]?: unknown[]
  readonly nextCursor?: unknown
}

const ANY_PAGE: StandardSchemaV1<Page> = {
  '~standard': { version: 1, vendor: 'toolyard', validate: (value) => ({ value: value as Page }) },
}

/**
 * Moves the listed tools to a field that the SDK does not validate. It would reject a whole page for one invalid tool.
 */
export function skipToolValidation(message: JSONRPCMessage): void {
  if ('result' in message && Array.isArray(message.result.tools)) {
    Object.assign(message.result, { [UNCHECKED]: message.result.tools, tools: [] })
  }
}

/** Every page of the server's tools, unchecked. A cursor that was seen before ends the list. */
export async function listTools(client: Client, limitMs: number): Promise<unknown[]> {
  if (!client.getServerCapabilities()?.tools) return []
  const deadline = Date.now() + limitMs
  const cursors = new Set<string>()
  let tools: unknown[] = []
  for (let cursor: string | undefined; ; ) {
    const timeout = deadline - Date.now()
    if (timeout <= 0) throw new Error(`the list did not end within ${limitMs} ms`)
    const page = await client.request({ method: 'tools/list', params: cursor ? { cursor } : {} }, ANY_PAGE, { timeout })
    if (!page[UNCHECKED]) throw new Error('its answer holds no list')
    tools = tools.concat(page[UNCHECKED])
    if (tools.length > MOST_TOOLS) throw new Error(`it has more than ${MOST_TOOLS} tools`)
    cursor = typeof page.nextCursor === 'string' ? page.nextCursor : undefined
    if (!cursor || cursors.has(cursor)) return tools
    if (cursors.add(cursor).size >= MOST_PAGES) throw new Error(`the list did not end within ${MOST_PAGES} pages`)
  }
}
