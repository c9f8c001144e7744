import type { Tool } from '../../core/tool.js'
import { systemClock } from '../../support/clock.js'
import { Semaphore, type Waiter } from '../../support/semaphore.js'
import type { Activity } from '../activity.js'
import { type Permit, queueFor } from './permit.js'
import type { SharedLimit } from './shared-limits.js'

/** A limit that counts in this process. */
interface Limit {
  /** Whether `acquire` would succeed without a wait. */
  hasRoom(): boolean
  acquire(waiter: Waiter): Promise<Permit>
}

class Concurrency implements Limit {
  readonly permits: Semaphore

  constructor(size: number) {
    this.permits = new Semaphore(size)
  }

  hasRoom(): boolean {
    return this.permits.free > 0
  }

  async acquire(waiter: Waiter): Promise<Permit> {
    await queueFor(this.permits, waiter)
    return { release: () => this.permits.release() }
  }
}

/** A permit comes back `perMs` after the call's real start, however long the commit before that start took. */
class Rate implements Limit {
  readonly #permits: Semaphore
  readonly #perMs: number

  constructor({ calls, perMs }: NonNullable<Tool['rateLimit']>) {
    this.#permits = new Semaphore(calls)
    this.#perMs = perMs
  }

  hasRoom(): boolean {
    return this.#permits.free > 0
  }

  async acquire(waiter: Waiter): Promise<Permit> {
    await queueFor(this.#permits, waiter)
    let hasStarted = false
    return {
      onStart: () => {
        hasStarted = true
        // A timer may fire up to a millisecond early.
        systemClock.after(this.#perMs + 1, () => this.#permits.release())
      },
      release: () => {
        if (!hasStarted) this.#permits.release()
      },
    }
  }
}

const toolLimits = new WeakMap<Tool, readonly Limit[]>()
const groups = new Map<string, Concurrency>()

/** They hold across the whole process. The rate comes last, so that a call which waits for another uses none of it. */
function limitsOf(tool: Tool): readonly Limit[] {
  const known = toolLimits.get(tool)
  if (known) return known
  const { concurrency, group, rateLimit, sharedLimits } = tool
  const limits: Limit[] = concurrency && !sharedLimits ? [new Concurrency(concurrency)] : []
  if (group) {
    const shared = groups.get(group.name) ?? new Concurrency(group.concurrency)
    groups.set(group.name, shared)
    shared.permits.size = Math.min(shared.permits.size, group.concurrency)
    limits.push(shared)
  }
  if (rateLimit && !sharedLimits) limits.push(new Rate(rateLimit))
  toolLimits.set(tool, limits)
  return limits
}

function sharedLimitsOf({ sharedLimits, concurrency, rateLimit }: Tool, tool: string): SharedLimit[] {
  const limits: SharedLimit[] = []
  if (sharedLimits && concurrency) limits.push({ tool, most: concurrency })
  if (sharedLimits && rateLimit) limits.push({ tool, most: rateLimit.calls, perMs: rateLimit.perMs })
  return limits
}

function isLimited({ concurrency, group, rateLimit }: Tool): boolean {
  return Boolean(concurrency || group || rateLimit)
}

export function mustWait(tool: Tool): boolean {
  return isLimited(tool) && (tool.sharedLimits === true || !limitsOf(tool).every((limit) => limit.hasRoom()))
}

type Work<Value> = (onStart?: () => void) => Promise<Value>

/**
 * Runs `work` once the tool's limits allow it. `work` calls `onStart` just before the tool's code. A call that has to wait
 * gives up its worker's slot.
 */
export function withinLimits<Value>(tool: Tool, name: string, activity: Activity, work: Work<Value>): Promise<Value> {
  return isLimited(tool) ? withPermits(tool, name, activity, work) : work()
}

async function withPermits<Value>(tool: Tool, name: string, activity: Activity, work: Work<Value>): Promise<Value> {
  const { deps, thread, signal, slot } = activity
  const waiter = { owner: thread.state.owner, priority: tool.priority, signal }
  const permits: Permit[] = []
  try {
    for (const limit of limitsOf(tool)) {
      const acquire = async (): Promise<void> => void permits.push(await limit.acquire(waiter))
      await (limit.hasRoom() ? acquire() : slot.whileWaiting(acquire))
    }
    for (const limit of sharedLimitsOf(tool, name))
      permits.push(await deps.sharedLimits.acquire(limit, waiter, activity))
    return await work(() => {
      for (const permit of permits) permit.onStart?.()
    })
  } finally {
    for (const permit of permits) permit.release()
  }
}
