import { ToolyardError } from '../../core/errors.js'
import { NAME_LIST, WORD_LIST } from '../../placement/rules.js'
import { checkOptions, is, type Rules } from '../../support/options.js'
import { ENDPOINT_RULES } from '../../support/signed-post.js'
import { jsonSchemaOf } from '../../tools/offer.js'
import {
  type AgentBuilderOptions,
  type BuilderTool,
  type DynamicControl,
  type InternalConfig,
  type InvokeRequest,
  type OutsideConfig,
  type ToolExecutionConfig,
  ToolExecutionMode,
} from './types.js'

export const MODE = is.oneOf(...Object.values(ToolExecutionMode))

/** The agent checks the options that are `is.anything` here. */
const BUILDER_RULES: Rules<AgentBuilderOptions> = {
  model: is.anything,
  name: is.anything,
  store: is.anything,
  maxSteps: is.anything,
  execution: is.anything,
  guards: is.anything,
  telemetry: is.anything,
  clock: is.anything,
  onError: is.anything,
  tools: is.listOf(is.record),
  systemPrompt: is.either(is.text, is.function),
  toolExecutionConfig: is.record,
}
const TOOL_RULES: Rules<BuilderTool> = {
  name: is.id,
  description: is.text,
  schema: is.either(is.record, is.function),
  handler: is.function,
  tags: is.listOf(is.text),
  permissionLevel: is.id,
  securityLevel: is.id,
  eitherSide: is.flag,
  effect: is.anything,
  timeoutMs: is.anything,
  concurrency: is.anything,
  sharedLimits: is.anything,
  priority: is.anything,
  returnDirect: is.anything,
}
const CONFIG_RULES: Rules<ToolExecutionConfig> = {
  mode: MODE,
  internalConfig: is.record,
  outsideConfig: is.record,
  dynamicControl: is.record,
}
const INTERNAL_RULES: Rules<InternalConfig> = { enableCache: is.flag, cacheTtl: is.duration, maxRetries: is.count }
const OUTSIDE_RULES: Rules<OutsideConfig> = {
  waitForResult: is.flag,
  timeout: is.duration,
  callbackUrl: ENDPOINT_RULES.url,
  callbackSecret: ENDPOINT_RULES.secret,
}
const DYNAMIC_RULES: Rules<DynamicControl> = {
  enabled: is.flag,
  decisionFunction: is.function,
  defaultMode: MODE,
  toolNames: is.record,
  keywords: is.record,
}
const REQUEST_RULES: Rules<InvokeRequest> = { messages: is.anything, metadata: is.record }
const METADATA_RULES = {
  threadId: is.id,
  owner: is.id,
  permissions: is.listOf(is.id),
  sessionContext: is.record,
  toolTags: is.listOf(is.text),
}
const SESSION_RULES = {
  requireExternalExecution: is.flag,
  requireInternalExecution: is.flag,
  waitForResult: is.flag,
  timeout: is.duration,
}

export function checkBuilder(options: AgentBuilderOptions): void {
  checkOptions(options, BUILDER_RULES)
  const names = new Set<string>()
  for (const [index, tool] of (options.tools ?? []).entries()) {
    const path = `tools[${index}]`
    checkOptions(tool, TOOL_RULES, { prefix: `${path}.` })
    if (tool.name === undefined) throw invalid(`${path}.name is missing.`)
    if (names.has(tool.name)) throw invalid(`${path}.name is "${tool.name}", which an earlier tool has.`)
    if (tool.eitherSide === false && !tool.handler)
      throw invalid(`${path}.handler is missing, so it cannot stay inside.`)
    if (tool.schema) jsonSchemaOf(tool.schema, `${path}.schema`)
    names.add(tool.name)
  }
}

export function checkConfig(config: ToolExecutionConfig): void {
  const under = (path: string): { prefix: string } => ({ prefix: `toolExecutionConfig.${path}` })
  checkOptions(config, CONFIG_RULES, under(''))
  const { internalConfig = {}, outsideConfig = {}, dynamicControl = {} } = config
  checkOptions(internalConfig, INTERNAL_RULES, under('internalConfig.'))
  checkOptions(outsideConfig, OUTSIDE_RULES, under('outsideConfig.'))
  checkOptions(dynamicControl, DYNAMIC_RULES, under('dynamicControl.'))
  const { toolNames = {}, keywords = {} } = dynamicControl
  checkOptions(toolNames, { internal: NAME_LIST, outside: NAME_LIST }, under('dynamicControl.toolNames.'))
  checkOptions(keywords, { internal: WORD_LIST, outside: WORD_LIST }, under('dynamicControl.keywords.'))
}

export function checkRequest(request: InvokeRequest): void {
  checkOptions(request, REQUEST_RULES)
  const { messages, metadata = {} } = request
  if (messages === undefined) throw new ToolyardError('invalid-input', 'messages is missing.')
  checkOptions(metadata, METADATA_RULES, { prefix: 'metadata.', open: true })
  checkOptions(metadata.sessionContext ?? {}, SESSION_RULES, { prefix: 'metadata.sessionContext.', open: true })
}

function invalid(message: string): ToolyardError {
  return new ToolyardError('invalid-option', message)
}
