import { setTimeout as sleep } from 'node:timers/promises'
import { type Logger, pino } from 'pino'
import { ToolyardError } from '../core/errors.js'
import { createLog } from '../server/log.js'
import { type Config, type ConfigFlags, loadConfig } from './config.js'
import { startExport } from './open-telemetry.js'
import { checkQueue } from './queue.js'

/** What `serve` and `worker` both take. */
export interface ServiceFlags extends ConfigFlags {
  readonly queue?: boolean | string
}

/** After the runs have drained, how long to wait for the last responses, and again for the last spans, to be sent. */
export const FLUSH_MS = 2000

/** Standard output carries the log. Messages for a person, above all the login link, go to standard error. */
export const say = (text: string): unknown => process.stderr.write(`${text}\n`)

interface Service extends Config {
  readonly log: Logger
  /** Sends the last spans. */
  flush(): Promise<void>
}

/** The config of a process that stays up, with its log and its telemetry started. */
export async function startService(flags: ServiceFlags): Promise<Service> {
  const config = await loadConfig(flags)
  const options = { ...config.options, queue: flags.queue ?? config.options.queue }
  await checkQueue(options)
  const exporter = startExport()
  const log = createLog(config.settings.logger ?? defaultLog())
  // A tool's stray promise must not end everyone's runs.
  process.on('unhandledRejection', (err) => log.error({ err }, 'a promise was rejected, and nothing handled it'))
  return {
    ...config,
    options: { ...options, telemetry: options.telemetry ?? exporter !== undefined },
    log,
    async flush() {
      await Promise.race([exporter?.shutdown().catch((err) => log.warn({ err }, 'the export failed')), sleep(FLUSH_MS)])
    },
  }
}

/** At a terminal, a line for each request would bury the link. */
function defaultLog(): Logger {
  const level = process.env.TOOLYARD_LOG_LEVEL?.trim().toLowerCase() || (process.stdout.isTTY ? 'warn' : 'info')
  const levels = [...Object.keys(pino.levels.values), 'silent']
  if (levels.includes(level)) return pino({ level })
  throw new ToolyardError('invalid-option', `TOOLYARD_LOG_LEVEL must be one of ${levels.join(', ')}.`)
}

/** A second signal is ignored, as npm forwards the Ctrl-C that the terminal has already sent. */
export function stopSignal(): Promise<string> {
  return new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve))
}
