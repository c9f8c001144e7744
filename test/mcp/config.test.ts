import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { mcpToolset, mcpToolsets } from '../../src/mcp/index.js'
import { call, callThenEcho, testAgent } from '../support/agents.js'
import { listen, OLD_SERVER, oldServer, scratch } from './helpers.js'

const reference = (name: string) => `\${${name}}`

function saved(content: string | Buffer) {
  const path = scratch('mcp.json')
  writeFileSync(path, content)
  return path
}

test.each([
  ['mcpServers', 'utf8'],
  ['servers', 'utf8'],
  ['MCPServers', 'utf16le'],
] as const)('reads %s in %s, with a BOM, comments and CRLF', async (key, encoding) => {
  vi.stubEnv('TEST_SERVER', OLD_SERVER)
  onTestFinished(() => void vi.unstubAllEnvs())
  const text = `\uFEFF{ // ours
    "${key}": {
      "old": { "Command": ${JSON.stringify(process.execPath)}, "args": ["${reference('env:TEST_SERVER')}"],
        "env": { "PORT": 80 }, "filter": ["pid", "die"], "disabledTools": ["die"], "timeout": 60, "autoApprove": [], },
      /* unset references do not matter here */ "off": { "url": "${reference('TEST_UNSET')}", "disabled": true },
    } }`
  const toolsets = mcpToolsets(saved(Buffer.from(text.replaceAll('\n', '\r\n'), encoding)))
  onTestFinished(() => toolsets[0]?.close?.())
  expect(toolsets.map(({ name }) => name)).toEqual(['old'])
  expect(Object.keys(await toolsets[0]!.tools({} as any))).toEqual(['pid'])
})

test('takes an object, and a fallback for a reference', async () => {
  const keys: unknown[] = []
  const { url } = await listen((request, response) => response.writeHead(401).end(`${keys.push(request.headers.key)}`))
  const [toolset] = mcpToolsets({ mcpServers: { a: { url, headers: { key: reference('TEST_UNSET:-spare') } } } })
  await expect(toolset!.tools({} as any)).rejects.toThrow(/"a".*401/)
  expect(keys[0]).toBe('spare')
})

test.each([
  [{}, 'either a command or a url'],
  [{ command: 'x', args: 'a b' }, 'args must be a list'],
  [{ command: 'x', disabled: 'yes' }, 'disabled must be true or false'],
  [{ comand: 'x' }, 'Did you mean command?'],
  [{ url: 'localhost:80' }, 'url must be an http(s) address'],
  [{ url: reference('TEST_UNSET') }, 'TEST_UNSET'],
  [{ type: 'ws', url: 'http://127.0.0.1/ws' }, 'Streamable HTTP'],
])('refuses %j, naming the file and the server', (entry, cause) => {
  const path = saved(JSON.stringify({ mcpServers: { files: entry } }))
  expect(() => mcpToolsets(path)).toThrow(`${path}, server "files": `)
  expect(() => mcpToolsets(path)).toThrow(cause)
})

test('names a file that is missing, broken or of another kind, and quotes none of it', () => {
  expect(() => mcpToolsets(scratch('none.json'))).toThrow(/none\.json: there is no such file/)
  expect(() => mcpToolsets(saved('{ "key": hunter2 }'))).toThrow(/mcp\.json: it is not valid JSON(?!.*hunter2)/)
  expect(() => mcpToolsets(saved('[]'))).toThrow(/mcpServers/)
})

test('refuses an unknown option at once', () => {
  expect(() => mcpToolset({ command: 'x' }, { filtr: [] } as any)).toThrow('Did you mean filter?')
})

test('an unusable entry that is optional gives a warning in place of its tools', async () => {
  const mcpServers = { bad: { url: reference('TEST_UNSET'), optional: true }, good: { command: 'x' } }
  const [bad, good] = mcpToolsets({ mcpServers })
  const warn = vi.fn()
  expect([await bad!.tools({ warn } as any), good!.name]).toEqual([{}, 'good'])
  expect(warn).toHaveBeenCalledWith(expect.stringMatching(/"bad".*TEST_UNSET/))
  const strict = { bad: { optional: false } }
  expect(() => mcpToolsets({ mcpServers: strict }, { optional: true })).toThrow('either a command or a url')
})

test.each([
  ['the project', 'server.mjs'],
  ['the current directory', relative('.', OLD_SERVER)],
])('finds a relative path from %s', async (_, script) => {
  const folder = scratch('.vscode')
  mkdirSync(folder)
  writeFileSync(join(dirname(folder), 'server.mjs'), `import ${JSON.stringify(OLD_SERVER)}`)
  const path = join(folder, 'mcp.json')
  writeFileSync(path, JSON.stringify({ servers: { a: { type: 'stdio', command: process.execPath, args: [script] } } }))
  const [toolset] = mcpToolsets(path)
  onTestFinished(() => toolset?.close?.())
  expect(await toolset!.tools({} as any)).toHaveProperty('pid')
})

test('a name that two servers share gets each server’s name, and the others stay', async () => {
  const [wiki, mail] = [oldServer(), oldServer()]
  const mcpServers = { wiki: { ...wiki.server, filter: ['pid', 'grow'] }, mail: { ...mail.server, filter: ['pid'] } }
  const model = callThenEcho(call('mail_pid', {}), call('grow', {}))
  const { calls } = await testAgent({ model, toolsets: mcpToolsets({ mcpServers }) }).generate('go')
  expect(calls.map(({ outcome }) => outcome)).toEqual(['ok', 'ok'])
  expect([wiki.logged('tools/call'), mail.logged('tools/call')]).toEqual([['tools/call grow'], ['tools/call pid']])
})
