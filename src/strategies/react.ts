import { LIMITS } from '../core/limits.js'
import type { Ask, Move, RunSoFar, StepResult, Strategy } from '../core/strategy.js'
import type { Tool } from '../core/tool.js'
import { checkOptions, is } from '../support/options.js'
import {
  describeTools,
  NO_CALL,
  PROMPTS,
  REOPENED,
  type ReactNode,
  turnPromptFor,
  UNFINISHED,
} from './react-prompts.js'

export interface ReactOptions {
  /** How many rounds may run before the summary. The default is 10. */
  readonly maxIterations?: number
  /** Each replaces that node's own prompt. */
  readonly prompts?: Readonly<Partial<Record<ReactNode, string>>>
}

const PROMPT_RULES = { thought: is.text, action: is.text, observation: is.text, summary: is.text }

/** How many requests must remain to start a node: its own, those of the nodes that must follow, and the summary's. */
const REQUESTS_NEEDED = { thought: 3, action: 2, observation: 2, summary: 1 }

const taskDone: Tool = {
  description: 'Ends the rounds, so that you can answer the user. Call it when the task needs no more tools.',
  inputSchema: { type: 'object', properties: {} },
  effect: 'read',
  execute: () => 'The rounds are over.',
}

/** Thought, Action and Observation loop until `task_done` or the limit. A summary then answers for the whole task. */
export function react(options: ReactOptions = {}): Strategy {
  checkOptions(options, { maxIterations: is.positive, prompts: is.record }, { prefix: 'react: ' })
  const { maxIterations = 10, prompts = {} } = options
  checkOptions(prompts, PROMPT_RULES, { prefix: 'react: prompts.' })
  const promptFor = (node: ReactNode): string => prompts[node] ?? PROMPTS[node]

  function ask(node: ReactNode, { last }: RunSoFar, note?: string): Ask {
    const idle = last?.node === 'action' && last.calls.length === 0
    return {
      type: 'ask',
      node,
      aside: node !== 'summary',
      // Not 'required' for the action, which several providers refuse.
      toolChoice: node === 'action' ? undefined : 'none',
      // The history must not end with the model's own turn. After a user message or a tool result, no prompt is needed.
      prompt: last?.calls.length === 0 ? `${turnPromptFor(node)}${idle ? ` ${NO_CALL}` : ''}` : undefined,
      instructions: (tools) =>
        [promptFor(node), node === 'thought' && describeTools(tools), note].filter(Boolean).join('\n\n'),
    }
  }

  function next(run: RunSoFar): Move {
    const { last, requestsLeft } = run
    if (last?.exitedLoop) return { type: 'end', status: 'done', exitedLoop: true }
    const steps = run.steps()
    const rounds = steps.filter(acted)
    const mayAct = rounds.length < maxIterations && requestsLeft >= REQUESTS_NEEDED.action

    // A message follows the summary. It may be a schema correction or come from the user, so the model may call tools.
    if (!last && steps.at(-1)?.node === 'summary') {
      return mayAct ? { ...ask('summary', run, REOPENED), toolChoice: undefined } : ask('summary', run)
    }
    if (last?.node === 'summary' && !acted(last)) {
      const mayRepeat = requestsLeft > 0 && steps.at(-2)?.node !== 'summary'
      if ((last.calls.length > 0 || !last.text.trim()) && mayRepeat) return ask('summary', run)
      return last.text.trim() ? { type: 'end', status: 'done' } : NO_SUMMARY
    }

    const node = nodeAfter(last, rounds)
    const allowed = node === 'thought' || node === 'action' ? mayAct : true
    return node === 'summary' || (allowed && requestsLeft >= REQUESTS_NEEDED[node])
      ? ask(node, run)
      : ask('summary', run, UNFINISHED)
  }

  return { next, tools: { task_done: taskDone }, maxSteps: 3 * maxIterations + 2 + LIMITS.corrections }
}

const NO_SUMMARY: Move = {
  type: 'end',
  status: 'failed',
  error: { code: 'bad-reply', message: 'The model wrote no text when it was asked for the summary.' },
}

/** Whether the step counts as a round: an action, or a summary step in which a call was allowed to run. */
function acted({ node, calls }: StepResult): boolean {
  return node === 'action' || (node === 'summary' && calls.some((call) => !call.refused))
}

function nodeAfter(last: StepResult | undefined, rounds: readonly StepResult[]): ReactNode {
  if (last?.node === 'thought') return 'action'
  if (!last || !acted(last)) return 'thought'
  // A model that twice finds nothing to call will not find anything in a third round.
  if (last.calls.length === 0) return rounds.at(-2)?.calls.length === 0 ? 'summary' : 'thought'
  // `task_done` is ignored if another call of the same step failed.
  const succeeded = last.calls.every(({ outcome = 'ok' }) => outcome === 'ok')
  return succeeded && last.calls.some((call) => call.name === 'task_done') ? 'summary' : 'observation'
}
