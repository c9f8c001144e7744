import type { Offer } from '../core/definition.js'
import { canonical } from '../core/json.js'
import type { ToolSpec } from '../core/model.js'
import type { ToolEntry } from '../core/store/catalogue.js'
import type { Tool } from '../core/tool.js'
import { entryFor, present, type Snapshot } from './draft.js'
import { buildPromptTool } from './prompt-tool.js'

type Describe = (name: string, tool: Tool) => ToolSpec
type Item = { readonly tool: Tool; readonly spec: ToolSpec }

export function isMadeByOperator(tool: Tool): boolean {
  return 'madeByOperator' in tool
}

/** Applies the catalogue's changes to one agent's offers. An unchanged offer stays the same object, as do its tools. */
export class Overlay {
  readonly #made = new Map<string, Item & { readonly key: string }>()
  readonly #offers = new WeakMap<Offer, { readonly snapshot: Snapshot; readonly offer: Offer }>()

  constructor(
    /** Whether an operator's tool is meant for this agent. */
    private readonly isForAgent: (entry: ToolEntry) => boolean,
    private readonly describe: Describe,
  ) {}

  apply(base: Offer, snapshot: Snapshot): Offer {
    const known = this.#offers.get(base)
    if (known?.snapshot === snapshot) return known.offer
    const built = this.#build(base, snapshot)
    const offer = known && sameOffer(known.offer, built) ? known.offer : built
    this.#offers.set(base, { snapshot, offer })
    return offer
  }

  #build(base: Offer, { tools: entries }: Snapshot): Offer {
    const tools = new Map<string, Tool>()
    const withheld = new Map(base.withheld)
    const specs: ToolSpec[] = []
    const add = ({ tool, spec }: Item, isOffered: boolean): void => {
      const holder = isOffered ? tools : withheld
      holder.set(spec.name, tool)
      if (isOffered) specs.push(spec)
    }
    for (const spec of base.specs) {
      const tool = base.tools.get(spec.name) as Tool
      const entry = entryFor(entries.get(spec.name))
      const description = entry?.edited.includes('description') && entry.description
      const reworded = description ? this.describe(spec.name, { ...tool, description }) : spec
      add({ tool, spec: reworded }, entry?.enabled !== false)
    }
    // In one order in every process, which keeps a provider's prompt cache warm.
    for (const code of [...entries.keys()].sort()) {
      const entry = entries.get(code) as ToolEntry
      if (entry.source !== 'operator' || base.tools.has(code)) continue
      add(this.#toolOf(entry), this.isForAgent(entry) && entry.enabled && present(entry) !== undefined)
    }
    return { ...base, tools, specs, withheld }
  }

  #toolOf({ code, description, inputSchema, outputSchema, promptCode }: ToolEntry): Item {
    const key = canonical([description, inputSchema, outputSchema, promptCode])
    const known = this.#made.get(code)
    if (known?.key === key) return known
    const tool = { ...buildPromptTool({ description, inputSchema, outputSchema, promptCode }), madeByOperator: true }
    const made = { key, tool, spec: this.describe(code, tool) }
    this.#made.set(code, made)
    return made
  }
}

function sameOffer(a: Offer, b: Offer): boolean {
  const same = (one?: Offer['tools'], other?: Offer['tools']): boolean =>
    one?.size === other?.size && [...(one ?? [])].every(([name, tool]) => other?.get(name) === tool)
  const wordsOf = ({ specs }: Offer): string => JSON.stringify(specs.map(({ description }) => description))
  return same(a.tools, b.tools) && same(a.withheld, b.withheld) && wordsOf(a) === wordsOf(b)
}
