import type { Json } from './json.js'

export interface TextPart {
  readonly type: 'text'
  readonly text: string
}

/** An image or any other file. It has either `data` or `url`. */
export interface FilePart {
  readonly type: 'file'
  readonly mediaType: string
  /** Base64. */
  readonly data?: string
  readonly url?: string
  readonly name?: string
}

export type Part = TextPart | FilePart

export interface SystemMessage {
  readonly role: 'system'
  readonly content: string
}

export interface UserMessage {
  readonly role: 'user'
  readonly content: string | readonly Part[]
  /** The name of a long-running tool, when this brings its outcome and is not from the user. */
  readonly outcomeOf?: string
}

/** A call as the history holds it. */
export interface MessageCall {
  /** Ours: unique everywhere. */
  readonly id: string
  /** The provider's, which may be missing or repeated. Kept only to send it back. */
  readonly wireId?: string
  readonly name: string
  /** `{}` when the model's arguments could not be read. */
  readonly input: Json
  /** Opaque data, such as a signature, for the model named by the message's `model`. */
  readonly echo?: Json
}

export interface AssistantMessage {
  readonly role: 'assistant'
  /** The visible text. */
  readonly content: string
  readonly reasoning?: string
  readonly calls?: readonly MessageCall[]
  /** The `id` of the model that wrote it. */
  readonly model?: string
  /** The size of the conversation up to here, by the provider's count. */
  readonly contextTokens?: number
  /** Opaque data that only the provider that made it may be sent. */
  readonly echo?: Json
}

/** Every call has exactly one. They follow their assistant message at once, in the order of its calls. */
export interface ToolMessage {
  readonly role: 'tool'
  readonly callId: string
  readonly name: string
  /** What the model reads. It may be empty. */
  readonly content: string
  readonly files?: readonly FilePart[]
  readonly isError?: boolean
}

/** A message never changes once a model has seen it, so clients may cache its wire form by identity. */
export type Message = SystemMessage | UserMessage | AssistantMessage | ToolMessage

export function filesOf(message: Message): readonly FilePart[] {
  if (message.role === 'tool') return message.files ?? []
  return typeof message.content === 'string' ? [] : message.content.filter((part) => part.type === 'file')
}

export function textOf(content: string | readonly Part[]): string {
  if (typeof content === 'string') return content
  return content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n')
}
