import type { ModelChoice } from '../core/context.js'
import { ToolyardError } from '../core/errors.js'
import type { JsonObject } from '../core/json.js'
import { DEFAULTS } from '../core/limits.js'
import type { Tool, ToolContext, ToolReturn } from '../core/tool.js'
import { describeIssues } from '../schema/schema.js'
import { checkOptions, is, type Rules } from '../support/options.js'
import { type JobOptions, jobOf, type VerifyJob } from './hybrid-tool-job.js'
import { askPrompt, checkPrompted, compileOption, type Prompted, retryRule } from './prompt-tool.js'

/** What a hybrid tool does with what the model prepared: `execute`, or a job. */
export interface SecondPhase<Prepared = unknown, Handle = unknown, Output = unknown, Config = JsonObject>
  extends JobOptions<Prepared, Handle, Output, Config> {
  execute?(prepared: Prepared, context: ToolContext<Config>): ToolReturn<Output>
  /** What the model must prepare, as JSON. Without it, what is prepared is the reply's text. */
  readonly preparedSchema?: object
  /** For `execute`, or for the job from when it was accepted. */
  readonly processTimeoutMs?: number
}

const RULES: Rules<SecondPhase & VerifyJob> = {
  execute: is.function,
  submit: is.function,
  poll: is.function,
  onCallback: is.function,
  cancel: is.function,
  verify: is.function,
  preparedSchema: is.either(is.record, is.function),
  pollMs: is.duration,
  maxPollMs: is.duration,
  processTimeoutMs: is.duration,
}

/** A tool in which a model prepares the parameters and other code makes the result. */
export function buildHybridTool(options: Prompted & SecondPhase, models?: ModelChoice): Tool {
  checkPrompted('hybridTool', options)
  checkSecondPhase(options)
  const { submit, poll, onCallback, cancel, pollMs, maxPollMs, execute, ...rest } = options
  const { instructions, preparedSchema, processTimeoutMs = DEFAULTS.processTimeoutMs, ...fields } = rest
  const { promptCode } = fields
  const schema = preparedSchema && compileOption('hybridTool: preparedSchema', preparedSchema)
  const second = execute ? { execute } : jobOf(options, processTimeoutMs)
  return {
    ...fields,
    ...second,
    kind: 'hybrid_tool',
    asynchronous: fields.asynchronous ?? !execute,
    timeoutMs: fields.timeoutMs ?? processTimeoutMs,
    retryIf: retryRule(fields),
    async prepare(input, context) {
      const { output, truncated } = await askPrompt({ instructions, promptCode, models, schema }, input, context)
      if (truncated) throw new ToolyardError('invalid-output', "The model's token limit cut its preparation short.")
      return output
    },
    async execute(_, context) {
      // The journal holds JSON, so the schema's defaults and transforms are applied here.
      const checked = (await schema?.check(context.prepared)) ?? { ok: true, value: context.prepared }
      if (checked.ok) return second.execute?.(checked.value, context)
      throw new ToolyardError('invalid-output', `What was prepared no longer fits. ${describeIssues(checked.issues)}`)
    },
  }
}

function checkSecondPhase(options: SecondPhase): void {
  checkOptions(options, RULES, { prefix: 'hybridTool: options.', open: true })
  const { execute, submit, poll, onCallback, cancel } = options
  if (execute ? (submit ?? poll ?? onCallback ?? cancel) : !(submit && (poll ?? onCallback))) {
    throw new ToolyardError(
      'invalid-option',
      'hybridTool: give either execute alone, or submit with poll or onCallback.',
    )
  }
}
