import { setImmediate as nextTurn } from 'node:timers/promises'
import type { DataScope } from '../core/store/artifacts.js'
import type { MemoryChanges, MemoryPosition, MemoryRepository } from '../core/store/memory.js'
import { KeywordIndex } from './keywords.js'
import { VectorIndex } from './vectors.js'

/** An embedding space: one model and one vector length. Vectors of different spaces are never compared. */
export interface Space {
  readonly id: string
  readonly dimensions: number
}

/** This process's index of one scope, which follows the store's changes, whoever made them. */
export class ScopeIndex {
  keywords = new KeywordIndex()
  vectors: VectorIndex
  /** Entries that have no vector in this space yet. */
  readonly unembedded = new Set<string>()
  #position: MemoryPosition = { epoch: 0, revision: 0 }
  #reading: Promise<void> = Promise.resolve()

  constructor(
    readonly repository: MemoryRepository,
    readonly scope: DataScope,
    readonly space: Space | undefined,
  ) {
    this.vectors = new VectorIndex(space?.dimensions ?? 0)
  }

  get bytes(): number {
    return this.keywords.bytes + this.vectors.bytes
  }

  /** Applies every change that was stored before this call. */
  catchUp(): Promise<void> {
    const read = (): Promise<void> => this.#read()
    this.#reading = this.#reading.then(read, read)
    return this.#reading
  }

  async #read(): Promise<void> {
    for (;;) {
      const changes = await this.repository.changes(this.scope, this.#position, this.space?.id)
      this.#apply(changes)
      if (!changes.more) return
      await nextTurn()
    }
  }

  #apply({ position, texts, vectors }: MemoryChanges): void {
    if (position.epoch !== this.#position.epoch) {
      this.keywords = new KeywordIndex()
      this.vectors = new VectorIndex(this.vectors.dimensions)
      this.unembedded.clear()
    }
    this.#position = position
    for (const { id, text } of texts) {
      if (text === undefined) {
        this.keywords.remove(id)
        this.vectors.remove(id)
        this.unembedded.delete(id)
      } else {
        this.keywords.add(id, text)
        if (this.space && !this.vectors.has(id)) this.unembedded.add(id)
      }
    }
    for (const { id, vector } of vectors) {
      this.vectors.add(id, vector)
      this.unembedded.delete(id)
    }
  }
}
