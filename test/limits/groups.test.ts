import { readdirSync } from 'node:fs'
import { expect, it } from 'vitest'
import { limitGroups } from './manual.js'

it('has a file of cases for each group of limits', () => {
  const files = [...limitGroups().keys()].map((title) => `${title.toLowerCase().replaceAll(' ', '-')}.ts`)
  expect(readdirSync(new URL('cases', import.meta.url)).sort()).toEqual(files.sort())
})
