import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { onTestFinished } from 'vitest'
import type { JournalEvent } from '../../src/core/events/index.js'
import type { Append, CallRow } from '../../src/core/store/journal.js'
import { createStore } from '../../src/stores/open.js'
import { freshDatabase, type Kind } from '../support/databases.js'

export const LONG = 600_000

export function open(location: string | undefined) {
  const store = createStore(location)
  onTestFinished(() => store.close())
  return store
}

export const freshJournal = async (kind: Kind) => open(await freshDatabase(kind)).journal

export function said(seq: number, text = 'hello', at = 1000 + seq): JournalEvent {
  return { type: 'model.responded', seq, at, runId: 'run', model: 'm', text, elapsedMs: 1 }
}

export function commit(threadId: string, seq: number, rest: Partial<Append> = {}): Append {
  return { threadId, agent: 'a', status: 'running', events: [said(seq)], calls: [], sync: false, ...rest }
}

export function callRow(id: string, threadId: string, rest: Partial<CallRow> = {}): CallRow {
  return { id, threadId, agent: 'a', name: 'tool', state: 'running', proposedAt: 1000, ...rest }
}

/** Runs a task of child.mjs in a process that has to end by itself. `limits` is a shell command to run first. */
export function inChild(task: string, location: string, limits = 'true') {
  const script = fileURLToPath(new URL('child.mjs', import.meta.url))
  return promisify(execFile)('sh', ['-c', `${limits} && exec "$@"`, 'sh', process.execPath, script, task, location])
}
