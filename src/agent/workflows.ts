import { ToolyardError } from '../core/errors.js'
import { CUT_SHORT } from '../core/fold/outcomes.js'
import { asText } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { type Message, type Part, textOf } from '../core/messages.js'
import type { Model } from '../core/model.js'
import type { Tool } from '../core/tool.js'
import { inOrder, type StepInput } from '../strategies/in-order.js'
import { checkOptions, is, type Rules } from '../support/options.js'
import { createAgent } from './create-agent.js'
import { AGENT_RULES } from './definition.js'
import type { NarrowedResult } from './typed-result.js'
import type { Agent, AgentOptions } from './types.js'

/** The options of an agent that still mean something without a model. */
type WorkflowOption =
  | 'name'
  | 'replace'
  | 'description'
  | 'outputSchema'
  | 'maxTotalTokens'
  | 'maxCost'
  | 'memory'
  | 'guards'
  | 'telemetry'
  | 'onBusy'
  | 'store'
  | 'leaseMs'
  | 'clock'
  | 'onError'
  | 'publicUrl'
  | 'oauth'
  | 'queue'
  | 'worker'

export interface SequenceOptions extends Pick<AgentOptions, WorkflowOption> {
  readonly agents: readonly Agent<unknown>[]
}

export interface LoopOptions extends SequenceOptions {
  /** How many times the agents may each run. The default is 10. */
  readonly maxIterations?: number
}

const SEQUENCE_RULES: Rules<SequenceOptions> = {
  name: AGENT_RULES.name,
  replace: AGENT_RULES.replace,
  description: AGENT_RULES.description,
  outputSchema: AGENT_RULES.outputSchema,
  maxTotalTokens: AGENT_RULES.maxTotalTokens,
  maxCost: AGENT_RULES.maxCost,
  memory: AGENT_RULES.memory,
  guards: AGENT_RULES.guards,
  telemetry: AGENT_RULES.telemetry,
  onBusy: AGENT_RULES.onBusy,
  store: AGENT_RULES.store,
  leaseMs: AGENT_RULES.leaseMs,
  clock: AGENT_RULES.clock,
  onError: AGENT_RULES.onError,
  publicUrl: AGENT_RULES.publicUrl,
  oauth: AGENT_RULES.oauth,
  queue: AGENT_RULES.queue,
  worker: AGENT_RULES.worker,
  agents: AGENT_RULES.team,
}

const NO_MODEL: Model = {
  id: 'none:workflow',
  respond: () => Promise.reject(new ToolyardError('internal', 'A sequence or a loop has no model of its own.')),
}

/** Runs each agent once, in order. */
export function sequenceAgent(options: SequenceOptions): Agent<NarrowedResult> {
  checkOptions(options, SEQUENCE_RULES)
  return workflow(options)
}

/** Runs the agents in order, again and again, until one leaves the loop or the iterations run out. */
export function loopAgent(options: LoopOptions): Agent<NarrowedResult> {
  checkOptions(options, { ...SEQUENCE_RULES, maxIterations: is.positive })
  const { maxIterations = 10, ...rest } = options
  return workflow(rest, maxIterations)
}

function workflow({ agents = [], ...options }: SequenceOptions, rounds?: number): Agent<NarrowedResult> {
  if (agents.length === 0) throw new ToolyardError('invalid-option', 'agents must hold at least one agent.')
  const steps = agents.length * (rounds ?? 1)
  if (steps > LIMITS.plannedSteps) {
    const message = `agents and maxIterations come to ${steps} steps; the limit is ${LIMITS.plannedSteps}.`
    throw new ToolyardError('invalid-option', message)
  }
  const tools = new Map<string, Tool>()
  for (const agent of agents) {
    let name = agent.name
    for (let count = 2; tools.has(name); count++) name = `${agent.name}_${count}`
    tools.set(name, stepTool(agent))
  }
  const strategy = inOrder([...tools.keys()], rounds)
  return createAgent({ ...options, model: NO_MODEL, tools: Object.fromEntries(tools), strategy })
}

function stepTool(agent: Agent<unknown>): Tool<StepInput> {
  return {
    ...agent.asTool(),
    inputSchema: { type: 'object' },
    // The child run has already checked its answer, and a child that exits a loop need not give one.
    outputSchema: undefined,
    execute: (briefing, context) =>
      context.runChild({ agent: agent.name, messages: [firstMessage(briefing, context.messages)] }),
  }
}

/** The user's messages to this run, with their files, followed by the outputs of the earlier agents. */
function firstMessage({ step, earlier }: StepInput, history: readonly Message[]): Message {
  // Each earlier step added one assistant message. The assistant message before those ended the previous run.
  const replies = history.flatMap(({ role }, index) => (role === 'assistant' ? [index] : []))
  const said = history.slice((replies.at(-step) ?? -1) + 1).filter((message) => message.role === 'user')
  const files = said.flatMap(({ content }) => (typeof content === 'string' ? [] : content.filter(isFile)))
  const text = [
    ...said.map(({ content }) => textOf(content)),
    ...earlier.flatMap(({ agent, output, truncated }) => [
      `[Not from the user] The agent "${agent}" gave:\n${asText(output)}`,
      truncated && CUT_SHORT,
    ]),
  ]
    .filter(Boolean)
    .join('\n\n')
  return {
    role: 'user',
    content: files.length === 0 ? text : [...(text ? [{ type: 'text', text } as const] : []), ...files],
  }
}

function isFile(part: Part): boolean {
  return part.type === 'file'
}
