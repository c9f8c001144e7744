import { ToolyardError } from '../../core/errors.js'
import { LIMITS } from '../../core/limits.js'
import type { Tool } from '../../core/tool.js'
import { systemClock } from '../../support/clock.js'
import { Semaphore, type Waiter } from '../../support/semaphore.js'
import type { Activity } from '../activity.js'

/** What a call must get a permit from before it starts. A call that has to wait gives up its worker's slot. */
interface Limit {
  /** Whether `acquire` would succeed without a wait. */
  hasRoom(): boolean
  acquire(waiter: Waiter): Promise<Permit>
}

interface Permit {
  /** The tool's code is about to run. */
  onStart?(): void
  release(): void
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

function queueFor(permits: Semaphore, waiter: Waiter): Promise<void> {
  if (permits.waitersOf(waiter.owner) < LIMITS.waitingCalls) return permits.acquire(waiter)
  throw new ToolyardError('busy', `The call did not run: ${LIMITS.waitingCalls} others already wait for this tool.`)
}

const toolLimits = new WeakMap<Tool, readonly Limit[]>()
const groups = new Map<string, Concurrency>()

/** They hold across the whole process. The rate comes last, so that a call which waits for another uses none of it. */
function limitsOf(tool: Tool): readonly Limit[] {
  const known = toolLimits.get(tool)
  if (known) return known
  const { concurrency, group, rateLimit } = tool
  const limits: Limit[] = concurrency ? [new Concurrency(concurrency)] : []
  if (group) {
    const shared = groups.get(group.name) ?? new Concurrency(group.concurrency)
    groups.set(group.name, shared)
    shared.permits.size = Math.min(shared.permits.size, group.concurrency)
    limits.push(shared)
  }
  if (rateLimit) limits.push(new Rate(rateLimit))
  toolLimits.set(tool, limits)
  return limits
}

function isLimited({ concurrency, group, rateLimit }: Tool): boolean {
  return Boolean(concurrency || group || rateLimit)
}

export function mustWait(tool: Tool): boolean {
  return isLimited(tool) && !limitsOf(tool).every((limit) => limit.hasRoom())
}

type Work<Value> = (onStart?: () => void) => Promise<Value>

/** Runs `work` once the tool's limits allow it. `work` calls `onStart` just before the tool's code. */
export function withinLimits<Value>(tool: Tool, activity: Activity, work: Work<Value>): Promise<Value> {
  return isLimited(tool) ? withPermits(tool, activity, work) : work()
}

async function withPermits<Value>(tool: Tool, { thread, signal, slot }: Activity, work: Work<Value>): Promise<Value> {
  const waiter = { owner: thread.state.owner, priority: tool.priority, signal }
  const permits: Permit[] = []
  try {
    for (const limit of limitsOf(tool)) {
      const acquire = async (): Promise<void> => void permits.push(await limit.acquire(waiter))
      await (limit.hasRoom() ? acquire() : slot.whileWaiting(acquire))
    }
    return await work(() => {
      for (const permit of permits) permit.onStart?.()
    })
  } finally {
    for (const permit of permits) permit.release()
  }
}
