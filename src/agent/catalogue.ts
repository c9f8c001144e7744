import { catalogueOf } from '../catalogue/api.js'
import { Keeper } from '../catalogue/keeper.js'
import { Overlay } from '../catalogue/overlay.js'
import type { Catalogue } from '../catalogue/types.js'
import type { Clock } from '../core/clock.js'
import type { Definition, Offer, ParentTool } from '../core/definition.js'
import { failureOf } from '../core/errors.js'
import type { ToolSpec } from '../core/model.js'
import type { Store } from '../core/store/index.js'
import type { Tool } from '../core/tool.js'
import type { Ports } from '../runtime/locate.js'
import { systemClock } from '../support/clock.js'
import { offerOf } from '../tools/offer.js'
import { permitted } from '../tools/permitted.js'
import { Source, sources } from './catalogue-source.js'
import type { AgentOptions } from './types.js'

type OnError = (error: unknown) => void

export interface Catalogued {
  readonly catalogue: Catalogue
  /** The agent's, with the catalogue laid over all that it offers. */
  readonly definition: Definition
  readonly lookUp?: Ports['lookUp']
  /** Syncs the code without waiting for a first use. It never rejects. */
  start(): Promise<unknown>
}

export function withCatalogue(
  options: AgentOptions,
  definition: Definition,
  store: Store,
  onError: OnError,
): Catalogued {
  const source = new Source(options)
  const keeper = source.needsCatalogue ? keeperOf(source, store, onError, options.clock) : undefined
  const catalogue = catalogueOf(keeper)
  sources.set(catalogue, source).set(definition.offer, source)
  if (!keeper) return { catalogue, definition, start: async () => {} }
  return {
    catalogue,
    definition: new Cataloguer(keeper).wrap(definition, source, false),
    lookUp: (name, tool) => keeper.lookUp(name, tool),
    // The sweep already reports a store that is down.
    start: () => keeper.ready().catch((error) => failureOf(error).code.startsWith('store-') || onError(error)),
  }
}

/** An agent's catalogue without the agent, so that looking at it never carries a thread on. */
export function openCatalogue(options: AgentOptions, store: Store, onError: OnError): Catalogue {
  return catalogueOf(keeperOf(new Source(options), store, onError))
}

function keeperOf(source: Source, store: Store, onError: OnError, clock: Clock = systemClock): Keeper {
  return new Keeper({ repository: store.catalogue, clock, loadCode: () => source.code(), onError })
}

/** Puts a definition, its team and its children under one catalogue. What it has made once, it gives again. */
class Cataloguer {
  readonly #parents = new WeakMap<Tool, Tool>()

  constructor(private readonly keeper: Keeper) {}

  wrap(lead: Definition, source: Source | undefined, isChild: boolean): Definition {
    const offer = this.#offerOf(lead, source, isChild)
    const team = lead.team && new Map<string, Definition>()
    for (const [name, member] of lead.team ?? []) {
      const own = source?.team.find((other) => other.name === name)
      team?.set(name, {
        ...member,
        team,
        offer: member.offer === lead.offer ? offer : this.#offerOf(member, own, isChild),
      })
    }
    return { ...lead, team, offer }
  }

  #offerOf(definition: Definition, source: Source | undefined, isChild: boolean): Definition['offer'] {
    const overlay = new Overlay(({ agents }) => agents?.includes(source?.name ?? '') ?? !isChild, describe)
    const joined = new WeakMap<Offer, WeakMap<Offer, Offer>>()
    return async (context) => {
      const [snapshot, base, folder] = await Promise.all([
        this.keeper.latest(),
        definition.offer(context),
        source?.discovered(),
      ])
      const found = folder ? permitted(folder, context.permissions) : base
      const known = joined.get(base) ?? new WeakMap<Offer, Offer>()
      const offer = known.get(found) ?? this.#join(base, found)
      joined.set(base, known.set(found, offer))
      return overlay.apply(offer, snapshot)
    }
  }

  #join(base: Offer, found: Offer): Offer {
    const specs = [...base.specs, ...found.specs.filter(({ name }) => !base.tools.has(name))]
    const tools = [...found.tools, ...base.tools].map(([name, tool]) => [name, this.#withChildren(tool)] as const)
    return { ...base, specs, tools: new Map(tools) }
  }

  #withChildren(tool: ParentTool): ParentTool {
    if (!tool.agents) return tool
    const known = this.#parents.get(tool)
    if (known) return known
    const agents = Object.entries(tool.agents).map(([name, child]) => [
      name,
      this.wrap(child, sources.get(child.offer), true),
    ])
    const parent = { ...tool, agents: Object.fromEntries(agents) }
    this.#parents.set(tool, parent)
    return parent
  }
}

function describe(name: string, tool: Tool): ToolSpec {
  return offerOf({ [name]: tool }).specs[0] as ToolSpec
}
