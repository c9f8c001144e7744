// Puts stored content back into the parts of a thread's state.
import { extend, listOf } from './chain.js'
import type { Fill } from './content.js'
import { outcomeMessage, toolMessage } from './fold/outcomes.js'
import { type Message, textOf } from './messages.js'
import type { CallReport, KeptMessage, Run, Step } from './state.js'

export function filledCall<Kept extends CallReport>(call: Kept, fill: Fill): Kept {
  const { settlement } = call
  return settlement?.stored ? { ...fill(call), settlement: fill(settlement) } : fill(call)
}

export function filledMessage(message: KeptMessage, fill: Fill): Message {
  if (!message.report) return fill(message)
  const call = filledCall(message.report, fill)
  return message.role === 'tool' ? toolMessage(call) : outcomeMessage(call)
}

export function filledStep(step: Step, fill: Fill): Step {
  return { ...fill(step), calls: step.calls.map((call) => filledCall(call, fill)) }
}

export function filledPrompt({ prompt, said }: Run, fill: Fill): string {
  return said ? textOf(filledMessage(said, fill).content) : prompt
}

/** What a run's next move may depend on, which leaves out its history. */
export function filledRun(run: Run, fill: Fill): Run {
  const steps = listOf(run.steps).map((step) => filledStep(step, fill))
  return { ...fill(run), prompt: filledPrompt(run, fill), steps: extend(undefined, steps) }
}
