// What a step costs by each path: medians of ROUNDS fresh processes, of RUNS runs each. POSTGRES_URL names a scratch
// database, where the threads are left. The database server's own CPU is not counted.
import { join } from 'node:path'
import { obedientModel } from './script.mjs'
import { inFreshProcess, medians, scratchFolder, setting } from './support.mjs'

const { POSTGRES_URL } = process.env
const ROUNDS = setting('ROUNDS', 3)
const shared = { model: await obedientModel(), runs: setting('RUNS', 40) }
const folder = scratchFolder()

const paths = {
  'own client, memory': { store: undefined },
  'own client, SQLite': {},
  'AI SDK adapter, SQLite': { adapter: true },
}
if (POSTGRES_URL) paths['own client, PostgreSQL'] = { store: POSTGRES_URL }
else console.log('PostgreSQL is skipped: set POSTGRES_URL to a scratch database.')

const samples = Object.keys(paths).map((name) => [name, []])
for (let round = 0; round < ROUNDS; round++) {
  for (const [at, [name, taken]] of samples.entries()) {
    const input = { ...shared, store: join(folder, `${round}-${at}.db`), ...paths[name] }
    taken.push(await inFreshProcess(new URL('paths.sample.mjs', import.meta.url), input))
  }
}
console.table(Object.fromEntries(samples.map(([name, taken]) => [`a step: ${name}`, medians(taken)])))
