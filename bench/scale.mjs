// Does cost grow faster than the work? Each case runs on SQLite at one and ten times the size, in a fresh process.
// SHRINK divides the sizes, and CASES, such as waiting,tools, picks some.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { obedientModel } from './script.mjs'
import { inFreshProcess, scratchFolder, setting, significant } from './support.mjs'

const SHRINK = setting('SHRINK', 1)
const CASES = {
  waiting: { unit: 'threads waiting', size: 10_000, baseline: 10, fill: 'fillWaiting' },
  resume: { unit: 'events resumed', size: 1000, fill: 'fillThread' },
  session: { unit: 'summarised turns', size: 2000, baseline: 200, fill: 'fillSession', module: 'scale.reads.mjs' },
  fork: { unit: 'turns forked', size: 200, baseline: 20, fill: 'fillFork', module: 'scale-fork.sample.mjs' },
  inbox: { unit: 'threads with a 5 MB result', size: 40, fill: 'fillInbox', module: 'scale.reads.mjs' },
  crowd: { unit: 'runs at once', size: 500 },
  stats: { unit: 'calls in 30 days', size: 1_000_000, fill: 'fillCalls' },
  unique: { unit: 'items against uniqueItems', size: 10_000 },
  // A body may hold a million values, so these two are largest at ten times the size.
  messages: { unit: 'invalid chat messages', size: 40_000 },
  keys: { unit: 'unknown keys', size: 50_000 },
  limited: { unit: 'runs waiting on a rateLimit', size: 100 },
  queued: { unit: 'queued messages of 15 MB', size: 33, module: 'scale-content.sample.mjs' },
  streams: { unit: 'unread streams of a 15 MB session', size: 36, module: 'scale-content.sample.mjs' },
  tools: { unit: 'tools declared', size: 50 },
}
const names = process.env.CASES?.split(',') ?? Object.keys(CASES)
for (const name of names) assert.ok(name in CASES, `CASES takes ${Object.keys(CASES)}, not "${name}".`)

const model = await obedientModel()
const folder = scratchFolder()
const rows = {}
for (const name of names) {
  const { unit, size: usual, baseline, fill, module = 'scale.sample.mjs' } = CASES[name]
  async function measure(size, label) {
    const input = { model, size, store: join(folder, `${name}-${label}.db`) }
    const sample = (job) => inFreshProcess(new URL(module, import.meta.url), { ...input, job })
    if (fill) await sample(fill)
    return sample(name)
  }
  const size = Math.ceil(usual / SHRINK)
  const few = baseline && (await measure(baseline, 'few'))
  const [small, large] = [await measure(size, 'small'), await measure(size * 10, 'large')]
  for (const figure of Object.keys(small)) {
    rows[`${size} ${unit}: ${figure}`] = {
      ...(few && { [`with ${baseline}`]: significant(few[figure]) }),
      'at that size': significant(small[figure]),
      'at ten times': significant(large[figure]),
      growth: significant(large[figure] / small[figure]),
    }
  }
}
console.table(rows)
