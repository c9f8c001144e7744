import { setTimeout as sleep } from 'node:timers/promises'
import { ToolyardError } from '../../core/errors.js'
import { DEFAULT_CONCURRENCY } from '../../schedulers/scheduler.js'
import { openFleet } from '../../server/fleet.js'
import { backgroundReporter, createLog } from '../../server/log.js'
import { startExport } from '../open-telemetry.js'
import { defaultLog, FLUSH_MS, loadNode, type NodeFlags, say, stopSignal, withPath } from '../service.js'

interface WorkerFlags extends NodeFlags {
  readonly concurrency?: number
}

export async function work(flags: WorkerFlags): Promise<void> {
  const config = await loadNode(flags)
  const { options, settings } = config
  const exporter = startExport()
  const log = createLog(settings.logger ?? defaultLog())
  const given = typeof options.worker === 'object' ? options.worker : {}
  const concurrency = flags.concurrency ?? given.concurrency ?? DEFAULT_CONCURRENCY
  // From the moment that the fleet opens, it may hold threads.
  const stopped = stopSignal()
  const fleet = withPath(config, () =>
    openFleet(
      {
        ...options,
        worker: { ...given, concurrency },
        telemetry: options.telemetry ?? exporter !== undefined,
        onError: options.onError ?? backgroundReporter(log),
      },
      settings,
    ),
  )
  process.on('unhandledRejection', (err) => log.error({ err }, 'a promise was rejected, and nothing handled it'))
  // An idle store does not keep the process alive.
  setInterval(() => {}, 3_600_000)
  try {
    if (!fleet.store.shared) throw new ToolyardError('invalid-option', 'A worker needs a store that is not in memory.')
    await fleet.ready()
    const agents = [...fleet.agents.keys()]
    log.info({ agents, concurrency }, 'working')
    say(`Toolyard is working for ${agents.join(', ')}`)
    if (config.modelNotice) say(config.modelNotice)
    log.info({ signal: await stopped }, 'draining')
  } finally {
    await fleet.close()
    await Promise.race([exporter?.shutdown().catch((err) => log.warn({ err }, 'the export failed')), sleep(FLUSH_MS)])
  }
  // A tool that ignores its signal must not hold the process.
  process.exit()
}
