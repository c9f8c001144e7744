import type { Clock } from '../core/clock.js'
import type { RunContext, ToolsetContext } from '../core/context.js'
import type { Definition, Offer, ParentTool, Policy } from '../core/definition.js'
import { ToolyardError } from '../core/errors.js'
import type { Warning } from '../core/events/run.js'
import type { JsonObject } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { type Call, findCall, type Run, type ThreadState } from '../core/state.js'
import { type Artifacts, type DataScope, dataScope } from '../core/store/artifacts.js'
import type { Memory } from '../core/store/memory.js'
import type { Tool } from '../core/tool.js'
import type { Resources } from './resources.js'
import { timed } from './timed.js'

/** The data that tools keep beside the journal. */
export interface Ports {
  artifacts(scope: DataScope): Artifacts
  memory(scope: DataScope): Memory
  /** What operators have set for a tool, as of now. */
  lookUp?(name: string, tool: Tool): Promise<Listing | undefined>
  /** Where the server can be reached from outside. */
  readonly publicUrl?: string
}

export interface Listing {
  readonly enabled: boolean
  readonly config?: JsonObject
  readonly prompt?: string
}

/** What it takes to find the code for what the journal names, in any process and after any restart. */
export interface Scope {
  readonly definition: Definition
  readonly thread: { readonly id: string; readonly state: ThreadState }
  readonly clock: Clock
  readonly ports: Ports
  readonly resources: Resources
  warn(runId: string, warning: Warning): void
}

export interface Located {
  readonly run: Run
  readonly definition: Definition
  readonly tool: ParentTool
}

export function runContext({ thread }: Scope, run: Run, state: JsonObject = thread.state.values): RunContext {
  const { owner, permissions = [], metadata = {} } = run.caller
  return { threadId: thread.id, runId: run.id, owner, permissions, metadata, state }
}

export function toolsetContext(scope: Scope, run: Run, state?: JsonObject): ToolsetContext {
  const context = runContext(scope, run, state)
  const whose = dataScope(context)
  const { ports } = scope
  return {
    ...context,
    artifacts: ports.artifacts(whose),
    memory: ports.memory(whose),
    warn: (message) => scope.warn(run.id, { message }),
  }
}

export function offerIn(scope: Scope, definition: Definition, run: Run, state?: JsonObject): Offer | Promise<Offer> {
  return timed(scope, 'Listing the tools', () => definition.offer(toolsetContext(scope, run, state)), LIMITS.listingMs)
}

/** The agent that speaks in a run. A child is reached through the tool that started it, so there is no registry. */
export async function definitionOf(scope: Scope, run: Run): Promise<Definition> {
  const { speaker } = await agentsOf(scope, run)
  scope.resources.hold(speaker)
  return speaker
}

/** The run's own settings come first. Otherwise a limit of the lead's holds for every member, beside the member's own. */
export async function policyOf(scope: Scope, run: Run): Promise<Policy> {
  const { lead, speaker } = await agentsOf(scope, run)
  const limit = (name: 'maxSteps' | 'maxTotalTokens'): number | undefined =>
    run.settings[name] ??
    (lead[name] && speaker[name] ? Math.min(lead[name], speaker[name]) : (lead[name] ?? speaker[name]))
  return {
    maxSteps: limit('maxSteps') ?? speaker.defaultMaxSteps,
    maxTotalTokens: limit('maxTotalTokens'),
    outputSchema: lead.outputSchema ?? speaker.outputSchema,
  }
}

async function agentsOf(scope: Scope, run: Run): Promise<{ lead: Definition; speaker: Definition }> {
  const base = run.parent ? await childDefinition(scope, run.parent) : scope.definition
  const { profile } = run.caller
  const adapted = (agent: Definition, isLead: boolean): Definition =>
    !run.parent && profile && base.adapt ? base.adapt(agent, profile, isLead) : agent
  const lead = adapted(base, true)
  const member = run.speaker === undefined ? undefined : base.team?.get(run.speaker)
  return { lead, speaker: member && member.offer !== base.offer ? adapted(member, false) : lead }
}

/** The tool as it was offered when the call was made, whatever has changed in the thread since. */
export async function locate(scope: Scope, { name, origin }: Call): Promise<Located> {
  const definition = await definitionOf(scope, origin.run)
  const { tools, withheld } = await offerIn(scope, definition, origin.run, origin.values)
  const tool = tools.get(name) ?? withheld?.get(name)
  if (!tool) throw gone(`The tool "${name}"`)
  return { run: origin.run, definition, tool }
}

async function childDefinition(scope: Scope, { callId, agent }: NonNullable<Run['parent']>): Promise<Definition> {
  const call = findCall(scope.thread.state, callId)
  const definition = call && (await locate(scope, call)).tool.agents?.[agent]
  if (!definition) throw gone(`The agent "${agent}"`)
  return definition
}

/** This process lacks the code that the journal names. During a deploy, another process may have it. */
export class MissingCode extends ToolyardError {
  constructor(message: string) {
    super('internal', message)
  }
}

function gone(what: string): MissingCode {
  return new MissingCode(`${what} is no longer available.`)
}
