import type { JsonObject } from '../json.js'
import type { DataScope } from './artifacts.js'

export interface MemoryEntry {
  readonly id: string
  readonly text: string
  readonly metadata?: JsonObject
  readonly createdAt: number
}

export interface MemorySearch {
  /** `keyword` when no embeddings are set, or they could not be had. */
  readonly mode: 'semantic' | 'keyword'
  /** Best first. */
  readonly entries: readonly (MemoryEntry & { readonly score: number })[]
}

/** What is remembered for one scope. */
export interface Memory {
  /** The same text again adds nothing, so a call may be repeated after a crash. */
  remember(text: string, options?: { readonly metadata?: JsonObject }): Promise<MemoryEntry>
  search(query: string, options?: { readonly limit?: number }): Promise<MemorySearch>
  forget(id: string): Promise<void>
}

/** Where a reader stands in a scope's changes. A scope that was deleted and made anew has another `epoch`. */
export interface MemoryPosition {
  readonly epoch: number
  readonly revision: number
}

export interface MemoryChanges {
  readonly position: MemoryPosition
  readonly more: boolean
  /** Without `text`, the entry was forgotten. */
  readonly texts: readonly { readonly id: string; readonly text?: string }[]
  readonly vectors: readonly MemoryVector[]
}

export interface MemoryVector {
  readonly id: string
  readonly vector: Float32Array
}

/** How a store keeps memories. Each process builds its own index from `changes`. */
export interface MemoryRepository {
  /** Returns the entry as it is kept, which is the earlier one if the text is there already. */
  add(scope: DataScope, entry: Pick<MemoryEntry, 'text' | 'metadata'>): Promise<MemoryEntry>
  /** Vectors are kept apart by `model`. Those of entries that are gone are passed over. */
  addVectors(scope: DataScope, model: string, vectors: readonly MemoryVector[]): Promise<void>
  /** Those of them that exist, in no order. */
  find(scope: DataScope, ids: readonly string[]): Promise<MemoryEntry[]>
  /** The next changes after a position, or the first ones if that is of another epoch. */
  changes(scope: DataScope, after: MemoryPosition, model?: string): Promise<MemoryChanges>
  forget(scope: DataScope, id: string): Promise<void>
}
