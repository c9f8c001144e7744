import type { Bus } from '../core/scheduler.js'
import type { Broker } from './broker.js'
import { ManagedConnection } from './connection.js'

export function openBus(broker: Broker, onMessage: (message: string) => void, onError: (error: unknown) => void): Bus {
  const connection = new ManagedConnection((hooks) => broker.listen(hooks, onMessage), onError)
  return {
    send: (message) => connection.use((send) => send(message)),
    close: () => connection.close(),
  }
}
