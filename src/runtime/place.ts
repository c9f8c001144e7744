import { randomBytes } from 'node:crypto'
import type { Execution } from '../core/definition.js'
import { isOutage, messageOf, ToolyardError } from '../core/errors.js'
import type { Placement } from '../core/events/call.js'
import { DEFAULTS } from '../core/limits.js'
import type { PlacementContext, PlacementDecision } from '../core/placement.js'
import { dataScope } from '../core/store/artifacts.js'
import type { Tool } from '../core/tool.js'
import { UNDESCRIBED } from '../schema/describe.js'
import { compileSchema } from '../schema/schema.js'
import { is } from '../support/options.js'
import { copyOf } from '../support/to-json.js'
import type { Setting, ValidCall } from './admit.js'
import type { Desk } from './job.js'
import { runContext } from './locate.js'
import { timed } from './timed.js'

const PAST_CALLS = 50

type Choice = PlacementDecision & Pick<Placement, 'skipped'>

/** Where a valid call runs, and on what terms. Rules are asked only about a tool that allows both sides. */
export async function place(desk: Desk, setting: Setting, valid: ValidCall): Promise<Placement> {
  const { manual, execution } = setting.definition
  const { tool } = valid
  const { effect = 'write', priority, outputSchema } = tool
  const { side, reason, skipped, timeoutMs }: Choice =
    fixedSide(tool, manual && !setting.run.call) ?? (await askRules(desk, setting, valid))
  const order = manual ? 'overlap' : orderOf(execution, tool)
  const terms = {
    side,
    reason,
    skipped,
    effect,
    order,
    priority,
    delivery: deliveryOf(tool, setting),
    task: tool.asynchronous || tool.longRunning || undefined,
    job: tool.prepare && tool.resume && true,
    streams: tool.kind === 'prompt_tool' || undefined,
  } as const
  if (side === 'server')
    return { ...terms, token: tool.takesCallbacks ? mintToken() : undefined, withdraws: tool.cancel && true }
  const schema = outputSchema && compileSchema(outputSchema).json
  return {
    ...terms,
    token: tool.announce && mintToken(),
    client: {
      timeoutMs: timeoutMs ?? (tool.execute ? undefined : tool.timeoutMs) ?? DEFAULTS.resultTimeoutMs,
      schema: schema === UNDESCRIBED ? undefined : schema,
      announce: tool.announce && true,
    },
  }
}

function mintToken(): string {
  return randomBytes(24).toString('base64url')
}

/** A child and a direct run take no later message, so they wait for a long-running call like any other. */
function deliveryOf({ returnDirect, longRunning }: Tool, { run, definition }: Setting): Placement['delivery'] {
  if (returnDirect) return 'direct'
  return longRunning && !definition.manual && !run.parent && !run.call ? 'later' : undefined
}

function fixedSide(tool: Tool, manual: boolean): Choice | undefined {
  if (manual) return { side: 'client', reason: 'manual' }
  if (!tool.execute) return { side: 'client' }
  return tool.eitherSide ? undefined : { side: 'server' }
}

/** The first rule with an answer decides. One that throws or talks nonsense is reported and passed over. */
async function askRules(desk: Desk, setting: Setting, valid: ValidCall): Promise<Choice> {
  let skipped: string[] | undefined
  for (const [index, rule] of setting.definition.placement.entries()) {
    const name = rule.name || `rule ${index + 1}`
    try {
      const decision = readDecision(await timed(desk, 'It', () => rule(contextFor(desk, setting, valid))))
      if (decision) return { ...decision, reason: decision.reason ?? name, skipped }
    } catch (cause) {
      if (isOutage(cause)) throw cause
      const message = `The placement rule "${name}" failed for "${valid.call.name}": ${messageOf(cause)}`
      skipped = [...(skipped ?? []), message]
      desk.onError(new ToolyardError('internal', message, { cause }))
    }
  }
  return { side: 'server', reason: 'default', skipped }
}

function readDecision(answer: unknown): PlacementDecision | undefined {
  if (answer === undefined || answer === null) return undefined
  const { side, reason, timeoutMs } = (typeof answer === 'string' ? { side: answer } : answer) as PlacementDecision
  if (side !== 'server' && side !== 'client') throw new Error("It must return 'server', 'client' or nothing.")
  if (timeoutMs !== undefined && !is.duration.test(timeoutMs))
    throw new Error(`timeoutMs must be ${is.duration.expected}.`)
  return { side, reason: reason === undefined ? undefined : String(reason), timeoutMs }
}

function contextFor(desk: Desk, { run, offer }: Setting, { callId, call }: ValidCall): PlacementContext {
  const scope = dataScope(runContext(desk, run))
  const query = { ...scope, agent: desk.thread.agent, name: call.name, outcome: 'ok', limit: PAST_CALLS } as const
  return {
    ...runContext(desk, run),
    toolCallId: callId,
    toolName: call.name,
    input: copyOf(call.input),
    userMessage: run.prompt,
    warn: (message) => desk.warn(run.id, { message }),
    isOffered: (name) => offer.tools.has(name),
    pastSuccesses: async () => (await desk.journal.calls(query)).items.flatMap(({ side }) => side ?? []),
  }
}

function orderOf(execution: Execution, { effect, concurrent }: Tool): Placement['order'] {
  if (execution === 'sequential') return 'strict'
  return (concurrent ?? (execution === 'parallel' || effect === 'read')) ? 'overlap' : undefined
}
