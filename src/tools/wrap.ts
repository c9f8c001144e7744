import type { Awaitable } from '../core/context.js'
import { ToolyardError } from '../core/errors.js'
import { isRecord, sameJson } from '../core/json.js'
import { Suspension, type Tool, type ToolContext, ToolResult, type Verification, type Wake } from '../core/tool.js'
import { drain } from '../support/drain.js'
import { checkOptions, is } from '../support/options.js'
import { toJson } from '../support/to-json.js'
import { toolError } from './tool.js'

export interface WrapOptions<Input = unknown, Output = unknown> extends Partial<Tool<Input, Output>> {
  /** Runs before each attempt, and before the tool's `prepare` and `verify`. Return another input to use it, or a `toolError` to refuse the call. */
  before?(input: Input, context: ToolContext): Awaitable<Input | ToolResult<never> | undefined> | Awaitable<void>
  /** Runs on each successful output. Return another output to use it, or a `toolError` to fail the call. */
  after?(output: Output, context: ToolContext): Awaitable<Output | ToolResult<Output> | undefined> | Awaitable<void>
}

type OptionsFor<Wrapped> = Wrapped extends Tool<infer Input, infer Output> ? WrapOptions<Input, Output> : never

/** A copy of a tool with other fields, and with hooks around its code. */
export function wrapTool<Wrapped extends Tool>(tool: Wrapped, options: OptionsFor<Wrapped>): Wrapped
export function wrapTool(tool: Tool, options: WrapOptions): Tool {
  if (!isRecord(tool as unknown)) throw refusal('the first argument must be a tool.')
  checkOptions(options, { before: is.function, after: is.function }, { prefix: 'wrapTool: options.', open: true })
  const { before, after, ...fields } = options
  // An undefined `needsApproval` or `permission` must not lift the tool's own.
  const inner: Tool = { ...tool, ...Object.fromEntries(Object.entries(fields).filter(([, set]) => set !== undefined)) }
  if (!before && !after) return inner
  if (!inner.execute) throw refusal('before and after need a tool with execute. They cannot run on the client.')

  /**
   * Returns the input to use, or a `ToolResult` that refuses the call. `outer` may be a wrapper that requires approval.
   */
  async function begin(outer: Tool | undefined, input: unknown, context: ToolContext): Promise<unknown> {
    const needsApproval = outer?.needsApproval ?? inner.needsApproval
    const proposed = needsApproval ? toJson(input, 'The input') : undefined
    const said = await before?.(input, context)
    if (said instanceof ToolResult) return said
    const next = said === undefined ? input : said
    if (needsApproval && !sameJson(proposed, toJson(next, 'The input'))) {
      const free = needsApproval !== true && !(await needsApproval(next, context))
      if (!free) return toolError('The call did not run: a before hook changed its input to one that nobody approved.')
    }
    context.abortSignal.throwIfAborted()
    return next
  }

  async function prepare(this: Tool | undefined, input: unknown, context: ToolContext): Promise<unknown> {
    const next = await begin(this, input, context)
    if (next instanceof ToolResult) return next
    const prepared = await drain(inner.prepare?.call(this, next, context), context)
    // A result ends the call here, so it is the call's output.
    return prepared instanceof ToolResult ? finish(prepared, context) : prepared
  }

  async function execute(this: Tool | undefined, input: unknown, context: ToolContext): Promise<unknown> {
    const next = await begin(this, input, context).catch((error: unknown) => {
      context.changedNothing?.()
      throw error
    })
    return next instanceof ToolResult ? next : finish(inner.execute?.call(this, next, context), context)
  }

  async function verify(
    this: Tool | undefined,
    input: unknown,
    context: ToolContext,
  ): Promise<Verification | undefined> {
    const next = await begin(this, input, context)
    if (next instanceof ToolResult) return undefined
    const found = (await inner.verify?.call(this, next, context)) ?? undefined
    return found?.happened === true ? { happened: true, output: await finish(found.output, context) } : found
  }

  async function finish(returned: unknown, context: ToolContext): Promise<unknown> {
    const whole = await drain(returned, context)
    if (!after || whole instanceof Suspension) return whole
    const parts: ToolResult<unknown>['parts'] = whole instanceof ToolResult ? whole.parts : { output: whole }
    if (parts.error !== undefined) return whole
    context.tookEffect?.()
    const said = await after(parts.output, context)
    if (said === undefined) return whole
    if (!(said instanceof ToolResult)) return new ToolResult({ ...parts, output: said })
    return new ToolResult({ meta: parts.meta, ...said.parts })
  }

  const resume = (wake: Wake, context: ToolContext): Promise<unknown> => finish(inner.resume?.(wake, context), context)
  return {
    ...inner,
    execute,
    ...(inner.prepare && { prepare }),
    ...(inner.resume && { resume }),
    ...(inner.verify && { verify }),
  }
}

function refusal(reason: string): ToolyardError {
  return new ToolyardError('invalid-option', `wrapTool: ${reason}`)
}
