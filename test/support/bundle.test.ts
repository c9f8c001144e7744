import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { build } from 'rolldown'
import { expect, it, onTestFinished } from 'vitest'

const PROGRAM = `
import { createAgent } from ${JSON.stringify(resolve('dist/index.js'))}
import { mcpToolsets } from ${JSON.stringify(resolve('dist/mcp/index.js'))}
const content = [
  { type: 'file', data: Buffer.from('b1b1', 'hex'), mediaType: 'text/csv; charset=gb2312' },
  { type: 'file', data: 'a,b', name: 'a.csv' },
]
const respond = async ({ messages }) => ({ text: messages[0].content.map((file) => file.mediaType).join(), calls: [] })
const { text } = await createAgent({ model: { id: 'test:types', respond } }).generate({ role: 'user', content })
console.log(JSON.stringify([text, mcpToolsets('mcp.json')]))
`

it('takes the libraries that load on use into a bundle, which then runs without node_modules', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'toolyard-bundle-'))
  onTestFinished(() => rmSync(cwd, { recursive: true }))
  writeFileSync(join(cwd, 'program.mjs'), PROGRAM)
  writeFileSync(join(cwd, 'mcp.json'), '{ "mcpServers": {} } // none yet')
  await build({
    input: join(cwd, 'program.mjs'),
    platform: 'node',
    logLevel: 'silent',
    output: { dir: join(cwd, 'out'), entryFileNames: '[name].mjs', chunkFileNames: '[name]-[hash].mjs' },
  })
  const out = execFileSync(process.execPath, ['out/program.mjs'], { cwd, encoding: 'utf8', env: {} })
  expect(JSON.parse(out)).toEqual(['text/csv; charset=gbk,text/csv', []])
}, 60_000)
