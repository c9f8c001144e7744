import { brokerFor } from '../schedulers/choose-broker.js'
import { parseLocation } from '../stores/location.js'
import type { Config } from './config.js'

/** A queue that is down can be done without for a while, but one whose package is missing never comes up. */
export async function checkQueue({ store, queue }: Config['options']): Promise<void> {
  if (typeof store === 'string' && namesQueue(queue)) await brokerFor(queue, parseLocation(store)).load()
}

export const namesQueue = (queue: unknown): queue is true | string => queue === true || typeof queue === 'string'
