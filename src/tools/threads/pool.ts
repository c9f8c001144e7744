import { availableParallelism } from 'node:os'
import type { Piscina } from 'piscina'
import { messageOf, ToolyardError } from '../../core/errors.js'
import type { ToolContext } from '../../core/tool.js'
import { checkOptions, is, type Rules } from '../../support/options.js'
import { installedPackages } from '../../support/package.js'
import type { ThreadCall, ThreadReply } from './protocol.js'

export interface ThreadPoolOptions {
  /** How many threads there may be. The default leaves one core to the event loop, but is at least 2. */
  readonly size?: number
  /** The heap that each thread may use. The default is Node's. */
  readonly memoryMb?: number
}

const RULES: Rules<ThreadPoolOptions> = { size: is.positive, memoryMb: is.positive }
const IDLE_MS = 60_000
const WORKER = import.meta.url?.endsWith('.ts')
  ? './src/tools/threads/from-source.mjs'
  : './dist/tools/threads/worker.js'

/** Calls wait for a thread in this group, before their start is journalled, and not in the pool's own queue. */
export const POOL_GROUP = { name: 'toolyard:threads', concurrency: Math.max(availableParallelism() - 1, 2) }

let memoryMb: number | undefined
let pool: Piscina<ThreadCall, ThreadReply> | undefined

/** Sets up the one pool that all thread tools of the process share. Call it before the first of them runs. */
export function configureThreadPool(options: ThreadPoolOptions): void {
  checkOptions(options, RULES, { prefix: 'configureThreadPool: options.' })
  if (pool) throw new ToolyardError('invalid-option', 'configureThreadPool must be called before a thread tool runs.')
  POOL_GROUP.concurrency = options.size ?? POOL_GROUP.concurrency
  memoryMb = options.memoryMb ?? memoryMb
}

/** @internal An abort ends the thread, so it stops even code that never yields. */
export async function runOnThread(
  call: Omit<ThreadCall, 'port'>,
  { emit, abortSignal, tookEffect }: Pick<ToolContext, 'emit' | 'abortSignal' | 'tookEffect'>,
): Promise<ThreadReply> {
  pool ??= start()
  // Importing this would slow every `import 'toolyard'`.
  const { MessageChannel, receiveMessageOnPort } = process.getBuiltinModule('node:worker_threads')
  const { port1: progress, port2: port } = new MessageChannel()
  progress.on('message', emit)
  try {
    return await pool.run({ ...call, port }, { signal: abortSignal, transferList: [port] })
  } catch (cause) {
    abortSignal.throwIfAborted()
    const wasSent = (cause as Error)?.name !== 'DataCloneError'
    if (wasSent) tookEffect?.()
    const what = wasSent ? "The tool's thread died" : 'The input cannot go to a thread'
    throw new ToolyardError('internal', `${what}: ${messageOf(cause)}`, { cause })
  } finally {
    // The reply comes by another port, and can overtake the last of the progress.
    for (let late = receiveMessageOnPort(progress); late; late = receiveMessageOnPort(progress)) emit(late.message)
    progress.close()
  }
}

function start(): Piscina<ThreadCall, ThreadReply> {
  const installed = installedPackages('A thread tool')
  const { Piscina }: typeof import('piscina') = installed('piscina')
  const threads = new Piscina<ThreadCall, ThreadReply>({
    filename: installed.resolve(WORKER),
    minThreads: 0,
    maxThreads: POOL_GROUP.concurrency,
    idleTimeout: IDLE_MS,
    // Atomics would freeze a module's timers and sockets between calls.
    atomics: 'disabled',
    recordTiming: false,
    resourceLimits: memoryMb ? { maxOldGenerationSizeMb: memoryMb } : undefined,
  })
  // An uncaught error of a tool can kill an idle thread. Without a listener, that would end the process.
  return threads.on('error', (error) => {
    process.emitWarning(`An idle tool thread died: ${messageOf(error)}`, { type: 'ToolyardWarning' })
  })
}
