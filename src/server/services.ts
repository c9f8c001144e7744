import type { Logger } from 'pino'
import type { Directory } from '../core/store/directory.js'
import type { Attempts } from './auth/attempts.js'
import type { ServerLimits, ServerSettings } from './config.js'
import type { Fleet } from './fleet.js'
import type { Quota } from './http/quota.js'
import type { Rate } from './http/rate.js'

/** What every route is given. */
export interface Services extends Directory {
  readonly fleet: Fleet
  readonly settings: ServerSettings
  readonly limits: ServerLimits
  /** Without a slash at its end. */
  readonly publicUrl?: string
  readonly requests: Rate
  readonly callbacks: Rate
  readonly attempts: Attempts
  readonly runs: Quota
  readonly streams: Quota
  readonly log: Logger
  /** Aborted when the server begins to close, which ends its streams. */
  readonly closing: AbortSignal
}
