import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { anyTool, call, callThenEcho, testAgent } from '../support/agents.js'
import { workspace } from './run.js'

const CONFIG = `
const paying = (amount, price) => ({
  id: 'test:' + amount,
  price,
  respond: async ({ messages }) => ({
    text: messages.length === 1 ? '' : 'Paid.',
    calls: messages.length === 1 ? [{ name: 'pay', input: { to: 'ann', amount } }] : [],
    usage: { inputTokens: 1000, outputTokens: 10 },
  }),
})
export default {
  model: paying(5, { input: 2, output: 10 }),
  models: { usual: { model: paying(5, { input: 2, output: 10 }) }, odd: { model: paying('lots') } },
  store: 'runs.db',
  tools: { pay: { inputSchema: { type: 'object', properties: { amount: { type: 'number' } } }, execute: () => process.exit(9) } },
}`

async function project(files: Record<string, string> = {}) {
  const space = workspace({ 'toolyard.config.mjs': CONFIG, ...files })
  const model = callThenEcho(call('pay', { amount: 5, to: 'ann' }))
  const agent = testAgent({
    model,
    store: join(space.cwd, 'runs.db'),
    tools: { pay: anyTool({ execute: () => 'ok' }) },
  })
  for (const owner of ['ann', 'bob']) await agent.generate('Pay', { threadId: owner, owner })
  await agent.close()
  return space
}

describe('toolyard replay', () => {
  it('compares models on an exported thread, with a diff and a table', async () => {
    const { run } = await project()
    expect(await run(['threads', 'export', 'ann', '-o', 'ann.json', '--mask', 'emial'])).toMatchObject({
      code: 0,
      err: expect.stringContaining('No field is named "emial"'),
    })
    const { code, out } = await run(['replay', 'ann.json', '--model', 'usual', '--model', 'odd'])
    expect(out).toContain(
      'ann.json · odd · step 1\n  pay {\n-   "amount": 5,\n+   "amount": "lots",\n    "to": "ann"\n',
    )
    expect(out).toMatch(/usual +100% \(2\/2\) +0 +0 +2,000 +20 +\$0\.0042 /)
    expect(out).toMatch(/odd +50% \(1\/2\) +1 +0 +2,000 +20 +unknown /)
    expect(code).toBe(1)
  })

  it('takes a query and a comparison, prints JSON, and leaves the store as it was', async () => {
    const { run, cwd } = await project({ 'loose.mjs': 'export default (a, b) => a.calls.length === b.calls.length' })
    const before = readFileSync(join(cwd, 'runs.db'))
    const { code, out } = await run(['replay', '--owner', 'bob', '--model', 'odd', '--compare', 'loose.mjs', '--json'])
    expect([code, JSON.parse(out)]).toMatchObject([
      0,
      { same: true, results: [{ recording: 'bob', differences: [] }], models: [{ model: 'odd', steps: 2, agreed: 2 }] },
    ])
    expect(readFileSync(join(cwd, 'runs.db')).equals(before)).toBe(true)
  })

  it('names the place of a damaged file, and goes on with the others', async () => {
    const { run } = await project({ 'kept/cut.json': '{\n  "format": "toolyard-recording",\n  "steps": [' })
    await run(['threads', 'export', 'ann', '-o', 'kept/whole.json'])
    const { code, out, err } = await run(['replay', 'kept'])
    expect(err).toMatch(/cut\.json: .*line 3/)
    expect([code, out]).toEqual([1, expect.stringContaining('100% (2/2)')])
  })
})
