// A run's next move: its strategy's, within the rules that hold for every strategy.

import { listOf } from '../chain.js'
import type { Policy } from '../definition.js'
import type { Ending } from '../events/run.js'
import { asText, type JsonObject } from '../json.js'
import { LIMITS } from '../limits.js'
import { type Call, directCalls, type Run, type Step } from '../state.js'
import type { Move, StepCall, StepResult, Strategy } from '../strategy.js'

function stepResult(step: Step): StepResult {
  const { node, text, truncated, calls } = step
  return { node, text, truncated, calls: calls.map(stepCall), exitedLoop: exitsLoop(step) }
}

function stepCall({ id, name, input, placement, settlement }: Call): StepCall {
  const { outcome, output, error, meta } = settlement ?? {}
  return { id, name, input, outcome, output, error, meta, refused: !placement }
}

function exitsLoop(step: Step | undefined): boolean {
  return step?.calls.some((call) => call.settlement?.actions?.exitLoop) ?? false
}

/** The moves of a direct run, which asks no model. */
export function oneCall({ call, steps }: Run): Move {
  return call && !steps ? { type: 'propose', calls: [call] } : { type: 'end', status: 'done' }
}

/** The strategy's moves, within the rules that hold for every strategy. */
export function following(strategy: Strategy, maxSteps: number): Policy['nextMove'] {
  return (run, state) => nextMove(run, strategy, maxSteps, state)
}

/** Whether the run ends with an answer of the agent's own, as opposed to a failure or a tool's output. */
export function isAnswer(run: Run, { status, exitedLoop }: Ending): boolean {
  return status === 'done' && !exitedLoop && !directCalls(run.steps?.last)
}

function nextMove(run: Run, strategy: Strategy, maxSteps: number, state: JsonObject): Move {
  const last = run.fresh ? undefined : run.steps?.last
  const blocked = last?.calls.find((call) => call.settlement?.blockedAnswer !== undefined)?.settlement?.blockedAnswer
  if (blocked !== undefined) return { type: 'end', status: 'failed', error: { code: 'blocked', message: blocked } }
  const direct = directCalls(last)
  if (direct) {
    const text = direct.map((call) => asText(call.settlement?.output ?? '')).join('\n')
    return { type: 'end', status: 'done', text, exitedLoop: exitsLoop(last) || undefined }
  }
  const move = strategy.next({
    prompt: run.prompt,
    last: last && stepResult(last),
    requestsLeft: maxSteps - run.replies,
    get state() {
      return structuredClone(state)
    },
    steps: () => listOf(run.steps).map(stepResult),
  })
  if (move.type === 'ask' && run.replies >= maxSteps) {
    return outOfSteps(`The run made ${maxSteps} model requests without an answer. Raise maxSteps to allow more.`)
  }
  if (move.type === 'propose' && run.plans >= LIMITS.plannedSteps) {
    return outOfSteps(`The strategy made ${LIMITS.plannedSteps} steps without ending the run.`)
  }
  if (move.type === 'end' && move.status === 'failed' && !move.error) {
    return { ...move, error: { code: 'internal', message: 'The strategy failed the run and gave no error.' } }
  }
  return move
}

function outOfSteps(message: string): Move {
  return { type: 'end', status: 'failed', error: { code: 'max-steps', message } }
}
