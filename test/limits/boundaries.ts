import { afterEach, expect, it, vi } from 'vitest'
import { catalogue } from './cases/catalogue.js'
import { data } from './cases/data.js'
import type { Cases } from './cases/helpers.js'
import { mcp } from './cases/mcp.js'
import { models } from './cases/models.js'
import { runs } from './cases/runs.js'
import { server } from './cases/server.js'
import { tools } from './cases/tools.js'
import { amountOf, tableUnder } from './manual.js'

const cases: Cases = { ...models, ...runs, ...tools, ...catalogue, ...mcp, ...data, ...server }
const rows = tableUnder('Limits') as [what: string, limit: string][]

afterEach(() => void vi.useRealTimers())

it('has a case for each row, and a row for each case', () => {
  expect(Object.keys(cases).sort()).toEqual(rows.map(([what]) => what).sort())
})

for (const [what, limit] of rows) it(`${what}: ${limit}`, () => cases[what]!(amountOf(limit)))
