import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import type { Socket } from 'node:net'
import type { Readable } from 'node:stream'
import { deserializeMessage, type JSONRPCMessage, serializeMessage, type Transport } from '@modelcontextprotocol/client'
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio'
import spawn from 'cross-spawn'
import { LIMITS } from '../core/limits.js'
import { keepDigits } from './numbers.js'
import type { StdioServer } from './options.js'

/** How long a server has to exit after its stdin closes, and again after SIGTERM. */
const GRACE_MS = 1000
const STDERR_KEPT = 4000
const LONGEST_LINE = 2 * LIMITS.payloadSize
const HAS_GROUPS = process.platform !== 'win32'

const running = new Set<ChildProcess>()
process.on('exit', () => {
  for (const child of running) signalAll(child, 'SIGTERM')
})

/**
 * Unlike the SDK's transport, this one lets an idle process exit, starts the server only once, and ends what a
 * launcher such as `npx` started as well.
 */
export class StdioTransport implements Transport {
  onclose?: Transport['onclose']
  onerror?: Transport['onerror']
  onmessage?: Transport['onmessage']
  /** Why the process ended, once it has. */
  exitReason?: string
  /** The start of a line that has not ended yet. */
  #unread = ''
  #child?: ChildProcess
  #closed?: Promise<unknown>
  #stderrTail = ''

  constructor(private readonly server: StdioServer) {}

  /** The SDK knows a stdio transport by `pid` and `stderr`. */
  get pid(): number | null {
    return this.#child?.pid ?? null
  }

  get stderr(): Readable | null {
    return this.#child?.stderr ?? null
  }

  async start(): Promise<void> {
    const { command, args = [], env, cwd } = this.server
    if (cwd && !existsSync(cwd)) throw new Error(`its cwd, ${cwd}, does not exist`)
    const child = spawn(command.trim(), args, {
      cwd,
      env: { ...getDefaultEnvironment(), ...env },
      detached: HAS_GROUPS,
      windowsHide: true,
    })
    this.#child = child
    this.#watch(child)
    await once(child, 'spawn').catch((error: NodeJS.ErrnoException) => {
      const advice = /\S\s+\S/.test(command) ? '; put its arguments in args' : ''
      throw error.code === 'ENOENT' ? new Error(`the command was not found${advice}`) : error
    })
  }

  async send(message: JSONRPCMessage): Promise<void> {
    // A failed write means that the process has gone, which `onclose` reports with the reason.
    this.#child?.stdin?.write(serializeMessage(message))
  }

  async close(): Promise<void> {
    const child = this.#child
    if (!child) return
    child.ref()
    child.stdin?.end()
    const timers = (['SIGTERM', 'SIGKILL'] as const).map((signal, step) =>
      setTimeout(signalAll, GRACE_MS * (step + 1), child, signal),
    )
    await this.#closed
    timers.forEach(clearTimeout)
  }

  #watch(child: ChildProcess): void {
    const pipes = [child.stdin, child.stdout, child.stderr] as Socket[]
    running.add(child)
    child.on('error', (error) => this.onerror?.(error)).unref()
    for (const pipe of pipes) pipe.on('error', (error) => this.onerror?.(error)).unref()
    child.stdout?.setEncoding('utf8').on('data', (text: string) => this.#read(text))
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      const all = this.#stderrTail + text
      // Cut at white space, because redaction would not recognise half of a secret.
      this.#stderrTail = all.length > STDERR_KEPT ? all.slice(-STDERR_KEPT).replace(/^\S*/, '') : all
    })
    child.once('exit', () => {
      if (HAS_GROUPS) signalAll(child, 'SIGKILL')
      // A process that left the process group may still hold the pipes open.
      for (const pipe of pipes) setTimeout(() => pipe.destroy(), GRACE_MS).unref()
    })
    this.#closed = new Promise((resolve) => {
      child.once('close', (code, signal) => {
        running.delete(child)
        const said = this.#stderrTail.trim()
        if (child.pid) this.exitReason ??= `it exited with ${signal ?? `code ${code}`}${said && `, saying: ${said}`}`
        resolve(this.onclose?.())
      })
    })
  }

  #read(text: string): void {
    const [first = '', ...others] = text.split('\n')
    const lines = [this.#unread + first, ...others]
    this.#unread = lines.pop() ?? ''
    for (const line of lines) {
      try {
        this.onmessage?.(deserializeMessage(keepDigits(line)))
      } catch (error) {
        // Servers print logs among their messages.
        if (!(error instanceof SyntaxError)) this.onerror?.(error as Error)
      }
    }
    if (this.#unread.length > LONGEST_LINE) {
      this.#unread = ''
      this.exitReason ??= `it sent a message that exceeded the maximum size of ${LONGEST_LINE} characters`
      void this.close()
    }
  }
}

function signalAll({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  if (pid === undefined) return
  try {
    if (HAS_GROUPS) process.kill(-pid, signal)
    else spawn.sync('taskkill', ['/pid', String(pid), '/T', '/F'])
  } catch {
    // The processes have already exited.
  }
}
