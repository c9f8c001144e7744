import { LIMITS } from '../core/limits.js'
import type { Ask, Move, RunSoFar, StepResult, Strategy } from '../core/strategy.js'
import type { Tool } from '../core/tool.js'
import { checkOptions, is } from '../support/options.js'
import { cueFor, describeTools, NO_CALL, PROMPTS, REOPENED, type ReactNode, UNFINISHED } from './react-prompts.js'

export interface ReactOptions {
  /** How many rounds may run before the summary. The default is 10. */
  readonly maxIterations?: number
  /** Each replaces that node's own prompt. */
  readonly prompts?: Readonly<Partial<Record<ReactNode, string>>>
}

const PROMPT_RULES = { thought: is.text, action: is.text, observation: is.text, summary: is.text }

/** The requests that a node needs: its own, those that make it worth asking, and the summary's. */
const NEEDS = { thought: 3, action: 2, observation: 2, summary: 1 }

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
      // A model needs a turn to reply to, and after a message or a result it has one.
      prompt: last?.calls.length === 0 ? `${cueFor(node)}${idle ? ` ${NO_CALL}` : ''}` : undefined,
      instructions: (tools) =>
        [promptFor(node), node === 'thought' && describeTools(tools), note].filter(Boolean).join('\n\n'),
    }
  }

  function next(run: RunSoFar): Move {
    const { last, requestsLeft } = run
    if (last?.exitedLoop) return { type: 'end', status: 'done', exitedLoop: true }
    const steps = run.steps()
    const rounds = steps.filter(acted)
    const mayAct = rounds.length < maxIterations && requestsLeft >= NEEDS.action

    // The schema's correction and the user's message look alike from here, so the model chooses what it needs.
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
    return node === 'summary' || (allowed && requestsLeft >= NEEDS[node])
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

/** An action, or a reopened summary that went back to work. A stray call is refused. */
function acted({ node, calls }: StepResult): boolean {
  return node === 'action' || (node === 'summary' && calls.some((call) => !call.refused))
}

function nodeAfter(last: StepResult | undefined, rounds: readonly StepResult[]): ReactNode {
  if (last?.node === 'thought') return 'action'
  if (!last || !acted(last)) return 'thought'
  // A model that twice finds nothing to call will not find anything in a third round.
  if (last.calls.length === 0) return rounds.at(-2)?.calls.length === 0 ? 'summary' : 'thought'
  // A model that called task_done beside a call that then failed was too quick.
  const succeeded = last.calls.every(({ outcome = 'ok' }) => outcome === 'ok')
  return succeeded && last.calls.some((call) => call.name === 'task_done') ? 'summary' : 'observation'
}
