import type { Records } from './directory.js'

/** A user's tokens, a sign-in that has begun, a registered client, or the lock of a worker that is refreshing. */
export interface OAuthRecord {
  readonly id: string
  readonly kind: 'connection' | 'sign-in' | 'client' | 'lock'
  /** The record is erased with this owner, or with this thread. */
  readonly owner?: string
  readonly threadId?: string
  /** The server, as users know it. */
  readonly server?: string
  /** Encrypted JSON. */
  readonly sealed?: string
  readonly createdAt: number
}

export type OAuthRecords = Records<OAuthRecord, 'kind' | 'owner' | 'threadId'>

/** What an agent gives the toolsets that sign users in. */
export interface OAuthStore {
  /** Tells agents apart, as they may share a toolset and not a store. */
  readonly id: string
  readonly records: OAuthRecords
  readonly redirectUrl: string
  /** A function, so that logging a context shows no key. */
  encryptionKey(): string
}
