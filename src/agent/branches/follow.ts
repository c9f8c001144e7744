import type { AgentEvent } from '../../core/events/index.js'
import type { Store } from '../../core/store/index.js'
import type { Dependencies } from '../../runtime/dependencies.js'
import { followStored } from '../../runtime/following/follow.js'
import { throughOutage } from '../../runtime/outage.js'
import { currentBranch } from './read.js'
import { BranchTree } from './tree.js'

const POLL_MS = 500

/** The place after event `seq` of a branch. */
export interface Position {
  readonly branch: string
  readonly seq: number
}

export interface Followed {
  readonly branch: string
  /** After a switch, the events that the reader has are this branch's only up to the `seq` in `after`. */
  readonly event: AgentEvent | { readonly type: 'branch.switched'; readonly after: number }
}

interface Reader {
  readonly branch: string
  readonly switched: AbortController
}

/** Switches conversations between their branches, and takes their readers along: at once here, and by polling elsewhere. */
export class BranchSwitcher {
  readonly #store: Store
  readonly #readers = new Map<string, Set<Reader>>()
  #timer: NodeJS.Timeout | undefined

  constructor(store: Store) {
    this.#store = store
  }

  /** False if the conversation has no such branch. */
  async select(rootId: string, branch: string): Promise<boolean> {
    const isKnown = await this.#store.journal.selectBranch(rootId, branch)
    if (isKnown) this.#tell(rootId, branch)
    return isKnown
  }

  /** The events of whichever branch is current, with references in place of stored content. */
  async *follow(deps: Dependencies, rootId: string, from: Position, signal: AbortSignal): AsyncGenerator<Followed> {
    const { journal, closing } = deps
    let { branch, seq } = from
    while (!signal.aborted && !closing.aborted) {
      const reader = { branch, switched: new AbortController() }
      const leave = this.#join(rootId, reader)
      try {
        const current = await throughOutage({ signal: closing }, () => currentBranch(journal, rootId))
        if (current !== branch) {
          const tree = new BranchTree(await journal.branchesOf(rootId))
          seq = Math.min(seq, tree.lastSharedSeq(branch, current))
          branch = current
          yield { branch, event: { type: 'branch.switched', after: seq } }
          continue
        }
        const until = AbortSignal.any([signal, reader.switched.signal])
        for await (const event of followStored(deps, branch, { after: seq, live: true, signal: until })) {
          if ('seq' in event) seq = event.seq
          yield { branch, event }
        }
        // Only the deletion of the thread ends its events unasked.
        if (!until.aborted) return
      } finally {
        leave()
      }
    }
  }

  #join(rootId: string, reader: Reader): () => void {
    const readers = this.#readers.get(rootId) ?? new Set()
    this.#readers.set(rootId, readers.add(reader))
    this.#pollSoon()
    return () => {
      if (readers.delete(reader) && readers.size === 0) this.#readers.delete(rootId)
    }
  }

  #tell(rootId: string, current: string): void {
    for (const { branch, switched } of this.#readers.get(rootId) ?? []) if (branch !== current) switched.abort()
  }

  #pollSoon(): void {
    if (this.#store.shared && this.#readers.size > 0) this.#timer ??= setTimeout(() => this.#poll(), POLL_MS).unref()
  }

  async #poll(): Promise<void> {
    // A store that is down has nothing new to tell, and those who write to it report it.
    const current = await this.#store.journal.currentBranches([...this.#readers.keys()]).catch(() => [])
    for (const [rootId, branch] of current) this.#tell(rootId, branch)
    this.#timer = undefined
    this.#pollSoon()
  }
}
