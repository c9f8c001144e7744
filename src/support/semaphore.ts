export interface Waiter {
  readonly owner?: string | symbol
  readonly priority?: number
  readonly signal?: AbortSignal
}

type Owner = Waiter['owner']

/** Hands out `size` permits. The highest priority goes first, and within one priority the owners take turns. */
export class Semaphore {
  size: number
  #held = 0
  /** By priority, and then by owner in the order of their turns. */
  readonly #queues = new Map<number, Map<Owner, Set<() => void>>>()

  constructor(size: number) {
    this.size = size
  }

  get free(): number {
    return this.size - this.#held
  }

  get hasWaiters(): boolean {
    return this.#queues.size > 0
  }

  waitersOf(owner: Owner): number {
    return [...this.#queues.values()].reduce((sum, owners) => sum + (owners.get(owner)?.size ?? 0), 0)
  }

  /** Takes a permit at once, even if none is free. */
  take(): void {
    this.#held++
  }

  /** Takes a permit in its turn. Rejects with the signal's reason if that aborts first. */
  async acquire({ owner, priority = 0, signal }: Waiter): Promise<void> {
    signal?.throwIfAborted()
    if (this.free > 0) return this.take()
    const owners = this.#queues.get(priority) ?? new Map<Owner, Set<() => void>>()
    const queue = owners.get(owner) ?? new Set()
    this.#queues.set(priority, owners.set(owner, queue))
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        signal?.removeEventListener('abort', abort)
        queue.delete(grant)
        if (queue.size === 0) owners.delete(owner)
        if (owners.size === 0) this.#queues.delete(priority)
      }
      const abort = (): void => {
        leave()
        reject(signal?.reason)
      }
      const grant = (): void => {
        owners.delete(owner)
        owners.set(owner, queue)
        leave()
        resolve()
      }
      queue.add(grant)
      signal?.addEventListener('abort', abort)
    })
  }

  release(): void {
    this.#held--
    if (this.free <= 0 || !this.hasWaiters) return
    const [queue] = this.#queues.get(Math.max(...this.#queues.keys()))?.values() ?? []
    const [grant] = queue ?? []
    this.take()
    grant?.()
  }
}
