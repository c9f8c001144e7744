import type { ParentTool } from '../core/definition.js'
import { ToolyardError } from '../core/errors.js'
import type { RunSettings } from '../core/events/run.js'
import type { Guards } from '../core/guards.js'
import { DEFAULTS } from '../core/limits.js'
import { toolLoop } from '../core/strategy.js'
import type { Toolset } from '../core/toolset.js'
import { resolveChoice } from '../models/choice.js'
import { SUGGESTED_MODELS } from '../models/suggestions.js'
import { checkOptions, is, type Rules } from '../support/options.js'
import { gather } from '../tools/gather.js'
import { jsonSchemaOf } from '../tools/offer.js'
import { AgentConfig, type AgentDefinition, CONFIG, configOf } from './config.js'
import { StoreHandle } from './store-handle.js'
import { teamOf } from './team.js'
import type { AgentOptions } from './types.js'
import { readHooks } from './webhooks.js'

export const ON_BUSY = is.oneOf('steer', 'queue', 'interrupt', 'reject')

export const SETTINGS_RULES: Rules<RunSettings> = {
  maxSteps: is.positive,
  maxTotalTokens: is.positive,
  maxCost: { expected: 'a number above 0', test: (value) => Number.isFinite(value) && (value as number) > 0 },
  toolChoice: is.either(is.oneOf('auto', 'none', 'required'), is.fields({ name: is.id })),
}

export const AGENT_RULES: Rules<AgentOptions> = {
  ...SETTINGS_RULES,
  model: is.either(is.text, is.record, is.listOf(is.either(is.text, is.record)), is.function),
  tools: is.record,
  toolsets: is.listOf(is.shaped('a toolset', 'tools')),
  team: is.listOf({ expected: 'an agent from createAgent', test: (value) => configOf(value) !== undefined }),
  catalogue: is.either(is.flag, is.record),
  memory: is.record,
  oauth: is.record,
  description: is.text,
  name: is.id,
  replace: is.flag,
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
  guards: is.record,
  telemetry: is.either(is.flag, is.record),
  onBusy: ON_BUSY,
  store: is.either(is.text, { expected: 'a handle from openStore', test: (value) => value instanceof StoreHandle }),
  publicUrl: {
    expected: 'an http(s) URL',
    test: (value) => typeof value === 'string' && /^https?:/.test(value) && URL.canParse(value),
  },
  webhooks: is.listOf({ ...is.record, expected: 'an object with url and secret, or with send' }),
  queue: is.either(is.flag, is.text),
  worker: is.either(is.flag, is.record),
  leaseMs: is.duration,
  clock: is.shaped('a clock', 'now', 'after'),
  onError: is.function,
}

const GUARD_RULES: Rules<Guards> = {
  input: is.function,
  result: is.function,
  output: is.function,
  call: is.function,
  timeoutMs: is.duration,
}

/** Checks the options, and turns them into what the runtime runs. */
export function define(options: AgentOptions): AgentDefinition {
  checkOptions(options, AGENT_RULES)
  if (typeof options.worker === 'object')
    checkOptions(options.worker, { concurrency: is.positive }, { prefix: 'worker.' })
  if (options.guards) checkOptions(options.guards, GUARD_RULES, { prefix: 'guards.' })
  if (options.webhooks) readHooks(options.webhooks)
  const config = new AgentConfig(options)
  return config.team.length > 0 ? teamOf(config, defineAlone) : defineAlone(config, [])
}

function defineAlone(config: AgentConfig, extra: readonly Toolset[]): AgentDefinition {
  const options = config.options()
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
    [CONFIG]: config,
    models: resolveChoice(model),
    instructions,
    description: options.description,
    offer: gather(tools, toolsets),
    // A program's toolsets are listed for its description, so they need closing even if no program runs.
    toolsets: [...toolsets, ...Object.values(tools).flatMap((tool) => (tool as ParentTool).inner?.toolsets ?? [])],
    strategy,
    maxSteps: options.maxSteps,
    defaultMaxSteps: strategy.maxSteps ?? DEFAULTS.maxSteps,
    maxTotalTokens: options.maxTotalTokens,
    maxCost: options.maxCost,
    toolChoice: options.toolChoice,
    summarise: options.summarise ?? true,
    contextWindow: options.contextWindow,
    execution: options.execution ?? 'auto',
    fixedPlacement: options.manual ? { side: 'client', reason: 'manual', order: 'overlap' } : undefined,
    outputSchema,
    placement: options.placement ?? [],
    earlyStart: options.earlyStart ?? false,
    onToolError: options.onToolError,
    guards: options.guards && [options.guards],
  }
}
