import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { createClient } from 'toolyard/client'
import { scratchFolder } from './support.mjs'

const here = (path) => fileURLToPath(new URL(path, import.meta.url))
const CLI = here('../dist/cli/main.js')

async function addressOf({ stderr }) {
  let said = ''
  for await (const line of createInterface(stderr)) {
    const [, url] = /listening on (\S+)/.exec(line) ?? []
    if (url) return url
    said += `${line}\n`
  }
  throw new Error(`The server did not start.\n${said}`)
}

/** A `toolyard serve` process on a new SQLite file. `memory()` needs a config that builds on server.config.mjs. */
export async function serve(config, env = {}) {
  const options = { cwd: scratchFolder(), env: { ...process.env, ...env } }
  const place = ['--config', here(config), '--store', join(options.cwd, 'bench.db')]
  const key = execFileSync(process.execPath, [CLI, 'keys', 'create', '--user', 'bench', ...place], options)
  const server = spawn(process.execPath, ['--expose-gc', CLI, 'serve', '--port', '0', ...place], {
    ...options,
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  })
  const exited = once(server, 'exit')
  const access = { baseURL: await addressOf(server), apiKey: `${key}`.trim() }
  server.stderr.resume()
  return {
    ...access,
    client: createClient(access),
    async memory() {
      server.send('memory')
      const [figures] = await once(server, 'message')
      return figures
    },
    async stop(signal) {
      server.kill(signal)
      await exited
    },
  }
}
