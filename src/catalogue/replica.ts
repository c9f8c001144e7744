import { setTimeout as pause } from 'node:timers/promises'
import { backoffMs } from '../core/retry.js'
import type { CatalogueRepository } from '../core/store/catalogue.js'
import { Draft, type Signature, type Snapshot } from './draft.js'

const LONGEST_PAUSE_MS = 50

/** This process's copy of the catalogue. */
export class Replica {
  #snapshot: Snapshot = { revision: 0, tools: new Map(), prompts: new Map() }
  #reading: Promise<unknown> = Promise.resolve()
  #nextRead: Promise<Snapshot> | undefined
  #editing: Promise<unknown> = Promise.resolve()

  constructor(private readonly repository: CatalogueRepository) {}

  /** Includes every save that finished before this call. Callers share a read only if it has not started yet. */
  latest(): Promise<Snapshot> {
    if (this.#nextRead) return this.#nextRead
    this.#nextRead = this.#reading.then(() => {
      this.#nextRead = undefined
      return this.#read()
    })
    this.#reading = this.#nextRead.catch(() => {})
    return this.#nextRead
  }

  /** When another process saves first, `change` runs again on top of what it saved, so neither edit is lost. */
  edit<Result>(signature: Signature, change: (draft: Draft) => Promise<Result>): Promise<Result> {
    const edited = this.#editing.then(async () => {
      for (let attempt = 1; ; attempt++) {
        const snapshot = await this.latest()
        const draft = new Draft(snapshot, signature)
        const result = await change(draft)
        const entries = { tools: [...draft.tools.changed.values()], prompts: [...draft.prompts.changed.values()] }
        if (entries.tools.length + entries.prompts.length === 0) return result
        if (await this.repository.save(snapshot.revision, entries)) return result
        await pause(backoffMs(attempt, Math.random(), 1, LONGEST_PAUSE_MS))
      }
    })
    this.#editing = edited.catch(() => {})
    return edited
  }

  async #read(): Promise<Snapshot> {
    const known = this.#snapshot
    const { revision, tools, prompts } = await this.repository.since(known.revision)
    if (revision !== known.revision)
      this.#snapshot = { revision, tools: merged(known.tools, tools), prompts: merged(known.prompts, prompts) }
    return this.#snapshot
  }
}

function merged<Entry extends { readonly code: string }>(
  known: ReadonlyMap<string, Entry>,
  changed: readonly Entry[],
): Map<string, Entry> {
  return new Map([...known, ...changed.map((entry) => [entry.code, entry] as const)])
}
