// The part of the AI SDK's provider specification, versions 3 and 4, that the adapter uses.
import type { Json, JsonObject } from '../../core/json.js'

/** Any AI SDK language model. It is loose, so that the types of every release fit. */
export interface LanguageModel {
  readonly specificationVersion: 'v3' | 'v4'
  readonly provider: string
  readonly modelId: string
  readonly supportedUrls?: SupportedUrls | PromiseLike<SupportedUrls>
  doGenerate(options: never): PromiseLike<unknown>
  doStream(options: never): PromiseLike<unknown>
}

/** By media type, such as `image/*`. */
export type SupportedUrls = Readonly<Record<string, readonly RegExp[]>>

/** By provider. What a reply carries as metadata goes back as options. */
export type Metadata = { readonly [provider: string]: JsonObject }

export interface PromptPart {
  readonly type: string
  readonly [field: string]: unknown
}

export type PromptMessage = { providerOptions?: Metadata } & (
  | { readonly role: 'system'; readonly content: string }
  | { readonly role: 'user' | 'assistant' | 'tool'; readonly content: PromptPart[] }
)

export interface SdkTool extends PromptPart {
  readonly providerOptions?: Metadata
}

export interface SdkToolChoice {
  readonly type: 'none' | 'required' | 'tool'
  readonly toolName?: string
}

export interface Warning {
  readonly type: string
  readonly feature?: string
  readonly details?: string
}

export interface Finish {
  readonly finishReason?: { readonly unified?: string; readonly raw?: string }
  readonly usage?: {
    readonly inputTokens?: { readonly total?: number; readonly cacheRead?: number; readonly cacheWrite?: number }
    readonly outputTokens?: { readonly total?: number; readonly reasoning?: number }
  }
  readonly providerMetadata?: Metadata
}

export type FileData = string | Uint8Array | { readonly data?: string | Uint8Array; readonly url?: URL }

/** What a stream yields, and what a whole reply's `content` holds. */
export type ReplyPart = { readonly providerMetadata?: Metadata } & (
  | { readonly type: 'text' | 'reasoning'; readonly text: string }
  | {
      readonly type: `${'text' | 'reasoning'}-${'start' | 'delta' | 'end'}`
      readonly id: string
      readonly delta?: string
    }
  | {
      readonly type: 'tool-input-start'
      readonly id: string
      readonly toolName: string
      readonly providerExecuted?: boolean
    }
  | { readonly type: 'tool-input-delta'; readonly id: string; readonly delta: string }
  | ({ readonly type: 'tool-call'; readonly input: string; readonly providerExecuted?: boolean } & OfCall)
  | ({
      readonly type: 'tool-result'
      readonly result: Json
      readonly isError?: boolean
      readonly preliminary?: boolean
    } & OfCall)
  | { readonly type: 'tool-approval-request' }
  | { readonly type: 'file' | 'reasoning-file'; readonly mediaType: string; readonly data: FileData }
  | { readonly type: 'custom'; readonly kind: string }
  | { readonly type: 'source'; readonly url?: string; readonly title?: string }
  | { readonly type: 'stream-start'; readonly warnings?: readonly Warning[] }
  | ({ readonly type: 'finish' } & Finish)
  | { readonly type: 'error'; readonly error: unknown }
)

interface OfCall {
  readonly toolCallId: string
  readonly toolName: string
}

export type PartOf<Type> = ReplyPart & { readonly type: Type }

export interface Generated extends Finish {
  readonly content: readonly ReplyPart[]
  readonly warnings?: readonly Warning[]
}

export interface Streamed {
  readonly stream: ReadableStream<ReplyPart>
}
