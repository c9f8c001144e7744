import type { Offer } from '../../core/definition.js'
import { ToolyardError } from '../../core/errors.js'
import type { Message } from '../../core/messages.js'
import type { ModelRequest, ToolChoice } from '../../core/model.js'
import type { Ask } from '../../core/strategy.js'
import { describeOutput } from '../../schema/json-reply.js'
import { compileSchema } from '../../schema/schema.js'
import { timed } from '../limits/timed.js'
import { runContext, type ThreadContext, type Turn, toolsetContext } from '../resolve.js'

/** The request for one step, after the tools' and toolsets' hooks have had their say. */
export async function requestFor(
  context: ThreadContext,
  turn: Turn,
  move: Ask,
  history: readonly Message[],
): Promise<ModelRequest> {
  const { run, definition, policy, offer } = turn
  const { instructions: given } = definition
  const outputSchema = policy.outputSchema && !move.aside ? compileSchema(policy.outputSchema).json : undefined
  const instructions = [
    typeof given === 'function'
      ? await timed(context.deps, 'The instructions', () => given(runContext(context, run)))
      : given,
    outputSchema && describeOutput(outputSchema),
  ]
  let request: ModelRequest = {
    instructions: instructions.filter(Boolean).join('\n\n') || undefined,
    messages: move.prompt ? [...history, { role: 'user', content: move.prompt }] : history,
    tools: offer.specs,
    toolChoice: move.toolChoice ?? toolChoiceFor(turn),
    outputSchema,
  }
  for (const hook of hooksOf(offer)) {
    request =
      (await timed(context.deps, 'prepareRequest', () => hook(request, toolsetContext(context, run)))) ?? request
  }
  const forStep = move.instructions?.(request.tools)
  return forStep ? { ...request, instructions: [request.instructions, forStep].filter(Boolean).join('\n\n') } : request
}

/** The turn with only the tools that the model was in fact allowed to call. */
export function callable(turn: Turn, { tools, toolChoice }: ModelRequest): Turn {
  const { offer } = turn
  if (tools === offer.specs && toolChoice !== 'none') return turn
  const names = new Set(toolChoice === 'none' ? [] : tools.map(({ name }) => name))
  const narrowed = {
    withheld: new Map([...offer.tools, ...(offer.withheld ?? [])]),
    tools: new Map([...offer.tools].filter(([name]) => names.has(name))),
    specs: offer.specs.filter(({ name }) => names.has(name)),
  }
  return { ...turn, offer: narrowed }
}

function hooksOf({ tools, hooks = [] }: Offer): NonNullable<Offer['hooks']> {
  const all = [...hooks]
  for (const tool of tools.values()) if (tool.prepareRequest) all.push(tool.prepareRequest.bind(tool))
  return all
}

/** A call is forced only until the model has made one, or else the run could never answer. */
function toolChoiceFor({ run, definition, offer }: Turn): ToolChoice | undefined {
  const choice = run.settings.toolChoice ?? definition.toolChoice
  if (choice === undefined || choice === 'auto' || choice === 'none') return choice
  if (run.replies > 0) return undefined
  if (choice === 'required' ? offer.specs.length > 0 : offer.tools.has(choice.name)) return choice
  const wanted =
    choice === 'required' ? 'requires a call, but no tool is offered' : `names "${choice.name}", which is not offered`
  throw new ToolyardError('invalid-option', `toolChoice ${wanted}.`)
}
