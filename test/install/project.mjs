import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

/** A user's folder, and the programs that they run in it. */
export function projectIn(cwd) {
  mkdirSync(cwd, { recursive: true })
  const path = (name) => join(cwd, name)
  const write = (name, text) => writeFileSync(path(name), text)
  const bin = path('node_modules/.bin/toolyard')

  const run = (command, ...args) =>
    new Promise((resolve, reject) => {
      execFile(command, args, { cwd, timeout: 600_000 }, (error, stdout, stderr) =>
        error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve({ stdout: stdout.trim(), stderr }),
      )
    })

  /** Runs `toolyard serve` for the length of test `t`, and gives its address. */
  function serve(t) {
    const server = spawn(bin, ['serve', '--port', '0'], { cwd, stdio: ['ignore', 'ignore', 'pipe'] })
    const closed = once(server, 'close')
    t.after(() => server.kill() && closed)
    return new Promise((resolve, reject) => {
      let said = ''
      server.stderr.on('data', (text) => {
        said += text
        const url = /listening on (\S+)\n/.exec(said)?.[1]
        if (url) resolve(url)
      })
      closed.then(() => reject(new Error(`The server stopped:\n${said}`)), reject)
    })
  }

  return {
    path,
    write,
    run,
    serve,
    toolyard: (...args) => run(bin, ...args),
    install: (...specs) => run('npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', ...specs),
  }
}
