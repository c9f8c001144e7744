import { brokerFor } from '../schedulers/choose-broker.js'
import { parseLocation } from '../stores/location.js'
import type { Config } from './config.js'

/** Fails if the queue's package is missing. A queue that is only down may come back, so that is not checked. */
export async function checkQueue({ store, queue }: Config['options']): Promise<void> {
  if (typeof store === 'string' && namesQueue(queue)) await brokerFor(queue, parseLocation(store)).load()
}

export const namesQueue = (queue: unknown): queue is true | string => queue === true || typeof queue === 'string'
