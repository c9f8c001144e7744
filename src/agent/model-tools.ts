import { buildHybridTool, type SecondPhase } from '../catalogue/hybrid-tool.js'
import type { VerifyJob } from '../catalogue/hybrid-tool-job.js'
import { buildPromptTool, type Prompted } from '../catalogue/prompt-tool.js'
import type { ModelChoice } from '../core/context.js'
import type { JsonObject } from '../core/json.js'
import type { Tool } from '../core/tool.js'
import { type ModelsOption, resolveChoice } from '../models/choice.js'
import type { Infer, Schema } from '../schema/schema.js'
import type { ConfigOptions, OutputOr, TypedTool } from '../schema/typed-tool.js'
import { checkOptions } from '../support/options.js'

interface WithModel {
  /** In place of the agent's. With a list, each takes over when the one before it fails. */
  readonly model?: ModelsOption
}

type PromptedOptions<InputSchema, OutputSchema> = WithModel &
  Omit<Prompted<Infer<InputSchema>>, 'inputSchema' | 'outputSchema' | 'defaults' | 'configSchema'> & {
    readonly inputSchema: InputSchema
    readonly outputSchema?: OutputSchema
  }

/** A reply is text, unless there is a schema for it. */
type Reply<ReplySchema> = [ReplySchema] extends [undefined] ? string : OutputOr<ReplySchema, unknown>

/** A tool whose result is a model's answer to a prompt. */
export function promptTool<InputSchema extends Schema, OutputSchema extends Schema | undefined = undefined>(
  options: PromptedOptions<InputSchema, OutputSchema>,
): TypedTool<Infer<InputSchema>, Reply<OutputSchema>, InputSchema, OutputSchema>
export function promptTool(options: Prompted & WithModel): Tool {
  return buildPromptTool(...withModels(options))
}

/** A tool in which a model prepares the parameters, and an outside service makes the result. */
export function hybridTool<
  InputSchema extends Schema,
  Handle,
  Output,
  PreparedSchema extends Schema | undefined = undefined,
  OutputSchema extends Schema | undefined = undefined,
  Defaults extends object = JsonObject,
  ConfigSchema extends Schema | undefined = undefined,
>(
  options: Omit<PromptedOptions<InputSchema, OutputSchema>, 'verify'> &
    VerifyJob<Infer<InputSchema>, NoInfer<Handle>, NoInfer<Output>, OutputOr<ConfigSchema, Defaults>> &
    ConfigOptions<Defaults, ConfigSchema> &
    Omit<SecondPhase<Reply<PreparedSchema>, Handle, Output, OutputOr<ConfigSchema, Defaults>>, 'preparedSchema'> & {
      readonly preparedSchema?: PreparedSchema
    },
): TypedTool<Infer<InputSchema>, OutputOr<OutputSchema, Output>, InputSchema, OutputSchema>
export function hybridTool(options: Prompted & SecondPhase & WithModel): Tool {
  return buildHybridTool(...withModels(options))
}

function withModels<Options extends WithModel>(options: Options): [Omit<Options, 'model'>, ModelChoice?] {
  checkOptions(options, {}, { open: true })
  const { model, ...rest } = options
  if (model === undefined) return [rest]
  const models = resolveChoice(model)
  return [
    {
      ...rest,
      connectionHash: [models]
        .flat()
        .map(({ connectionHash }) => connectionHash)
        .join(''),
    },
    models,
  ]
}
