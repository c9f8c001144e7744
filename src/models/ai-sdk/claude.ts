// What newer Claude models refuse, wherever they are hosted. Older releases of the packages do not know these rules.
import { createHash } from 'node:crypto'
import { isRecord, type Json } from '../../core/json.js'
import type { Metadata, PromptMessage, PromptPart, SdkTool, SdkToolChoice } from './spec.js'

export interface ClaudeRules {
  /** A thinking block is refused once the instructions, tools or messages before it have changed. */
  readonly bindsThinking?: boolean
  readonly lacksForcedChoice?: boolean
  /** It refuses `temperature` and `topP`. */
  readonly lacksSampling?: boolean
}

/** Also inside a cloud's name for the model. A date after the major version is not a minor version. */
const NAME = /claude-([a-z]+)-(\d+)(?:[-.](\d)(?!\d))?/

export function claudeRules(modelId: string): ClaudeRules {
  const [, family, major = 0, minor = 0] = NAME.exec(modelId) ?? []
  const version = Number(`${major}.${minor}`)
  return {
    bindsThinking: version >= 5.1,
    lacksForcedChoice: version >= 5.1 && family !== 'haiku',
    lacksSampling: version >= 4.7,
  }
}

/**
 * Leaves out the thinking that Claude would refuse, and gives the metadata to keep with the thinking of its reply.
 * The API's own `drop_block` is not used: Bedrock's package, older packages and `between_tools` thinking lack it.
 */
export function withoutStaleThinking(
  prompt: readonly PromptMessage[],
  { tools, toolChoice }: { readonly tools?: readonly SdkTool[]; readonly toolChoice?: SdkToolChoice },
): { prompt: readonly PromptMessage[]; thinkingMetadata?: Metadata } {
  // Under `none`, some releases of the packages send no tools.
  const prefix = createHash('sha256').update(JSON.stringify([tools, toolChoice?.type === 'none']))
  const digest = (): string => prefix.copy().digest('base64url').slice(0, 22)
  const kept = prompt.map((message) => {
    let sent = message
    if (message.role === 'assistant') {
      const before = digest()
      const holds = (part: PromptPart): boolean => part.type !== 'reasoning' || prefixOf(part) === before
      sent = { ...message, content: message.content.filter(holds) }
    }
    // A message's own options hold only the cache mark, which moves and is not part of the prefix.
    prefix.update(JSON.stringify([sent.role, sent.content]))
    return sent
  })
  return { prompt: kept, thinkingMetadata: { toolyard: { prefix: digest() } } }
}

function prefixOf({ providerOptions }: PromptPart): Json | undefined {
  return isRecord(providerOptions) ? (providerOptions as Metadata).toolyard?.prefix : undefined
}
