import type { Definition, Offer, Policy } from '../core/definition.js'
import { isStoreFault, messageOf } from '../core/errors.js'
import type { Gate, Placement, Settlement } from '../core/events/call.js'
import type { Draft } from '../core/events/index.js'
import { type Json, nestsDeeperThan } from '../core/json.js'
import { DEFAULTS, LIMITS } from '../core/limits.js'
import type { ReplyCall } from '../core/model.js'
import { isSameCall, type Run } from '../core/state.js'
import type { Tool } from '../core/tool.js'
import { compileSchema, describeIssues } from '../schema/schema.js'
import { parsedForm } from './approval.js'
import { configure } from './configure.js'
import { admitInput } from './input.js'
import type { Desk, Job } from './job.js'
import { runContext } from './locate.js'
import { throughOutage } from './outage.js'
import { place } from './place.js'
import { timed } from './timed.js'

const NAMES_SHOWN = 40

export interface Setting {
  readonly run: Run
  readonly definition: Definition
  readonly policy: Policy
  /** Only what the caller is permitted to use is offered, and only what is offered can be called. */
  readonly offer: Offer
}

export interface Proposal {
  readonly callId: string
  readonly call: ReplyCall
  /** Present if it was made while the model was still writing. */
  readonly decision?: Promise<Decision>
}

export interface ValidCall extends Proposal {
  readonly tool: Tool
  readonly value: unknown
}

export type Decision = (Placement | Settlement) & {
  /** The input that replaces a near miss. It is journalled as the call's input. */
  readonly repaired?: Json
}

/** The events that propose a step's calls, and then place or refuse each. They commit with the reply. */
export async function admit(job: Job, setting: Setting, proposals: readonly Proposal[]): Promise<Draft[]> {
  const runId = setting.run.id
  const pairs = await Promise.all(
    proposals.map(async ({ callId, call, decision: early }): Promise<[Draft, Draft]> => {
      const { repaired, ...decision } = await (early ?? decide(job, setting, callId, call))
      return [
        { type: 'call.proposed', runId, callId, ...bounded(call), ...(repaired !== undefined && { input: repaired }) },
        'outcome' in decision
          ? { type: 'call.settled', runId, callId, ...decision }
          : { type: 'call.placed', runId, callId, ...decision },
      ]
    }),
  )
  return [...pairs.map(([proposed]) => proposed), ...pairs.map(([, decided]) => decided)]
}

/** Validate, place, configure, gate: always in this order, wherever the call came from. */
export async function decide(job: Job, setting: Setting, callId: string, proposed: ReplyCall): Promise<Decision> {
  const { desk } = job
  const call = bounded(proposed)
  const tool = setting.offer.tools.get(call.name)
  if (!tool && setting.offer.withheld?.has(call.name))
    return {
      outcome: 'error',
      error: `The tool "${call.name}" cannot be called now: it is switched off, or not offered in this step.`,
    }
  if (!tool) return { outcome: 'error', error: unknownTool(call.name, setting.offer) }
  if (call.malformed) return { outcome: 'error', error: `The call did not run. ${call.malformed.problem}` }

  const checked = await admitInput(desk, tool, call.input)
  if (!checked.ok) return { outcome: 'error', error: `Invalid input. ${describeIssues(checked.issues)}` }

  const { input, value } = checked
  const decision = await throughOutage(job, () =>
    decideValid(desk, setting, { callId, call: { ...call, input }, tool, value }),
  )
  return input === call.input ? decision : { ...decision, repaired: input }
}

async function decideValid(desk: Desk, setting: Setting, valid: ValidCall): Promise<Decision> {
  const { call, tool } = valid
  let placement = await place(desk, setting, valid)
  try {
    const terms = await configure(desk, setting.run, call.name, tool)
    if (placement.side === 'server') placement = { ...placement, ...terms }
  } catch (error) {
    if (isStoreFault(error)) throw error
    return { outcome: 'error', error: `The call did not run. ${messageOf(error)}` }
  }
  try {
    const gate = await gateFor(desk, setting, valid)
    return gate && tool.execute
      ? { ...placement, gate, parsed: parsedForm(call.input, valid.value) }
      : { ...placement, gate }
  } catch (error) {
    if (isStoreFault(error)) throw error
    return { outcome: 'denied', error: `The call was denied because its approval rule failed: ${messageOf(error)}` }
  }
}

async function gateFor(
  desk: Desk,
  { run }: Setting,
  { callId, call, tool, value }: ValidCall,
): Promise<Gate | undefined> {
  const { needsApproval: rule, approvers, approvalTimeoutMs = DEFAULTS.approvalTimeoutMs } = tool
  const needed =
    typeof rule === 'function'
      ? await timed(desk, 'The rule', () => rule(value, { ...runContext(desk, run), toolCallId: callId }))
      : rule
  const repeats =
    (tool.effect ?? 'write') === 'write' &&
    desk.thread.state.doubtful.some((doubt) => isSameCall(doubt, call.name, call.input))
  if (!needed && !repeats) return undefined
  return {
    deadline: desk.clock.now() + approvalTimeoutMs,
    approvers,
    reason: repeats ? 'It repeats a call that may already have taken effect.' : undefined,
    schema: compileSchema(tool.inputSchema).json,
  }
}

function bounded(call: ReplyCall): ReplyCall {
  if (!nestsDeeperThan(call.input, LIMITS.nesting)) return call
  return {
    ...call,
    input: {},
    malformed: { text: '', problem: `Its arguments nest deeper than ${LIMITS.nesting} levels.` },
  }
}

function unknownTool(name: string, { specs }: Offer): string {
  const names = specs.slice(0, NAMES_SHOWN).map((spec) => spec.name)
  const known = names.length === 0 ? 'No tools are available.' : `The tools are: ${names.join(', ')}`
  return `There is no tool named "${name}". ${known}${specs.length > names.length ? ', and more' : ''}`
}
