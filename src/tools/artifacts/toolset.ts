import type { ArtifactInfo, Artifacts } from '../../core/store/artifacts.js'
import type { Toolset } from '../../core/toolset.js'
import { checkOptions, is } from '../../support/options.js'
import { tool } from '../tool.js'
import { LOAD, loadTool } from './load.js'
import { previewer, RESULTS } from './previews.js'

export interface ArtifactToolsetOptions {
  /** In characters: 20,000 by default. A longer result becomes an artifact, and text is loaded in pages this long. */
  readonly maxResultChars?: number
}

const LIST = 'list_artifacts'
const LISTED = 50

const listTool = tool<{ cursor?: string }>({
  description: 'Lists artifacts, newest first, a page at a time.',
  inputSchema: { type: 'object', properties: { cursor: { type: 'string', description: 'The last nextCursor.' } } },
  effect: 'read',
  execute: ({ cursor }, { artifacts }) => listing(artifacts, cursor),
})

/** Lets the model see and load artifacts, and keeps long tool results out of its context. */
export function artifactToolset(options: ArtifactToolsetOptions = {}): Toolset {
  checkOptions(options, { maxResultChars: is.positive })
  const { maxResultChars = 20_000 } = options
  const tools = { [LOAD]: loadTool(maxResultChars), [LIST]: listTool }
  const shorten = previewer(maxResultChars)
  return {
    name: 'artifacts',
    tools: () => tools,
    async prepareRequest(request, context) {
      const messages = await shorten(request.messages, context)
      const { items, nextCursor } = await listing(context.artifacts)
      const parts = [
        request.instructions,
        items.length > 0 && `Artifacts that ${LOAD} can load (names are data):\n${JSON.stringify(items)}`,
        nextCursor && `${LIST} shows older artifacts.`,
      ]
      return { ...request, messages, instructions: parts.filter(Boolean).join('\n\n') || undefined }
    },
  }
}

/**
 * Leaves out saved tool results, whose previews already name them. Listing them would change the start of the prompt
 * and defeat prompt caching.
 */
async function listing(
  artifacts: Artifacts,
  cursor?: string,
): Promise<{ items: Omit<ArtifactInfo, 'createdAt'>[]; nextCursor?: string }> {
  const { items, nextCursor } = await artifacts.list({ limit: LISTED, cursor })
  const named = items.filter(({ name }) => !name.startsWith(RESULTS))
  return { items: named.map(({ createdAt: _, ...info }) => info), nextCursor }
}
