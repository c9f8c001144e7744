import type { Awaitable, Instructions, ModelChoice, OnToolError, PrepareRequest, ToolsetContext } from './context.js'
import type { Placement } from './events/call.js'
import type { Guards } from './guards.js'
import type { JsonObject } from './json.js'
import type { ToolChoice, ToolSpec } from './model.js'
import type { PlacementRule } from './placement.js'
import type { Run } from './state.js'
import type { Move, Strategy } from './strategy.js'
import type { Tool } from './tool.js'
import type { Toolset } from './toolset.js'

export type Execution = 'auto' | 'sequential' | 'parallel'

/** @internal A tool, with the agents that it may run as children, or the tools that it may call. */
export interface ParentTool extends Tool {
  readonly agents?: Readonly<Record<string, Definition>>
  readonly inner?: Pick<Definition, 'offer' | 'toolsets'> & {
    readonly undoOnFailure?: boolean
    /** The model chooses among them, so a role may name them. */
    readonly chosenByModel?: boolean
  }
}

/** @internal The tools that a model may call at one step. */
export interface Offer {
  readonly tools: ReadonlyMap<string, ParentTool>
  readonly specs: readonly ToolSpec[]
  /** Tools that exist, but are not offered now. Their calls under way still finish. */
  readonly withheld?: ReadonlyMap<string, ParentTool>
  /** Those of the toolsets. */
  readonly hooks?: readonly PrepareRequest[]
}

/** @internal What a run may spend, together with its tools and child runs. */
export interface Budget {
  readonly run: Run
  readonly maxTotalTokens?: number
  readonly maxCost?: number
}

/** @internal What holds for a whole run, whichever member of a team speaks. */
export interface Policy {
  nextMove(run: Run, state: JsonObject): Move
  /** The budgets of this run and of the runs above it. */
  readonly budgets: readonly Budget[]
  readonly outputSchema?: object
  readonly fixedPlacement?: FixedPlacement
  /** Whether a long-running call may outlive the run. A run that takes no later message has to wait for it. */
  readonly detaches: boolean
  /** The speaker's, the lead's, and then those of the runs above. */
  readonly guards?: readonly Guards[]
}

/** @internal Where and in what order every call runs, whatever its tool and the placement rules say. */
export type FixedPlacement = Pick<Placement, 'side' | 'reason' | 'order'>

/** @internal What an agent does, apart from where its threads are kept. */
export interface Definition {
  readonly models: ModelChoice
  readonly instructions?: Instructions
  readonly description?: string
  offer(context: ToolsetContext): Awaitable<Offer>
  /** `offer` has applied this already. It is for the tools that a model reaches through a program. */
  readonly allowed?: ToolsetContext['allowed']
  readonly toolsets: readonly Toolset[]
  /** The agents that it may hand over to, itself among them. */
  readonly team?: ReadonlyMap<string, Definition>
  readonly strategy: Strategy
  /** As given, and what holds if neither it nor the lead of its team was given one. */
  readonly maxSteps?: number
  readonly defaultMaxSteps: number
  readonly maxTotalTokens?: number
  readonly maxCost?: number
  readonly toolChoice?: ToolChoice
  readonly summarise: boolean
  readonly contextWindow?: number
  readonly execution: Execution
  readonly fixedPlacement?: FixedPlacement
  readonly outputSchema?: object
  readonly placement: readonly PlacementRule[]
  readonly earlyStart: boolean
  /** The definition of the lead or of another member of its team, in a root run whose caller has a profile. */
  readonly adapt?: (base: Definition, profile: JsonObject, isLead: boolean) => Definition
  readonly onToolError?: OnToolError
  readonly guards?: readonly Guards[]
}
