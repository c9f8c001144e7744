import type { HttpBindings } from '@hono/node-server'
import type { Context } from 'hono'
import type { SharedLimits } from '../../core/store/limits.js'
import { RateLimiter } from '../http/rate.js'

/** Many people may be behind one address. */
const PEOPLE_PER_ADDRESS = 5

/** Limits the guesses at passwords and links. */
export class LoginLimiter {
  readonly #byName: RateLimiter
  readonly #byAddress: RateLimiter
  readonly #proxies: number

  constructor(perMinute: number, proxies = 0, store?: SharedLimits) {
    this.#proxies = proxies
    this.#byName = new RateLimiter(perMinute, 'failed logins for one name', store)
    this.#byAddress = new RateLimiter(PEOPLE_PER_ADDRESS * perMinute, 'failed logins from one address', store)
  }

  /**
   * An attempt is counted before it is checked, so parallel attempts gain nothing. A successful attempt is not counted.
   */
  async make<Found>(context: Context, name: string | undefined, guess: () => Promise<Found>): Promise<Found> {
    const turns = [await this.#byAddress.take(addressOf(context, this.#proxies))]
    if (name !== undefined) turns.push(await this.#byName.take(name))
    const found = await guess()
    if (found) await Promise.all(turns.map((undo) => undo()))
    return found
  }
}

/** Each proxy appends the address that it saw. Entries left of the trusted proxies' may be forged by the caller. */
function addressOf({ env, req }: Context, proxies: number): string {
  const forwarded = proxies > 0 ? req.header('x-forwarded-for')?.split(',').slice(-proxies)[0]?.trim() : undefined
  // Some proxies add the port, which differs for each connection.
  if (forwarded) return forwarded.replace(/^(?:\[(.+)\]|([\d.]+))(?::\d+)?$/, '$1$2')
  return (env as Partial<HttpBindings> | undefined)?.incoming?.socket.remoteAddress ?? 'unknown'
}
