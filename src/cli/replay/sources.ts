// The recordings to replay. Each is read only when its turn comes.
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { invalidInput } from '../../core/errors.js'
import type { Recording } from '../../core/recording.js'
import type { Journal, ThreadQuery } from '../../core/store/journal.js'
import { exportThread } from '../../runtime/replay/export.js'
import { checkRecording } from '../../schema/recording.js'
import { parseJsonc } from '../../support/jsonc.js'
import { readText } from '../../support/text-files.js'

const THREADS_PER_PAGE = 500

export interface Source {
  readonly name: string
  read(): Promise<Recording>
}

/** A folder stands for the JSON files in it and below it. */
export function fileSources(paths: readonly string[]): Source[] {
  return paths.flatMap(filesAt).map((name) => ({ name, read: async () => checkRecording(parse(readText(name))) }))
}

function filesAt(path: string): string[] {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (!stats) throw invalidInput(`There is no file or folder at ${path}. For a thread in the store, use --thread.`)
  if (!stats.isDirectory()) return [path]
  const names = readdirSync(path, { recursive: true, encoding: 'utf8' })
  return names
    .filter((name) => /(^|[\\/])[^.\\/][^\\/]*\.jsonc?$/i.test(name))
    .sort()
    .map((name) => join(path, name))
}

/** The slower parser takes comments, and says on which line a fault is. */
function parse(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return parseJsonc(text)
  }
}

export function threadSources(journal: Journal, ids: readonly string[]): Source[] {
  return ids.map((id) => ({ name: id, read: () => exportThread(journal, id, {}) }))
}

export async function findThreads(journal: Journal, query: ThreadQuery, most: number): Promise<string[]> {
  const ids: string[] = []
  let cursor: string | undefined
  do {
    const page = await journal.list({ ...query, cursor, limit: Math.min(most - ids.length, THREADS_PER_PAGE) })
    ids.push(...page.items.map(({ id }) => id))
    cursor = page.nextCursor
  } while (cursor && ids.length < most)
  return ids
}
