import { asText, isRecord, type Json, type JsonObject } from '../../core/json.js'
import type { AssistantMessage, FilePart } from '../../core/messages.js'
import { wireJson } from '../wire.js'
import type { Dialect } from './dialects.js'
import { type FileSupport, sdkData } from './files.js'
import type { Metadata, PromptMessage, PromptPart } from './spec.js'

/** One piece of a reply, in the order it came. `text` is left out where it equals the message's own. */
export type Block = { providerOptions?: Metadata } & (
  | { readonly type: 'text' | 'reasoning'; text?: string }
  /** Stands for the message's call at that position. */
  | { readonly type: 'call'; readonly index: number }
  | ({ readonly type: 'tool-call'; readonly input: Json } & ProviderRun)
  | ({ readonly type: 'tool-result'; readonly result: Json; readonly isError?: boolean } & ProviderRun)
  | { readonly type: 'file' | 'reasoning-file'; readonly file: FilePart }
  | { readonly type: 'custom'; readonly kind: string }
)

/** What the provider ran by itself. */
type ProviderRun = {
  readonly toolCallId: string
  readonly toolName: string
}

/**
 * Builds a reply's `echo`: what its provider needs back in later requests, such as signatures and the order of blocks.
 * Undefined if the message's text and calls are enough.
 */
export function echoOf(blocks: readonly Block[], own: { text: string; reasoning: string }): Json | undefined {
  // The provider refuses its own call without a result, unless that call is waiting for one of our calls.
  const waits = blocks.some(({ type }) => type === 'call')
  const answered = new Set(blocks.flatMap((block) => (block.type === 'tool-result' ? [block.toolCallId] : [])))
  const parts = blocks
    .filter((block) => block.type !== 'tool-call' || waits || answered.has(block.toolCallId))
    .map((block) =>
      'text' in block && block.text && block.text === own[block.type] ? { ...block, text: undefined } : block,
    )
  const plain = parts.every(
    (part, at) => !part.providerOptions && (part.type === 'call' || (at === 0 && part.type === 'text' && !part.text)),
  )
  return plain ? undefined : JSON.parse(JSON.stringify({ parts }))
}

/** The message as its provider sent it. `calls` are its calls, ready for the wire. */
export function echoedParts(
  message: Pick<AssistantMessage, 'content' | 'reasoning' | 'echo'>,
  calls: readonly PromptPart[],
  dialect: Dialect,
  version: FileSupport['version'],
): PromptPart[] | undefined {
  if (!isRecord(message.echo) || !Array.isArray(message.echo.parts)) return undefined
  const unplaced = new Map(calls.entries())
  const parts = (message.echo.parts as Block[]).flatMap((block): PromptPart[] => {
    switch (block.type) {
      case 'text':
      case 'reasoning': {
        const text = block.text ?? (block.type === 'text' ? message.content : (message.reasoning ?? ''))
        return block.type === 'text' && !text.trim() ? [] : [{ ...block, text }]
      }
      case 'call': {
        const call = unplaced.get(block.index)
        unplaced.delete(block.index)
        return call ? [{ ...call, providerOptions: block.providerOptions }] : []
      }
      case 'tool-call':
      case 'tool-result':
        return [providerRunPart(block, dialect)]
      case 'file':
      case 'reasoning-file': {
        const { file, ...rest } = block
        return [{ ...rest, mediaType: file.mediaType, data: sdkData(file, version) }]
      }
      default:
        return [block]
    }
  })
  return [...parts, ...unplaced.values()]
}

/** A reply that its provider paused. Unlike an echo, it keeps the call that has no result yet. */
export function pausedTurn(blocks: readonly Block[], dialect: Dialect, version: FileSupport['version']): PromptMessage {
  const echo = JSON.parse(wireJson({ parts: blocks }))
  return { role: 'assistant', content: echoedParts({ content: '', echo }, [], dialect, version) ?? [] }
}

function providerRunPart(
  block: Block & ProviderRun & { type: 'tool-call' | 'tool-result' },
  dialect: Dialect,
): PromptPart {
  if (dialect.ranCodeAsText && !block.providerOptions) {
    const { code, output } = (block.type === 'tool-call' ? block.input : block.result) as JsonObject
    const label = block.type === 'tool-call' ? 'Code that I ran' : 'Its output'
    return { type: 'text', text: `\n${label}:\n\`\`\`\n${asText(code ?? output ?? '')}\n\`\`\`\n` }
  }
  if (block.type === 'tool-call') return { ...block, providerExecuted: true }
  const { result, isError, ...rest } = block
  return { ...rest, output: { type: isError ? 'error-json' : 'json', value: result } }
}
