import { symlinkSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { inspect } from 'node:util'
import { expect, it } from 'vitest'
import { parseLocation } from '../../src/stores/location.js'
import { createStore } from '../../src/stores/open.js'
import { freshFolder } from '../support/databases.js'

it.each([undefined, ':memory:', 'sqlite::memory:', 'file::memory:'])('takes %s for memory', (location) => {
  expect(parseLocation(location)).toBeUndefined()
  expect(createStore(location).shared).toBe(false)
})

it.each([
  ['a b.db', ['./x/../a b.db', ' a b.db\r\n', 'sqlite:a b.db', 'file:a%20b.db', pathToFileURL(resolve('a b.db')).href]],
  [join(homedir(), 'a.db'), ['~/a.db']],
  ['postgres://u:p%40@localhost/db?a=1&b=2', ['PostgreSQL://u:p@@LOCALHOST:5432/db/?b=2&a=1']],
  ['mysql://u@localhost/db', ['MYSQL://u@localhost:3306/db']],
])('spells %s one way', (location, spellings) => {
  for (const spelling of [...spellings, parseLocation(location)])
    expect(parseLocation(spelling)).toBe(parseLocation(location))
})

it('sees through a link to a file that does not exist yet', () => {
  const [real, link] = [freshFolder(), join(freshFolder(), 'link')]
  symlinkSync(real, link)
  expect(parseLocation(join(link, 'new', 'a.db'))).toBe(join(real, 'new', 'a.db'))
})

it.each([
  '',
  'data/',
  5,
  'redis://u:hunter2@localhost',
  'jdbc:mysql://u:hunter2@localhost/db',
  '"postgres://u:hunter2@localhost/db"',
  'postgres:/u:hunter2@localhost/db',
  'postgres://u:hunter2@localhost:port/db',
  'postgres://u:1/hunter2@localhost/db',
  'postgres://u:1#hunter2@localhost/db',
  'mysql://u:hunter2%@localhost/db',
  'mysql://u:hunter2@localhost',
  'host=localhost password=hunter2',
])('refuses %j without showing a password', async (location: any) => {
  const error = await (async () => parseLocation(location))().catch((error) => error)
  expect(error).toMatchObject({ code: 'invalid-option', message: expect.stringMatching(/^store /) })
  expect(inspect(error)).not.toContain('hunter2')
})
