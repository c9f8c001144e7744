// The threads that programs run on. A program has one to itself, so that ending it harms no other program.

import type { Worker } from 'node:worker_threads'
import { explainMissing } from '../support/optional-package.js'
import { installedPackages } from '../support/package.js'

const WORKER = import.meta.url?.endsWith('.ts') ? './src/code/from-source.mjs' : './dist/code/worker.js'
const NEED = { purpose: 'codeTool', install: 'quickjs-emscripten' }
const IDLE_MS = 60_000
/** QuickJS must reach the limit of its own stack first, since only that error has a line. */
const STACK_MB = 32

const idle = new Map<Worker, NodeJS.Timeout>()

/** Throws unless the sandbox is installed. */
export function workerFile(): string {
  const installed = installedPackages(NEED.purpose)
  try {
    installed.resolve(NEED.install)
  } catch (error) {
    throw explainMissing(error, NEED)
  }
  return installed.resolve(WORKER)
}

export function takeThread(): Worker {
  const thread = [...idle.keys()].at(-1) ?? startThread()
  forget(thread)
  thread.ref()
  return thread
}

/** Keeps a thread that is not computing, for the next program. */
export function keepThread(thread: Worker): void {
  thread.unref()
  idle.set(thread, setTimeout(endThread, IDLE_MS, thread).unref())
}

export function endThread(thread: Worker): void {
  forget(thread)
  void thread.terminate()
}

function startThread(): Worker {
  // A bundler would take the argument of an imported `Worker` for the name of a file.
  const threads = process.getBuiltinModule('node:worker_threads')
  const thread = new threads.Worker(workerFile(), { execArgv: [], env: {}, resourceLimits: { stackSizeMb: STACK_MB } })
  return thread.on('error', () => forget(thread))
}

function forget(thread: Worker): void {
  clearTimeout(idle.get(thread))
  idle.delete(thread)
}
