// What newer Claude models refuse, wherever they are hosted. Older releases of the packages do not know these rules.
import { createHash } from 'node:crypto'
import { isRecord, type Json } from '../../core/json.js'
import type { RequestSettings } from '../settings.js'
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
const STALE_THINKING = /bound to a different conversation|invalid .?signature.? in .?thinking/i

export function claudeRules(modelId: string): ClaudeRules {
  const [, family, major = 0, minor = 0] = NAME.exec(modelId) ?? []
  const version = Number(`${major}.${minor}`)
  return {
    bindsThinking: version >= 5.1,
    lacksForcedChoice: version >= 5.1 && family !== 'haiku',
    lacksSampling: version >= 4.7,
  }
}

export function refusesThinking({ message }: Error): boolean {
  return STALE_THINKING.test(message)
}

/** Whether the user has asked to be refused, and so does not want stale thinking to be left out. */
export function wantsBindingErrors({ providerOptions = {} }: RequestSettings): boolean {
  return /"(prefixMismatchBehavior|prefix_mismatch_behavior)":"error"/.test(JSON.stringify(providerOptions))
}

/** Which of the history's thinking blocks a request leaves out. */
export type Dropping = 'none' | 'stale' | 'all'

/**
 * Leaves out the thinking that Claude would refuse, and gives the metadata to keep with the thinking of its reply.
 * The API's own `drop_block` is not used: Bedrock's package, older packages and `between_tools` thinking lack it.
 */
export function dropThinking(
  prompt: readonly PromptMessage[],
  { tools, toolChoice }: { readonly tools?: readonly SdkTool[]; readonly toolChoice?: SdkToolChoice },
  dropping: Dropping,
): { prompt: readonly PromptMessage[]; stamp?: Metadata } {
  const restart = prompt.findLastIndex(
    ({ content }) => typeof content !== 'string' && content.some((part) => stampOf(part, 'restart')),
  )
  if (dropping === 'none' && restart < 0) return { prompt }
  // Under `none`, some releases of the packages send no tools.
  const prefix = createHash('sha256').update(JSON.stringify([tools, toolChoice?.type === 'none']))
  const digest = (): string => prefix.copy().digest('base64url').slice(0, 22)
  const kept = prompt.map((message, at) => {
    let sent = message
    if (message.role === 'assistant') {
      const before = digest()
      const holds = (part: PromptPart): boolean =>
        dropping !== 'all' && at >= restart && (dropping === 'none' || stampOf(part, 'prefix') === before)
      sent = { ...message, content: message.content.filter((part) => part.type !== 'reasoning' || holds(part)) }
    }
    // A message's own options hold only the cache mark, which moves and is not part of the prefix.
    prefix.update(JSON.stringify([sent.role, sent.content]))
    return sent
  })
  // `restart` keeps the thinking that was refused out of later requests too.
  return { prompt: kept, stamp: { toolyard: { prefix: digest(), ...(dropping === 'all' && { restart: true }) } } }
}

function stampOf({ providerOptions }: PromptPart, field: 'prefix' | 'restart'): Json | undefined {
  return isRecord(providerOptions) ? (providerOptions as Metadata).toolyard?.[field] : undefined
}
