import { once } from 'node:events'
import { createServer as createHttpServer, type Server as HttpServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { getRequestListener } from '@hono/node-server'
import { messageOf, ToolyardError } from '../../core/errors.js'
import { createServer } from '../../server/index.js'
import { withPath } from '../config.js'
import { FLUSH_MS, type ServiceFlags, say, startService, stopSignal } from '../service.js'

interface ServeFlags extends ServiceFlags {
  /** False for `--no-worker`. */
  readonly worker: boolean
  readonly port: number
  readonly host: string
}

/** Longer than the minute for which proxies keep an idle connection, so that none is closed as it is reused. */
const KEEP_ALIVE_MS = 65_000

export async function serve(flags: ServeFlags): Promise<void> {
  const service = await startService(flags)
  const { options, settings, log, modelNotice } = service
  const worker = flags.worker && options.worker
  const server = withPath(service, () => createServer({ ...options, ...settings, worker, logger: log }))
  // Tools share the process, and must find the real Request and Response in it.
  const http = createHttpServer(getRequestListener(server.fetch, { overrideGlobalObjects: false }))
  http.keepAliveTimeout = KEEP_ALIVE_MS
  try {
    await server.ready()
    const url = `${await listen(http, flags)}${settings.basePath ?? ''}`
    const stopped = stopSignal()
    const link = await server.firstAdminLink(options.publicUrl ?? url)
    log.info({ url }, 'listening')
    say(`Toolyard is listening on ${url}`)
    if (modelNotice) say(modelNotice)
    if (link) say(`No admin has a password yet. This link logs one in, once, within a day:\n  ${link}`)
    log.info({ signal: await stopped }, 'draining')
  } finally {
    const closed = new Promise((resolve) => http.close(resolve))
    await server.close()
    http.closeIdleConnections()
    await Promise.race([closed, sleep(FLUSH_MS)])
    await service.flush()
  }
  // A tool that ignores its signal, or a connection of the config's, must not hold the process.
  process.exit()
}

/** Returns the URL by which this machine reaches it. */
async function listen(http: HttpServer, { host, port }: ServeFlags): Promise<string> {
  if (!host.trim()) throw new ToolyardError('invalid-option', '--host is empty. For every address, give 0.0.0.0.')
  try {
    await once(http.listen(port, host), 'listening')
  } catch (cause) {
    const busy = (cause as NodeJS.ErrnoException).code === 'EADDRINUSE'
    const why = busy ? 'the port is in use. Choose another with --port.' : messageOf(cause)
    throw new ToolyardError('invalid-option', `Cannot listen on ${host}:${port}: ${why}`, { cause })
  }
  const name = host === '0.0.0.0' || host === '::' ? 'localhost' : host.includes(':') ? `[${host}]` : host
  return `http://${name}:${(http.address() as AddressInfo).port}`
}
