import type { WaitUntil } from '../agent/types.js'

/** Who is asking, from the application's own login. */
export interface ChatCaller {
  /** Unique across all tenants. With the chat's id, it names the thread. */
  readonly owner: string
  readonly permissions?: readonly string[] | undefined
  /** Given to each run. The page cannot change it. */
  readonly metadata?: Readonly<Record<string, unknown>> | undefined
}

export interface ChatOptions {
  /** Is given the run, which goes on after a dropped connection. */
  readonly waitUntil?: WaitUntil | undefined
  /** The most bytes of a request, apart from the files of earlier messages. 16 MiB by default. */
  readonly bodyBytes?: number | undefined
}

/** The shape of the AI SDK's `UIMessage`. */
export interface ChatUIMessage {
  readonly id: string
  readonly role: 'system' | 'user' | 'assistant'
  readonly parts: { readonly type: string; readonly [field: string]: unknown }[]
}
