import type { Definition, Offer } from '../../core/definition.js'
import { messageOf, ToolyardError } from '../../core/errors.js'
import { isRecord } from '../../core/json.js'
import { type Tool, type ToolContext, ToolResult } from '../../core/tool.js'
import type { Tools } from '../../core/toolset.js'
import { drain } from '../../support/drain.js'
import { withCache } from '../../tools/cached.js'
import { postingTo } from '../../tools/callback.js'
import { offerOf } from '../../tools/offer.js'
import { narrowed, permitted } from '../../tools/permitted.js'
import type { Settings } from './settings.js'
import type { BuilderTool, RequestMetadata } from './types.js'

const CACHE_TTL_MS = 5 * 60_000
const OFFERS_KEPT = 64

/** The tool reads the settings on each use, so the same object and its limits survive changes to the settings. */
export function toTool(given: BuilderTool, settings: Settings): Tool {
  const { name, tags, handler, schema, permissionLevel, securityLevel, eitherSide, ...shared } = given
  const needsApproval = !isLevel(securityLevel, 'AUTO')
  const repeatable = !needsApproval && given.effect !== 'write'
  // An idempotent call still changes something: a hit would skip the last step of setting A, then B, then A.
  const cacheable = repeatable && given.effect !== 'idempotent'
  const plain: Tool = {
    ...shared,
    inputSchema: schema ?? { type: 'object' },
    permission: isLevel(permissionLevel, 'PUBLIC') ? undefined : permissionLevel,
    eitherSide: eitherSide ?? true,
    needsApproval,
    retryIf: (error) => !isTimeout(error),
    execute: (input, context) => runHandler(given, input, context),
  }
  let cache: { readonly ttlMs: number; readonly tool: Tool } | undefined
  return {
    ...plain,
    execute(input, context) {
      const { enableCache, cacheTtl: ttlMs = CACHE_TTL_MS } = settings.config.internalConfig
      if (!cacheable || !enableCache) cache = undefined
      else if (cache?.ttlMs !== ttlMs) cache = { ttlMs, tool: withCache(plain, { ttlMs }) }
      return (cache?.tool ?? plain).execute?.(input, context)
    },
    get maxRetries() {
      return repeatable ? settings.config.internalConfig.maxRetries : 0
    },
    get announce() {
      const { callbackUrl: url, callbackSecret: secret } = settings.config.outsideConfig
      return url && secret ? postingTo({ url, secret }) : undefined
    },
  }
}

export function isFailure(result: unknown): result is Readonly<Record<string, unknown>> {
  return isRecord(result) && result.success === false
}

/** With no list of tags, every tool. */
export function tagged(tools: readonly BuilderTool[], tags: readonly string[] | undefined): BuilderTool[] {
  return tools.filter((tool) => !tags || tool.tags?.some((tag) => tags.includes(tag)))
}

/** The same set of tools gives the same `Offer` object, so its serialised form stays cached. */
export function offerByTags(given: readonly BuilderTool[], tools: Tools): Definition['offer'] {
  const whole = offerOf(tools)
  const offers = new Map<string, Offer>()

  function partFor(tags: readonly string[]): Offer {
    const names = new Set(tagged(given, tags).map(({ name }) => name))
    const key = JSON.stringify([...names])
    const offer = offers.get(key) ?? narrowed(whole, (name) => names.has(name))
    if (offers.size < OFFERS_KEPT) offers.set(key, offer)
    return offer
  }

  return ({ metadata, permissions }) => {
    const { toolTags }: RequestMetadata = metadata
    return permitted(toolTags ? partFor(toolTags) : whole, permissions)
  }
}

async function runHandler(tool: BuilderTool, input: unknown, context: ToolContext): Promise<unknown> {
  // A call that was placed inside before a restart can meet a tool that has lost its handler since.
  if (!tool.handler) return new ToolResult({ error: `The tool "${tool.name}" can no longer run inside.` })
  const output = await drain(tool.handler(input as Record<string, unknown>, context), context)
  if (!isFailure(output)) return output
  return new ToolResult({ error: messageOf(output.error ?? output.message ?? 'The tool failed.'), output })
}

function isLevel(level: string | undefined, open: string): boolean {
  return level === undefined || level.toUpperCase() === open
}

/** The call's own limit, or one that the handler set with `AbortSignal.timeout`. The work may still be going on. */
function isTimeout(error: unknown): boolean {
  if (error instanceof ToolyardError) return error.code === 'timeout'
  return error instanceof Error && error.name === 'TimeoutError'
}
