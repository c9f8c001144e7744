// Does `toolyard replay` need more memory for more recordings? The model is in the process and answers at once.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { createAgent } from 'toolyard'
import config from './replay.config.mjs'
import { scratchFolder, setting } from './support.mjs'

const MOST = setting('RECORDINGS', 1000)
const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url))

const agent = createAgent(config)
for (let turn = 0; turn < 10; turn++) await agent.generate('Go', { threadId: 't' })
const recording = JSON.stringify(await agent.export('t'))
await agent.close()

function measure(count) {
  const folder = join(scratchFolder(), 'recordings')
  mkdirSync(folder)
  for (let at = 0; at < count; at++) writeFileSync(join(folder, `${at}.json`), recording)
  const command = [pathOf('../dist/cli/main.js'), 'replay', folder, '--config', pathOf('replay.config.mjs')]
  const env = { ...process.env, REPORT_MEMORY: '1' }
  const { status, stderr } = spawnSync(process.execPath, ['--expose-gc', ...command], { env, encoding: 'utf8' })
  assert.equal(status, 0, stderr)
  return [`${count} recordings`, JSON.parse(stderr)]
}

console.log(`Each recording has 20 steps and ${Math.round(recording.length / 1000)} kB.`)
console.table(Object.fromEntries([Math.ceil(MOST / 10), MOST].map(measure)))
