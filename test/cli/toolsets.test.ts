import { resolve } from 'node:path'
import { expect, test, vi } from 'vitest'
import { api } from '../openapi/api.js'
import { workspace } from './run.js'

vi.setConfig({ testTimeout: 60_000 })

const EVERYTHING = resolve('node_modules/@modelcontextprotocol/server-everything/dist/index.js')
const PETS = 'openapi: 3.0.3\npaths:\n  /pets:\n    get: { operationId: listPets }'

test('a JSON config names an API and an MCP server, whose tools an operator controls', async () => {
  const { seen, baseURL } = await api()
  const config = {
    openapi: { pets: { document: 'pets.yaml', baseURL, headers: { authorization: `Bearer \${PETS_KEY}` } } },
    mcpServers: { everything: { command: process.execPath, args: [EVERYTHING], filter: ['echo'] } },
  }
  const files = { 'app/config.json': JSON.stringify(config), 'app/pets.yaml': PETS, '.env': 'PETS_KEY=k1' }
  const space = workspace(files)
  const run = (...args: string[]) => space.run([...args, '--config', 'app/config.json'])

  expect((await run('doctor')).out).toMatch(/everything.*1 tool: echo.*pets: 1 tool: listPets/s)
  await run('tools', 'edit', 'listPets', '--approval')
  expect((await run('tools', 'list')).out).toMatch(/echo .* on .*everything.*listPets .* on, needs approval +pets/s)
  await run('tools', 'run', 'listPets')
  expect(seen).toEqual([])
  await run('tools', 'run', 'listPets', '--approve')
  expect(seen).toMatchObject([{ url: '/pets', headers: { authorization: 'Bearer k1' } }])
})

test('doctor names a document that is missing', async () => {
  const { out, code } = await workspace({ 'toolyard.config.json': '{"openapi":{"pets":"none.yaml"}}' }).run(['doctor'])
  expect([out, code]).toEqual([expect.stringMatching(/✗ pets: .*no such file/), 1])
})
