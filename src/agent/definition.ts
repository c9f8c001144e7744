import type { Definition } from '../core/definition.js'
import { ToolyardError } from '../core/errors.js'
import type { RunSettings } from '../core/events/run.js'
import { canonical } from '../core/json.js'
import { DEFAULTS } from '../core/limits.js'
import { toolLoop } from '../core/strategy.js'
import type { Toolset } from '../core/toolset.js'
import { resolveModels } from '../models/resolve.js'
import { SUGGESTED_MODELS } from '../models/suggestions.js'
import { checkOptions, is, type Rules } from '../support/options.js'
import { adoptAiSdkTool } from '../tools/ai-sdk.js'
import { gather } from '../tools/gather.js'
import { jsonSchemaOf } from '../tools/offer.js'
import { StoreHandle } from './hosts.js'
import { type Member, teamOf } from './team.js'
import type { AgentOptions } from './types.js'

export const ON_BUSY = is.oneOf('steer', 'queue', 'interrupt', 'reject')

export const SETTINGS_RULES: Rules<RunSettings> = {
  maxSteps: is.positive,
  maxTotalTokens: is.positive,
  toolChoice: is.either(is.oneOf('auto', 'none', 'required'), is.fields({ name: is.id })),
}

/** How each agent was made, so that it can join a team. */
export const members = new WeakMap<object, Member>()

export const AGENT_RULES: Rules<AgentOptions> = {
  ...SETTINGS_RULES,
  model: is.either(is.text, is.record, is.listOf(is.either(is.text, is.record))),
  tools: is.record,
  toolsets: is.listOf(is.shaped('a toolset', 'tools')),
  team: is.listOf({ expected: 'an agent from createAgent', test: (value) => members.has(value as object) }),
  catalogue: is.either(is.flag, is.record),
  memory: is.record,
  description: is.text,
  name: is.id,
  instructions: is.either(is.text, is.function),
  outputSchema: is.either(is.record, is.function),
  strategy: is.shaped('a strategy', 'next'),
  contextWindow: is.positive,
  summarise: is.flag,
  execution: is.oneOf('auto', 'sequential', 'parallel'),
  manual: is.flag,
  placement: is.listOf(is.function),
  earlyStart: is.flag,
  onToolError: is.function,
  telemetry: is.either(is.flag, is.record),
  onBusy: ON_BUSY,
  store: is.either(is.text, { expected: 'a handle from openStore', test: (value) => value instanceof StoreHandle }),
  publicUrl: {
    expected: 'an http(s) URL',
    test: (value) => typeof value === 'string' && /^https?:/.test(value) && URL.canParse(value),
  },
  queue: is.either(is.flag, is.text),
  worker: is.either(is.flag, is.record),
  leaseMs: is.duration,
  clock: is.shaped('a clock', 'now', 'after'),
  onError: is.function,
}

/** Checks the options, and turns them into what the runtime runs. */
export function define(options: AgentOptions): Definition {
  checkOptions(options, AGENT_RULES)
  if (typeof options.worker === 'object')
    checkOptions(options.worker, { concurrency: is.positive }, { prefix: 'worker.' })
  const others = options.team?.flatMap((agent) => members.get(agent) ?? []) ?? []
  return others.length > 0 ? teamOf(memberOf(options), others) : defineAlone(options, [])
}

export function memberOf(options: AgentOptions): Member {
  const { name = 'default', description } = options
  return { name, description, options, define: (extra) => defineAlone(options, extra) }
}

function defineAlone(options: AgentOptions, extra: readonly Toolset[]): Definition {
  const { model, instructions, outputSchema, tools = {}, strategy = toolLoop } = options
  if (model === undefined)
    throw new ToolyardError('invalid-option', `model is missing. Give one such as 'openai:${SUGGESTED_MODELS.openai}'.`)
  if (outputSchema) jsonSchemaOf(outputSchema, 'outputSchema')
  const { tools: strategyTools } = strategy
  const toolsets = [
    ...(options.toolsets ?? []),
    ...extra,
    ...(strategyTools ? [{ name: 'the strategy', tools: () => strategyTools }] : []),
  ]
  return {
    models: resolveModels(model),
    instructions,
    description: options.description,
    offer: gather(tools, toolsets),
    toolsets,
    strategy,
    maxSteps: options.maxSteps,
    defaultMaxSteps: strategy.maxSteps ?? DEFAULTS.maxSteps,
    maxTotalTokens: options.maxTotalTokens,
    toolChoice: options.toolChoice,
    summarise: options.summarise ?? true,
    contextWindow: options.contextWindow,
    execution: options.execution ?? 'auto',
    manual: options.manual ?? false,
    outputSchema,
    placement: options.placement ?? [],
    earlyStart: options.earlyStart ?? false,
    onToolError: options.onToolError,
  }
}

/** Functions are compared by their source, and schemas by their JSON form. */
export function likenessOf({ tools = {} }: AgentOptions, definition: Definition): string {
  const { models, instructions, manual, outputSchema, strategy } = definition
  const shapeOf = (fields: object): unknown =>
    Object.fromEntries(
      Object.entries(fields)
        .filter(([, value]) => value !== undefined)
        .map(([field, value]) => [field, field.endsWith('Schema') ? jsonSchemaOf(value, field) : `${value}`]),
    )
  const behaviour = shapeOf({
    model: models[0].id,
    instructions,
    manual,
    outputSchema,
    strategy: strategy.next,
    toolsets: definition.toolsets.map(({ name }) => name),
  })
  return canonical([
    behaviour,
    Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, shapeOf(adoptAiSdkTool(tool))])),
  ])
}
