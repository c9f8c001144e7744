import type { CatalogueRepository, Entries, EntryOf, Section } from '../../core/store/catalogue.js'
import type { Page, PageQuery } from '../../core/store/journal.js'
import { type Database, SYNCED } from './database.js'
import type { Dialect } from './dialect.js'
import { newestFirst } from './pages.js'
import { execute, idParameter, type Program, select } from './program.js'
import { catalogue, catalogueHistory, prompts, tools } from './schema.js'
import type { Table } from './table.js'

const TABLES: Readonly<Record<Section, Table>> = { tools, prompts }

export function sqlCatalogue({ read, write }: Database): CatalogueRepository {
  return {
    since: (revision) => read(() => since(revision)),
    save: (revision, entries) =>
      write((dialect) => save(dialect, revision, entries), { ...SYNCED, wasCommitted: () => isInHistory(entries) }),
    history: (section, code, query) => read(() => history(section, code, query)),
  }
}

function* head(): Program<number> {
  const [row] = yield* select<{ revision: number }>('SELECT revision FROM toolyard_catalogue WHERE id = 1')
  return row?.revision ?? 0
}

function* since(known: number): Program<Entries & { revision: number }> {
  let entries: Entries = { tools: [], prompts: [] }
  // A save between the two selects would be only half seen, so they repeat until the revision is stable.
  for (let revision = known; ; ) {
    const latest = yield* head()
    if (latest === revision) return { ...entries, revision }
    revision = latest
    entries = { tools: yield* changed('tools', known), prompts: yield* changed('prompts', known) }
  }
}

function* changed<Name extends Section>(section: Name, after: number): Program<EntryOf<Name>[]> {
  const table = TABLES[section]
  const rows = yield* select(`SELECT * FROM ${table.name} WHERE revision > ?`, [after])
  return rows.map(({ revision: _, ...row }) => table.decode<Record<string, unknown>>(row) as unknown as EntryOf<Name>)
}

function* save(dialect: Dialect, known: number, entries: Entries): Program<boolean> {
  const revision = known + 1
  const advance = 'UPDATE toolyard_catalogue SET revision = ? WHERE id = 1 AND revision = ?'
  // When two processes race to insert the first revision, the loser's work begins again.
  if (known === 0 && (yield* head()) === 0) yield* catalogue.insert({ id: 1, revision })
  else if (!(yield* execute(advance, [revision, known]))) return false
  for (const section of ['tools', 'prompts'] as const) {
    for (const entry of entries[section]) {
      yield* TABLES[section].upsert(dialect, { ...entry, revision })
      yield* catalogueHistory.insert({ shelf: section, code: entry.code, version: entry.version, entry })
    }
  }
  return true
}

function* isInHistory(entries: Entries): Program<boolean> {
  const sql = 'SELECT entry FROM toolyard_catalogue_history WHERE shelf = ? AND code = ? AND version = ?'
  for (const section of ['tools', 'prompts'] as const) {
    for (const entry of entries[section]) {
      const [row] = yield* select(sql, [section, entry.code, entry.version])
      if (row?.entry !== JSON.stringify(entry)) return false
    }
  }
  return true
}

function history<Name extends Section>(section: Name, code: string, query: PageQuery): Program<Page<EntryOf<Name>>> {
  return newestFirst(query, {
    columns: 'version, entry',
    from: catalogueHistory.name,
    counter: 'version',
    conditions: { 'shelf = ?': section, 'code = ?': idParameter(code) },
    itemOf: ({ entry }) => JSON.parse(entry as string),
  })
}
