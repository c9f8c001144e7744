import { expect, it, onTestFinished } from 'vitest'
import { connect } from '../../src/stores/connect.js'
import { parseLocation } from '../../src/stores/location.js'
import { mysql } from '../../src/stores/servers/mysql.js'
import { postgres } from '../../src/stores/servers/postgres.js'
import { migrate } from '../../src/stores/sql/migrate.js'
import { MIGRATIONS, TABLES } from '../../src/stores/sql/migrations.js'
import { execute, exists, runNow, select } from '../../src/stores/sql/program.js'
import * as schema from '../../src/stores/sql/schema.js'
import { table } from '../../src/stores/sql/table.js'
import { sqlite } from '../../src/stores/sqlite/dialect.js'
import { DURABLE, describeEach, freshDatabase } from '../support/databases.js'
import { open } from './helpers.js'

// If this fails, do not update a released version's file: name the new column or index in a new migration.
it.each(Object.entries({ sqlite, postgres, mysql }))('keeps the DDL of each version on %s', async (name, dialect) => {
  const versions = ['']
  runNow(migrate(dialect, 'here'), ({ sql, values, returns }) => {
    if (returns === 'rows') return sql === dialect.findIndex && versions.join().includes(`${values[1]} `) ? [{}] : []
    if (sql.startsWith('INSERT')) return versions.push('')
    versions[versions.length - 1] += `${sql};\n`
    return 0
  })
  for (const index of MIGRATIONS.keys()) {
    await expect(versions[index]).toMatchFileSnapshot(`ddl/${index + 1}.${name}.sql`)
  }
})

it('has every declared table in one migration', () => {
  const names = (tables: readonly { name: string }[]) => tables.map(({ name }) => name).sort()
  expect(names(TABLES)).toEqual(names(Object.values(schema)))
})

describeEach(DURABLE, 'migrations', (kind) => {
  const old = table('notes', { columns: { id: 'id' }, key: ['id'] })
  const notes = table('notes', {
    columns: { id: 'id', richText: 'json?', topic: 'id?' },
    key: ['id'],
    indexes: { byTopic: { on: ['topic'], sparse: 'topic' } },
  })
  const additions = {
    columns: [
      [notes, 'rich_text'],
      [notes, 'topic'],
    ],
    indexes: [[notes, 'toolyard_notes_by_topic']],
  } as const

  it.each(['an old', 'a new'])('add a table, columns and an index to %s store, even if cut short', async (age) => {
    const location = await freshDatabase(kind)
    const database = await connect(parseLocation(location)!)
    onTestFinished(() => database.close())
    const write = (work: (dialect: any) => any) => database.write(work, { sync: false })
    const upgrade = () => write((dialect) => migrate(dialect, 'here', [...MIGRATIONS, { tables: [notes] }, additions]))
    if (age === 'an old') await write((dialect) => migrate(dialect, 'here', [...MIGRATIONS, { tables: [old] }]))
    else await upgrade()
    await write(() => old.insert({ id: 'a' }))
    await upgrade()
    await write(() => execute('DELETE FROM toolyard_migrations WHERE version > ?', [MIGRATIONS.length]))
    await upgrade()

    const note = { id: 'b', richText: { a: '\0' }, topic: 'tea' }
    await write((dialect) => notes.upsert(dialect, note))
    const rows = await database.read(() => select('SELECT * FROM toolyard_notes ORDER BY id'))
    expect(rows.map(notes.decode)).toEqual([{ id: 'a' }, note])
    expect(await database.read(({ findIndex }) => exists(findIndex, [notes.name, 'toolyard_notes_by_topic']))).toBe(
      true,
    )
    await expect(open(location).journal.thread('t')).rejects.toMatchObject({ code: 'store-too-new', retryable: false })
  })
})
