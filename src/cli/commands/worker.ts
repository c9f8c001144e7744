import { ToolyardError } from '../../core/errors.js'
import { DEFAULT_CONCURRENCY } from '../../schedulers/scheduler.js'
import { openBackend } from '../../server/backend.js'
import { backgroundReporter } from '../../server/log.js'
import { withPath } from '../config.js'
import { type ServiceFlags, say, startService, stopSignal } from '../service.js'

interface WorkerFlags extends ServiceFlags {
  readonly concurrency?: number
}

export async function work(flags: WorkerFlags): Promise<void> {
  const service = await startService(flags)
  const { options, settings, log, modelNotice } = service
  const given = typeof options.worker === 'object' ? options.worker : {}
  const concurrency = flags.concurrency ?? given.concurrency ?? DEFAULT_CONCURRENCY
  // The backend may hold threads as soon as it opens, so listen for signals first.
  const stopped = stopSignal()
  const onError = options.onError ?? backgroundReporter(log)
  const backend = withPath(service, () =>
    openBackend({ ...options, worker: { ...given, concurrency }, onError }, settings),
  )
  // An idle store does not keep the process alive.
  setInterval(() => {}, 3_600_000)
  try {
    if (!backend.store.shared)
      throw new ToolyardError('invalid-option', 'A worker needs a store that is not in memory.')
    await backend.ready()
    const agents = [...backend.agents.keys()]
    log.info({ agents, concurrency }, 'working')
    say(`Toolyard is working for ${agents.join(', ')}`)
    if (modelNotice) say(modelNotice)
    log.info({ signal: await stopped }, 'draining')
  } finally {
    await backend.close()
    await service.flush()
  }
  // A tool that ignores its signal must not hold the process.
  process.exit()
}
