import type PQueue from 'p-queue'
import { ToolyardError } from '../../core/errors.js'
import { LIMITS } from '../../core/limits.js'
import type { Tool } from '../../core/tool.js'
import { sleep, systemClock } from '../../support/clock.js'
import type { Activity } from '../activity.js'

const toolQueues = new WeakMap<Tool, readonly PQueue[]>()
const latestStarts = new WeakMap<Tool, number[]>()
const groupQueues = new Map<string, PQueue>()

/** Runs `work` once the tool's own limit, its group's and its rate allow it. They hold across the whole process. */
export function withSlot<Value>(tool: Tool, activity: Activity, work: () => Promise<Value>): Promise<Value> {
  return tool.concurrency || tool.group || tool.rateLimit ? queued(tool, activity.signal, work) : work()
}

async function queued<Value>(tool: Tool, signal: AbortSignal, work: () => Promise<Value>): Promise<Value> {
  const { default: Queue } = await import('p-queue')
  const queues = toolQueues.get(tool) ?? queuesFor(tool, Queue)
  toolQueues.set(tool, queues)
  if (queues.some((queue) => queue.size >= LIMITS.waitingCalls)) {
    throw new ToolyardError('busy', `The call did not run: ${LIMITS.waitingCalls} others already wait for this tool.`)
  }
  let begun: Promise<Value> | undefined
  const begin = (): Promise<Value> => {
    begun = work()
    return begun
  }
  const options = { priority: tool.priority ?? 0, signal }
  const occupied = queues.reduceRight((inner, queue) => () => queue.add(inner, options), begin)()
  // A timeout aborts the signal, which the queue reports as its own failure.
  return occupied.catch((error: unknown) => begun ?? Promise.reject(error))
}

/** A commit comes between a call's slot and its start, and a quick one after a slow one would bring two too close. */
export async function keepRate(tool: Tool, signal: AbortSignal): Promise<void> {
  if (!tool.rateLimit) return
  const { calls, perMs } = tool.rateLimit
  const starts = latestStarts.get(tool) ?? []
  latestStarts.set(tool, starts)
  while (starts.length >= calls) {
    const leftMs = (starts[0] as number) + perMs - performance.now()
    if (leftMs > 0) await sleep(systemClock, Math.ceil(leftMs), signal)
    else starts.shift()
  }
  starts.push(performance.now())
}

/** The rate comes last, so that a call which waits for another limit uses none of it. */
function queuesFor({ concurrency, group, rateLimit }: Tool, Queue: typeof PQueue): PQueue[] {
  const queues = concurrency ? [new Queue({ concurrency })] : []
  if (group) {
    const shared = groupQueues.get(group.name) ?? new Queue()
    groupQueues.set(group.name, shared)
    shared.concurrency = Math.min(shared.concurrency, group.concurrency)
    queues.push(shared)
  }
  if (rateLimit) queues.push(new Queue({ intervalCap: rateLimit.calls, interval: rateLimit.perMs, strict: true }))
  return queues
}
