import type { ErrorCode } from '../core/errors.js'
import { asText, type Json } from '../core/json.js'
import type { Move, StepCall, Strategy } from '../core/strategy.js'

/** What each of the tools is called with. */
export type StepInput = {
  /** Counts the run's steps from 1. */
  readonly step: number
  /** The latest output of each tool that has given one, oldest first. */
  readonly earlier: readonly { readonly agent: string; readonly output: Json; readonly truncated?: boolean }[]
}

/**
 * Calls the named tools in order. With `rounds` it is a loop, which `exitLoop` ends early. Without `rounds` it calls
 * each tool once, and passes an `exitLoop` on to the enclosing loop.
 */
export function inOrder(names: readonly string[], rounds?: number): Strategy {
  const total = names.length * (rounds ?? 1)
  return {
    next({ last, steps }) {
      const all = steps()
      const calls = all.flatMap((step) => (step.node !== undefined && names.includes(step.node) ? step.calls : []))
      const done = calls.filter((call) => call.outcome === 'ok')
      const earlier = latestOutputs(done)
      // After a new message, `last` is undefined. The step that the message cancelled runs again, or else the final
      // step.
      const previous = last && calls.at(-1)
      if (previous && previous !== done.at(-1)) return failure(previous)
      const exited = previous?.meta?.exitedLoop === true
      if (exited || (previous && done.length >= total)) {
        const exitedLoop = (exited && rounds === undefined) || undefined
        return { type: 'end', status: 'done', text: asText(earlier.at(-1)?.output ?? ''), exitedLoop }
      }
      const name = names[Math.min(done.length, total - 1) % names.length] as string
      const input: StepInput = { step: all.length + 1, earlier }
      return { type: 'propose', node: name, calls: [{ name, input }] }
    },
  }
}

/** Keeps one output for each tool, so that a step's input does not grow however long a loop runs. */
function latestOutputs(calls: readonly StepCall[]): StepInput['earlier'] {
  const outputs = new Map<string, StepInput['earlier'][number]>()
  for (const { name, output = null, meta } of calls) {
    if (output === null || output === '') continue
    outputs.delete(name)
    outputs.set(name, { agent: name, output, ...(meta?.truncated === true && { truncated: true }) })
  }
  return [...outputs.values()]
}

function failure({ name, error, meta }: StepCall): Move {
  const code = (meta?.errorCode ?? 'internal') as ErrorCode
  return { type: 'end', status: 'failed', error: { code, message: `Stopped at "${name}". ${error}` } }
}
